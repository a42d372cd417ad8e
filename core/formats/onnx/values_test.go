package onnx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func (e referenceCase) requireOutputs(t *testing.T, options plan.Options, tolerance float64) *executor.Executor {
	t.Helper()
	exec, err := newRuntime(t).Bind(mustReadGraph(t, e.model), executor.Binding{Arrays: e.inputs, Options: options})
	require.NoError(t, err)
	for range 2 { // the second step reuses the state that the first one cached
		require.NoError(t, exec.Forward(t.Context(), exec.Plan().ComputesGradients()))
		require.Len(t, exec.Outputs(), len(e.outputs))
		for i, expected := range e.outputs {
			require.Equal(t, expected.Spec().String(), exec.Outputs()[i].Spec().String(), formatOutputName(i))
			fixtures.RequireClose(t, expected, exec.Outputs()[i], tolerance, formatOutputName(i))
		}
	}
	return exec
}

func TestOperatorsMatchONNXRuntime(t *testing.T) {
	for name, e := range loadRecordedCases(t) {
		for _, preset := range []string{passes.DefaultPreset, passes.NoPreset} {
			t.Run(name+"/"+preset, func(t *testing.T) {
				attrs, err := passes.Preset(preset)
				require.NoError(t, err)
				e.requireOutputs(t, plan.Options{Settings: &attrs}, 2e-4)
			})
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for name, e := range loadRecordedCases(t) {
		if !strings.HasSuffix(name, "_grad") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			options := plan.Options{Grads: map[string]graph.Request{}}
			for input := range e.inputs {
				options.Grads[input] = graph.Write
			}
			exec := e.requireOutputs(t, options, 2e-4)
			var heads []*ndarray.Array
			for i, output := range e.outputs {
				heads = append(heads, output.Clone())
				ndarray.Write(heads[i], func(values []float32) {
					for k := range values {
						values[k] = float32(graph.Uniform(uint64(i), k) - 0.5)
					}
				})
			}
			require.NoError(t, exec.Backward(t.Context(), heads...))
			for input, array := range e.inputs {
				grad := exec.Grad(input).Float64s()
				for k := 0; k < len(grad); k += 1 + len(grad)/8 {
					const step = 1.0 / 1024
					slope := (computePerturbedLoss(t, exec, heads, array, k, step) - computePerturbedLoss(t, exec, heads,
						array, k, -step)) / (2 * step)
					require.InDelta(t, slope, grad[k], 0.01*max(1, slope, -slope), "element %d of %s", k, input)
				}
			}
		})
	}
}

// computePerturbedLoss returns the dot product of the outputs and heads, with step added to element k of input.
func computePerturbedLoss(t *testing.T, e *executor.Executor, heads []*ndarray.Array, input *ndarray.Array, k int, step float32) (loss float64) {
	original := ndarray.Values[float32](input)[k]
	ndarray.Write(input, func(values []float32) { values[k] = original + step })
	require.NoError(t, e.Forward(t.Context(), true))
	for i, output := range e.Outputs() {
		weights := heads[i].Float64s()
		for j, value := range output.Float64s() {
			loss += weights[j] * value
		}
	}
	ndarray.Write(input, func(values []float32) { values[k] = original })
	return loss
}

func TestPublishedModelsMatchRecordedOutputs(t *testing.T) {
	readModelFile := func(t *testing.T, name string) []byte {
		return fixtures.Read(t, fixtures.Shared(t, "models/onnx/"+name))
	}
	for _, name := range strings.Fields("basic-pitch magika mnist-mlp-mxnet ppocr-direction sentence-bilstm silero-vad ultraface-rfb320") {
		t.Run(name, func(t *testing.T) {
			newReferenceCase(t, readModelFile(t, name+".onnx"), readArrays(t, readModelFile(t, name+".io.npz"))).requireOutputs(t, plan.Options{}, 5e-3)
		})
	}
	for i := range 3 {
		t.Run(fmt.Sprint("mnist-cntk/", i), func(t *testing.T) {
			readTensorFile := func(kind string) *ndarray.Array {
				return readArrays(t, readModelFile(t, fmt.Sprintf("mnist-cntk.%s_%d.pb", kind, i)))[0].Array
			}
			arrays := []ndarray.NamedArray{{Name: "Input3", Array: readTensorFile("input")}, {Array: readTensorFile("output")}}
			newReferenceCase(t, readModelFile(t, "mnist-cntk.onnx"), arrays).requireOutputs(t, plan.Options{}, 1e-3)
		})
	}
	t.Run("super-resolution, which has no opset", func(t *testing.T) {
		graphPlan, err := passes.Build(mustReadGraph(t, readModelFile(t, "super-resolution.onnx")), plan.Options{})
		require.NoError(t, err)
		require.Equal(t, ndarray.Shape{1, 1, 672, 672}, graphPlan.Outputs[0].Spec.Shape)
	})
}
