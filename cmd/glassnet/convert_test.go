package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
)

func TestConvertRoundTripsThroughONNX(t *testing.T) {
	directory, input := t.TempDir(), "data="+getLeNetPath(t, "-images.npy")
	expected, _ := runModel(t, "run", getLeNetPath(t, "-symbol.json"), "--input", input)
	model := getLeNetPath(t, "-symbol.json")
	for _, name := range []string{"m.onnx", "m-symbol.json"} {
		result := runCLI(t, "convert", model, "--input", input, "--output", filepath.Join(directory, name))
		require.Zero(t, result.status, result.stderr)
		model = filepath.Join(directory, name)
		actual, _ := runModel(t, "run", model, "--input", input)
		fixtures.RequireClose(t, expected["out:0"], actual["out:0"], 1e-4, name)
	}
	fixed, reconverted := filepath.Join(directory, "fixed.onnx"), filepath.Join(directory, "again-symbol.json")
	require.Zero(t, runCLI(t, "convert", filepath.Join(directory, "m.onnx"), "--input", input, "--output", fixed).status)
	assert.Zero(t, runCLI(t, "convert", fixed, "--output", reconverted).status, "a declared shape needs no flag")
	assert.Contains(t, runCLI(t, "convert", model, "--output", model).stderr, "would replace")
	assert.Contains(t, runCLI(t, "convert", model, "--output", "m.txt").stderr, "must end in .onnx")
}
