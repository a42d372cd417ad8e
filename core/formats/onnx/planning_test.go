package onnx_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/internal/fixtures"
)

var update = flag.Bool("update", false, "rewrite the list of operators in docs/onnx.md")

func TestDocsListEveryOperator(t *testing.T) {
	const heading = "## Operators\n\n"
	path := filepath.Join(fixtures.Root(t), "docs", "onnx.md")
	introduction, actual, _ := strings.Cut(string(fixtures.Read(t, path)), heading)
	lines := []string{""}
	for _, op := range onnx.Operators() {
		if len(lines[len(lines)-1])+len(op) > 116 {
			lines = append(lines, "")
		}
		lines[len(lines)-1] = strings.TrimSpace(lines[len(lines)-1] + " " + op + ",")
	}
	expected := strings.TrimSuffix(strings.Join(lines, "\n"), ",") + ".\n"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(introduction+heading+expected), 0o644))
		return
	}
	require.Equal(t, expected, actual, "run this test with -update")
}

func TestSymbolicDimensionsUnifyExceptPlaceholders(t *testing.T) {
	inferShape := func(name string, shapes map[string]ndarray.Shape) ndarray.Shape {
		g := mustReadGraph(t, newModel(17, newInput("a", name, 3), newInput("b", name, 1), newNode("Add a b > y")))
		graphPlan, err := passes.Infer(g, plan.Options{Shapes: shapes})
		require.NoError(t, err)
		return graphPlan.Variables[1].Spec.Shape
	}
	require.Equal(t, ndarray.Shape{5, 1}, inferShape("batch", map[string]ndarray.Shape{"a": {5, 3}}))
	require.Equal(t, ndarray.Shape{7, 1}, inferShape("batch", map[string]ndarray.Shape{"batch": {7}}))
	require.Equal(t, ndarray.Shape{1, 1}, inferShape("batch", map[string]ndarray.Shape{"a": {5, 3}, "b": {1, 1}}))
	for _, placeholder := range []string{"", "?", "None", "-1", "unk"} {
		require.Equal(t, ndarray.Shape{ndarray.Unknown, 1}, inferShape(placeholder, map[string]ndarray.Shape{"a": {5, 3}}))
	}
}

func TestMissingShapeErrorNamesDimensions(t *testing.T) {
	g := mustReadGraph(t, newModel(17, newInput("x", "batch", 3), newNode("Relu x > y")))
	graphPlan, err := passes.Build(g, plan.Options{})
	require.ErrorContains(t, err, "the model declares it as (batch, 3)")
	require.Equal(t, "onnx::Relu", graphPlan.Graph.Outputs[0].Node.OpName())
}

func TestShapeArithmeticIsConstantFolded(t *testing.T) {
	g := mustReadGraph(t, newModel(17, newInput("x", 2, 3, 4), newIntsInitializer("first", 0), newIntsInitializer("rest", -1),
		newNode("Shape x > s"), newNode("Gather s first > n"), newNode("Concat n rest > to", newAttribute("axis", proto.AttributeInt, 0)),
		newNode("Reshape x to > y")))
	graphPlan, err := passes.Build(g, plan.Options{})
	require.NoError(t, err)
	require.Len(t, graphPlan.Steps, 2)
	require.Equal(t, g.Outputs[0].Node.ID, graphPlan.Steps[1].Node.Origin.ID)
	require.Equal(t, []plan.Output{{Name: "y", Spec: ndarray.DenseSpec(ndarray.Float32, ndarray.Shape{2, 12})}}, graphPlan.Outputs)
	require.Equal(t, ndarray.Shape{2}, graphPlan.Specs.Of(g.Outputs[0].Node.Inputs[1]).Shape, "the imported nodes must have specs")
}

func TestDataDependentShapeTriggersReplanning(t *testing.T) {
	for name, shapes := range map[string][2]ndarray.Shape{"branches": {{8}, {4}}, "reshaping": {{6, 2}, {3, 4}}} {
		e := loadRecordedCases(t)[name]
		exec, err := newRuntime(t).Bind(mustReadGraph(t, e.model), executor.Binding{Arrays: e.inputs})
		require.NoError(t, err)
		runForward := func(test float32) *ndarray.Array {
			require.NoError(t, exec.Set("test", newArray(t, []float32{test})))
			require.NoError(t, exec.Forward(t.Context(), false))
			return exec.Outputs()[0]
		}
		first := runForward(1)
		require.Equal(t, shapes[0], first.Shape())
		require.Same(t, first, runForward(2), "an unchanged branch or shape must reuse the plan")
		require.Equal(t, shapes[1], runForward(-1).Shape())
		require.Equal(t, shapes[0], runForward(1).Shape())
	}
}

func TestWritingSpecializedWeightTriggersReplanning(t *testing.T) {
	factor := newInitializer(newTensorHeader("k", ndarray.Float32).with(proto.TensorRawData, string(ndarray.BytesOf([]float32{2}))))
	g := mustReadGraph(t, newModel(17, newInput("x", 2), factor, newNode("Mul x k > y")))
	exec, err := newRuntime(t).Bind(g, executor.Binding{Arrays: map[string]*ndarray.Array{"x": newArray(t, []float32{1, 3}, 2)}})
	require.NoError(t, err)
	require.Equal(t, []string{"k"}, exec.Plan().SpecializedInputs)
	require.NoError(t, exec.Forward(t.Context(), false))
	require.Equal(t, []float64{2, 6}, exec.Outputs()[0].Float64s())
	require.NoError(t, exec.Set("k", newArray(t, []float32{5})))
	require.NoError(t, exec.Forward(t.Context(), false))
	require.Equal(t, []float64{5, 15}, exec.Outputs()[0].Float64s())
	require.Equal(t, []float64{2}, g.Variables()[1].Contents.Float64s(), "Set must not modify the graph's initializer")
}

func TestWorkloadDistinguishesInputsFromWeights(t *testing.T) {
	weight := newInitializer(newTensorHeader("data", ndarray.Float32, 3).
		with(proto.TensorRawData, string(ndarray.BytesOf([]float32{1, 2, 3}))))
	files := fstest.MapFS{"net.onnx": {Data: newModel(17, newInput("x", "n", 3), newInput("spare", 1), weight,
		newNode("Mul x data > y"))}}
	openModel := func(flags workload.Flags) (*workload.Job, error) {
		flags.Model = "net.onnx"
		w, err := workload.Open(newRuntime(t), files, flags)
		require.NoError(t, err)
		return w.Bind(false)
	}
	_, err := openModel(workload.Flags{})
	require.ErrorContains(t, err, "missing input values for x")
	job, err := openModel(workload.Flags{Shape: []string{"n=4", "spare=1"}, Train: true})
	require.NoError(t, err)
	require.NoError(t, job.Step(t.Context()))
	require.Equal(t, ndarray.Shape{4, 3}, job.Outputs()[0].Shape())
	require.Equal(t, []float64{1, 2, 3}, job.Array("data").Float64s())
	require.NotNil(t, job.Grad("data"))
	require.Nil(t, job.Grad("x"))
}

func TestTrainingUpdatesTheRunningStatistics(t *testing.T) {
	e := loadRecordedCases(t)["batch_statistics_grad"]
	exec := e.requireOutputs(t, plan.Options{Grads: map[string]graph.Request{"gamma": graph.Write}}, 1e-4)
	require.Equal(t, []string{"mean", "var"}, graph.NamesOf(exec.Plan().Source.AuxiliaryStates()))
	require.NotEqual(t, []float64{1, 2}, exec.Array("var").Float64s())
}
