package main

import (
	"archive/zip"
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/plan"
)

func TestFlagsWithoutEffectAreErrors(t *testing.T) {
	var checkpoint bytes.Buffer
	archive := zip.NewWriter(&checkpoint)
	_, err := archive.Create("weights/data.pkl")
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	relu, output := writeUnaryModel(t, "relu"), filepath.Join(t.TempDir(), "out.onnx")
	for expected, flags := range map[string][]string{
		"holds no .npy arrays":           {"bench", "--params", writeTempFile(t, "weights.pt", checkpoint.Bytes())},
		"--params holds no array":        {"plan", "--params", getLeNetPath(t, "-0004.params")},
		"adam has nothing to update":     {"plan", "--optimizer", "adam"},
		"--image-mean needs an --input":  {"bench", "--image-mean", "1"},
		"--first-index needs an --input": {"plan", "--first-index", "1"},
		"--grad needs --train":           {"convert", "--grad", "x=write", "--output", output},
		"--head-grad needs an argument":  {"bench", "--train", "--head-grad", getLeNetPath(t, "-images.npy")},
		"an earlier flag has x=2,3":      {"plan", "--shape", "x=4,3"},
		"do not take --budget":           {"plan", "--tradeoff", "--budget", "1MB"},
		"convert does not take --preset": {"convert", "--set", "fuse=off", "--output", output},
		"--duration must not be":         {"bench", "--duration=-1s"},
	} {
		result := runCLI(t, append([]string{flags[0], relu, "--shape", "x=2,3"}, flags[1:]...)...)
		assert.Equal(t, 1, result.status, expected)
		assert.Contains(t, result.stderr, expected)
	}
	strict := runCLI(t, "plan", writeUnaryModel(t, "exp"), "--shape", "x=2,3", "--stype", "x=csr", "--strict")
	assert.Contains(t, strict.stderr, "with --strict a fallback is an error")
}

// powerModel computes (x * scale) ** exponent, where exponent is a frozen constant.
const powerModel = `{"nodes": [
	{"op": "null", "name": "x", "inputs": []},
	{"op": "null", "name": "scale", "attrs": {"__shape__": "(1, 3)"}, "inputs": []},
	{"op": "broadcast_mul", "name": "scaled", "inputs": [[0, 0], [1, 0]]},
	{"op": "null", "name": "exponent", "attrs": {"__shape__": "(1, 3)", "__frozen__": "1"}, "inputs": []},
	{"op": "broadcast_power", "name": "y", "inputs": [[2, 0], [3, 0]]}], "heads": [[4, 0]]}`

type frozenPlan struct {
	Bytes  plan.Bytes
	Frozen []string
}

func TestPlanListsFrozenVariables(t *testing.T) {
	flags := []string{"plan", writeTempFile(t, "power-symbol.json", []byte(powerModel)), "--shape", "x=2,3", "--train"}
	graphPlan := runForJSON[frozenPlan](t, flags...)
	assert.Equal(t, []string{"exponent"}, graphPlan.Frozen)
	assert.Regexp(t, `frozen +value\nexponent +\(1, 3\) float32`, runCLI(t, flags...).stdout)

	overridden := runForJSON[frozenPlan](t, append(flags, "--grad", "exponent=write")...)
	assert.Empty(t, overridden.Frozen)
	assert.Equal(t, graphPlan.Bytes.Gradients+3*4, overridden.Bytes.Gradients)
}
