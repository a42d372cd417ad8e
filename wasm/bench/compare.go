//go:build js && wasm

package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/ndarray"
)

// The engines sum in different orders. gradientTolerance is larger because a rounding difference can flip the sign of
// a ReLU input, which changes its gradient discontinuously.
const outputTolerance, gradientTolerance = 1e-3, 2e-2

// errorNorm accumulates the squared L2 norms of the error and of the expected values.
type errorNorm struct{ squaredError, squaredNorm float64 }

func (d *errorNorm) accumulate(actual, expected []float64) {
	for i, w := range expected {
		if actual[i] != w && (!math.IsNaN(w) || !math.IsNaN(actual[i])) {
			d.squaredError += (actual[i] - w) * (actual[i] - w)
		}
		if !math.IsNaN(w) && !math.IsInf(w, 0) {
			d.squaredNorm += w * w
		}
	}
}

func (d *errorNorm) checkTolerance(name string, tolerance float64) (relativeError float64, err error) {
	if d.squaredError == 0 {
		return 0, nil
	}
	if relativeError = math.Sqrt(d.squaredError / d.squaredNorm); math.IsNaN(relativeError) || relativeError > tolerance {
		err = fmt.Errorf("%s: relative error %.2g between the browser and native engines exceeds %g",
			name, relativeError, tolerance)
	}
	return relativeError, err
}

// compareWithNative compares results with the .npz archive from `glassnet run`, and returns the maximum relative
// error. The gradients are compared as one vector, because some consist only of rounding error.
func compareWithNative(results []ndarray.NamedArray, archive []byte) (maxError float64, err error) {
	native, err := npy.ReadArchive(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return 0, err
	}
	var gradients errorNorm
	for _, result := range results {
		i := slices.IndexFunc(native, func(n ndarray.NamedArray) bool { return n.Name == result.Name })
		if i < 0 || !slices.Equal(native[i].Array.Shape(), result.Array.Shape()) {
			return 0, fmt.Errorf("the native results contain no array %s with shape %v", result.Name, result.Array.Shape())
		}
		actual, expected := result.Array.Float64s(), native[i].Array.Float64s()
		if strings.HasPrefix(result.Name, "grad:") {
			gradients.accumulate(actual, expected)
			continue
		}
		var d errorNorm
		d.accumulate(actual, expected)
		relativeError, err := d.checkTolerance(result.Name, outputTolerance)
		if err != nil {
			return 0, err
		}
		maxError = max(maxError, relativeError)
	}
	relativeError, err := gradients.checkTolerance("the gradients", gradientTolerance)
	return max(maxError, relativeError), err
}
