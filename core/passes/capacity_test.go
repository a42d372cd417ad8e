package passes_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
)

func TestCompareMatchesMXNetMemoryTable(t *testing.T) {
	g := readNet(t, "inception-bn")
	rows, err := passes.Compare(g, passtest.WithSettings(passtest.WithGradients(passtest.WithData(32, 3, 224, 224), g), passtest.NewSettings(t, passes.MXNetPreset)))
	require.NoError(t, err)
	var mebibytes []int
	for _, row := range rows {
		mebibytes = append(mebibytes, row.Bytes.Intermediate>>20)
	}
	assert.Equal(t, []int{3826, 2787, 1504, 1340, 242}, mebibytes)
}

func TestTradeOffIsMonotonic(t *testing.T) {
	g := passtest.NewChain(t, 12, passtest.Conv3x3, "BatchNorm", "relu")
	points, err := passes.ComputeTradeOff(context.Background(), g, passtest.NewTrainingOptions(t, g), 5)
	require.NoError(t, err)
	require.Greater(t, len(points), 4)
	for i, point := range points[1:] {
		assert.LessOrEqual(t, point.Arena, point.Budget)
		assert.Less(t, point.Arena, points[i].Arena)
		assert.Greater(t, point.Time, points[i].Time)
	}
}
