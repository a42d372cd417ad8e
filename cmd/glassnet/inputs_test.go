package main

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
)

func TestLibSVMWidthIsInferredFromWeights(t *testing.T) {
	model, data := writeModelWithNode(t, `"op": "dot"`), writeTextFile(t, "a.txt", "1 2:1 1:10\n0 2:3\n")
	arguments := func(weights string, flags ...string) []string {
		return append([]string{"run", model, "--input", "op_rhs=" + writeTextFile(t, "w.csv", weights), "--input", "data=" + data}, flags...)
	}
	arrays, notes := runModel(t, arguments("5\n7\n")...)
	assert.Equal(t, []float64{57, 21}, arrays["out:0"].Float64s())
	assert.Contains(t, notes, "2 features, numbered from 1")
	for _, weights := range []string{"1\n2\n3\n", "1\n2\n3\n4\n"} {
		assert.Contains(t, runCLI(t, arguments(weights, "--output", writeTextFile(t, "out.npz", ""))...).stderr, "pass --first-index")
		for firstIndex, expected := range map[string][]float64{"0": {23, 9}, "1": {12, 6}} {
			arrays, _ = runModel(t, arguments(weights, "--first-index", firstIndex)...)
			assert.Equal(t, expected, arrays["out:0"].Float64s())
		}
	}
}

func TestLibSVMDefaultsToZeroBasedWithoutWidth(t *testing.T) {
	arrays, _ := runModel(t, "run", writeModelWithNode(t, `"op": "negative"`), "--input", "data="+writeTextFile(t, "a.txt", "1 1:-5 2:-6\n"))
	assert.InDeltaSlice(t, []float64{0, 5, 6}, arrays["out:0"].Float64s(), 0)
}

func TestLibSVMLabelsAreBoundToLoss(t *testing.T) {
	arrays, _ := runModel(t, "run", writeModelWithNode(t, `"op": "LinearRegressionOutput"`), "--train", "--grad", "data=write",
		"--stype", "data=default", "--input", "data="+writeTextFile(t, "a.libsvm", "1 0:10\n4 0:3\n"))
	assert.Equal(t, []float64{9, -1}, arrays["grad:data"].Float64s())
}

func TestCSVInputIsReshapedToShapeFlag(t *testing.T) {
	arrays, _ := runModel(t, "run", writeModelWithNode(t, `"op": "negative"`), "--shape", "data=1,2,2",
		"--input", "data="+writeTextFile(t, "a.csv", "a;b;c;d\r\n1,5;2;3;4\r\n"))
	assert.Equal(t, "(1, 2, 2) float32", arrays["out:0"].Spec().String())
	assert.Equal(t, []float64{-1.5, -2, -3, -4}, arrays["out:0"].Float64s())
}

func TestImageInputIsResizedAndNormalized(t *testing.T) {
	var content bytes.Buffer
	uniform := &image.NRGBA{Pix: bytes.Repeat([]byte{255, 102, 0, 255}, 12), Stride: 16, Rect: image.Rect(0, 0, 4, 3)}
	require.NoError(t, png.Encode(&content, uniform))
	input, model := "data="+writeTextFile(t, "a.png", content.String()), writeModelWithNode(t, `"op": "_copy"`)

	arrays, _ := runModel(t, "run", model, "--input", input, "--image-size", "1,2", "--image-scale", "1/255",
		"--image-mean", "0.5,0.4,0", "--image-std", "0.25")
	assert.Equal(t, ndarray.Shape{1, 3, 1, 2}, arrays["out:0"].Shape())
	assert.InDeltaSlice(t, []float64{2, 2, 0, 0, 0, 0}, arrays["out:0"].Float64s(), 1e-6)

	arrays, _ = runModel(t, "run", model, "--input", input, "--shape", "data=1,2,1,3", "--image-channels", "bgr")
	assert.Equal(t, []float64{0, 102, 255, 0, 102, 255}, arrays["out:0"].Float64s())

	arrays, notes := runModel(t, "run", getLeNetPath(t, "-symbol.json"), "--input", input, "--image-size", "28")
	assert.Equal(t, ndarray.Shape{1, 10}, arrays["out:0"].Shape())
	assert.Contains(t, notes, "(1, 1, 28, 28)")
	assert.Contains(t, runCLI(t, "plan", getLeNetPath(t, "-symbol.json"), "--input", input).stderr, "--image-size")
}
