package remat_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
)

func TestLeanSavesOneActivationPerLayer(t *testing.T) {
	g := passtest.NewChain(t, 8, passtest.Conv3x3, "BatchNorm", "relu")
	countSavedImages := func(settings ...string) int {
		p := passtest.MustBuild(t, g, passtest.NewTrainingOptions(t, g, settings...))
		return p.LiveBytes()[p.ForwardSteps] / passtest.ImageBytes
	}
	assert.Equal(t, 17, countSavedImages("lean=off"))
	assert.Equal(t, 8, countSavedImages())
	assert.Equal(t, 17, countSavedImages("small=1GB"))
}

func TestLeanCompressesReLUAndPoolingActivations(t *testing.T) {
	g := passtest.NewChain(t, 1, passtest.Conv3x3, "relu", passtest.Conv3x3, "relu", "Pooling kernel=(2,2) stride=(2,2)", passtest.Conv3x3)
	p := passtest.MustBuild(t, g, passtest.NewTrainingOptions(t, g, "small=1MB"))
	assert.Contains(t, passtest.FormatReasons(p, "lean"), "relu1: keeps only a bit for each element for its gradient: 512.0 KiB")
	assert.Contains(t, passtest.FormatReasons(p, "lean"), "pooling0: keeps only a byte for each window for its gradient: 1.0 MiB")
	assert.Equal(t, 1, passtest.CountOps(p, "_relu_mask"), "the first ReLU's output is kept for the next convolution anyway")
}

func TestInfeasibleBudgetReportsFeasibleMinimum(t *testing.T) {
	g := passtest.NewChain(t, 12, passtest.Conv3x3, "BatchNorm", "relu")
	rejected, err := passes.Build(g, passtest.NewTrainingOptions(t, g, "budget=1MB"))
	minBudget := rejected.Bytes.Arena
	require.ErrorContains(t, err, fmt.Sprintf("(%d bytes)", minBudget))
	assert.Less(t, minBudget, 6*passtest.ImageBytes)
	assert.LessOrEqual(t, passtest.MustBuild(t, g, passtest.NewTrainingOptions(t, g, fmt.Sprint("budget=", minBudget))).Bytes.Arena, minBudget)
}
