package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
)

func TestFloatTypeMatchesDeclaredDType(t *testing.T) {
	g := passtest.NewChain(t, 2, passtest.Conv3x3, "BatchNorm", "relu")
	floatTypes := []ndarray.DType{ndarray.Float16, ndarray.Float32, ndarray.Float64}
	for _, options := range []plan.Options{passtest.WithData(32, 32, 64, 64), passtest.NewTrainingOptions(t, g)} {
		planBytes := func(declared, floatType ndarray.DType) plan.Bytes {
			options.DTypes, options.FloatType = map[string]ndarray.DType{"data": declared}, floatType
			return passtest.MustBuild(t, g, options).Bytes
		}
		for _, target := range floatTypes {
			for _, declared := range floatTypes {
				assert.Equal(t, planBytes(target, ndarray.UnknownDType), planBytes(declared, target), "%v as %v", declared, target)
			}
		}
	}
}
