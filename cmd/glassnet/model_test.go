package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func TestRunLoadsDefaultCheckpointAndClassifies(t *testing.T) {
	labels := fixtures.JSON[struct{ Labels []int }](t, getLeNetPath(t, ".json")).Labels
	images, err := ndarray.Convert(readArrayFile(t, getLeNetPath(t, "-images.npy"))[""], ndarray.Float64, ndarray.Dense)
	require.NoError(t, err)
	var float64File bytes.Buffer
	require.NoError(t, npy.Write(&float64File, images))
	for _, isa := range kernels.AvailableISAs() {
		arrays, notes := runModel(t, "GLASSNET_ISA="+isa.String(), "run", getLeNetPath(t, "-symbol.json"),
			"--input", "data="+writeTempFile(t, "images.npy", float64File.Bytes()))
		assert.Contains(t, notes, "data is converted from float64 to the model's float32")
		require.Equal(t, ndarray.Shape{16, 10}, arrays["out:0"].Shape())
		for i, label := range labels[:8] {
			assert.Greater(t, arrays["out:0"].Float64s()[10*i+label], 0.5)
		}
	}
}

func TestRunWritesRequestedGradients(t *testing.T) {
	train := []string{"run", getLeNetPath(t, "-symbol.json"), "--train", "--shape", "data=2,1,28,28", "--shape", "softmax_label=2"}
	arrays, _ := runModel(t, train...)
	assert.Contains(t, arrays, "grad:fc2_weight")
	assert.NotContains(t, arrays, "grad:data")
	arrays, _ = runModel(t, append(train, "--grad", "*=null", "--grad", "data=write")...)
	assert.Equal(t, ndarray.Shape{2, 1, 28, 28}, arrays["grad:data"].Shape())
	assert.NotContains(t, arrays, "grad:fc2_weight")
}

func TestPlanJSONHasDocumentedFields(t *testing.T) {
	plan := runForJSON[map[string]any](t, "plan", writeUnaryModel(t, "exp"), "--shape", "x=4,8", "--stype", "x=csr", "--device", "gpu")
	assert.Equal(t, []any{map[string]any{"name": "x", "shape": []any{4.0, 8.0}, "dtype": "float32", "stype": "csr"}}, plan["arguments"])
	assert.Subset(t, plan["bytes"], map[string]any{"intermediate": 128.0, "arena": 256.0, "lower_bound": 256.0, "total": 256.0})
	assert.Subset(t, plan["fallbacks"].([]any)[0], map[string]any{"node": "y", "device": "gpu(0)", "bytes": 128.0})
	assert.Equal(t, 32.0, plan["flops"])
}

func TestSetFlagOverridesMXNetEnvironmentVariables(t *testing.T) {
	plan := func(environment string, flags ...string) string {
		args := []string{environment, "plan", getLeNetPath(t, "-symbol.json"), "--shape", "data=8,1,28,28", "--train", "--preset", "mxnet", "--explain"}
		result := runCLI(t, append(args, flags...)...)
		require.Zero(t, result.status, result.stderr)
		return result.stdout
	}
	for environment, setting := range map[string]string{
		"NNVM_EXEC_ENABLE_INPLACE=false": "inplace=off", "NNVM_EXEC_MATCH_RANGE=0": "sharing=off",
		"MXNET_BACKWARD_DO_MIRROR=1": "mirror=on", "MXNET_EXEC_BULK_EXEC_TRAIN=0": "bulk=off",
		"MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN_BWD=2": "bulk-backward=2",
	} {
		assert.NotEqual(t, plan("NONE="), plan(environment), environment)
		assert.Equal(t, plan("NONE=", "--set", setting), plan(environment), environment)
	}
	assert.Equal(t, plan("NONE="), plan("NNVM_EXEC_ENABLE_INPLACE=0", "--set", "inplace=on"))
}

func TestCompareReportsSavingsForEachSetting(t *testing.T) {
	rows := runForJSON[[]passes.Comparison](t, "plan", getLeNetPath(t, "-symbol.json"), "--shape", "data=8,1,28,28", "--compare")
	require.Len(t, rows, 5)
	for _, row := range rows[1:] {
		assert.Less(t, row.Bytes.Intermediate, rows[0].Bytes.Intermediate, row.Name)
	}
}

func TestFallbackIsLoggedSuppressedOrRejected(t *testing.T) {
	args := []string{"run", writeUnaryModel(t, "exp"), "--shape", "x=4,100", "--stype", "x=csr"}
	_, log := runModel(t, args...)
	assert.Equal(t, 1, strings.Count(log, "storage fallback at y"))
	_, log = runModel(t, append([]string{"MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0"}, args...)...)
	assert.Empty(t, log)
	assert.Contains(t, runCLI(t, append(args, "--strict", "--output", "unused.npz")...).stderr, "in strict mode")
}

func TestBenchFillsAndReportsMissingWeights(t *testing.T) {
	args := []string{"bench", writeTempFile(t, "net-symbol.json", fixtures.Read(t, getLeNetPath(t, "-symbol.json"))),
		"--shape", "data=1,1,28,28", "--duration", "1ms", "--threads", "1"}
	assert.Contains(t, runCLI(t, args...).stderr, "seeded values are used for")
	timing := runForJSON[workload.Timing](t, args...)
	assert.GreaterOrEqual(t, timing.Steps, 5)
	assert.Equal(t, 1, timing.Threads)
}

func TestRunReportsInvalidInputWithoutWritingOutput(t *testing.T) {
	symbol, image := getLeNetPath(t, "-symbol.json"), "--shape=data=1,1,28,28"
	symbolWithoutParams := writeTempFile(t, "net-symbol.json", fixtures.Read(t, symbol))
	for expected, args := range map[string][]string{
		"absent-symbol.json: the file cannot be opened: no such file": {"absent-symbol.json"},
		"the file holds weights, not a graph":                         {getLeNetPath(t, "-0004.params")},
		"got a directory":                                             {t.TempDir()},
		"missing input values for data":                               {symbol},
		"missing input values for softmax_label":                      {symbol, image, "--train"},
		"give --params FILE, or --random-weights":                     {symbolWithoutParams, image},
		"that the graph does not use: w, m":                           {symbolWithoutParams, image, "--params", fixtures.Reference(t, "files/legacy-v1.params")},
		"was provided with shape":                                     {symbol, "--shape", "data=1,3,28,28"},
		"did you mean data?":                                          {symbol, "--shape", "date=1,1,28,28"},
		`--shape data=1,-1: "-1" is not a size`:                       {symbol, "--shape", "data=1,-1"},
		"--set needs NAME=VALUE":                                      {symbol, "--set", "sharing"},
		"1 operator that glassnet does not have: Warp\uFFFD[2J":       {writeTempFile(t, "a.json", []byte(`{"nodes": [{"op": "Warp\u001b[2J", "inputs": []}], "heads": [[0, 0]]}`))},
		"can plan for gpu(0) but cannot run on it":                    {symbol, image, "--device", "gpu"},
		"of memory, and the limit is":                                 {symbol, "--shape", "data=1000000000,1,28,28"},
	} {
		output := filepath.Join(t.TempDir(), "out.npz")
		result := runCLI(t, append([]string{"run", "--output", output}, args...)...)
		assert.Equal(t, 1, result.status, expected)
		assert.Contains(t, result.stderr, expected)
		assert.NoFileExists(t, output)
	}
	assert.Contains(t, runCLI(t, "GLASSNET_ISA=sse", "plan", symbol).stderr, "GLASSNET_ISA")
	assert.Contains(t, runCLI(t, "run", symbol, image, "--output", "/absent/out.npz").stderr, "cannot be written")
	assert.Equal(t, 2, runCLI(t, "plan", "--nonsense").status)
}
