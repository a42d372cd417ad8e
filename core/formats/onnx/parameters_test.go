package onnx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// newFloatTensor describes a float32 tensor whose element i is value(i).
func newFloatTensor(name string, value func(i int) float64, shape ...int) message {
	array, header := ndarray.Zeros(ndarray.Float32, shape...), newTensorHeader(name, ndarray.Float32)
	array.Generate(value)
	for _, size := range shape {
		header = header.with(proto.TensorDims, size)
	}
	return header.with(proto.TensorRawData, string(array.Bytes()))
}

func drawRandomValue(i int) float64 { return graph.Uniform(1, i) - 0.5 }

func listParameterNames(t *testing.T, model message) []string {
	g := mustReadGraph(t, model)
	roles := g.Roles(graph.RoleHints{})
	return slices.DeleteFunc(graph.NamesOf(g.Variables()), func(name string) bool { return roles[name] != graph.RoleParameter })
}

func TestInitializersWithoutMetadataAreClassified(t *testing.T) {
	newConstantFill := func(value float64) func(int) float64 { return func(int) float64 { return value } }
	newCausalMask := func(masked, visible float64) func(int) float64 {
		return func(i int) float64 { return map[bool]float64{true: masked, false: visible}[i%4 > i/4] }
	}
	computeFrequency := func(i int) float64 { return math.Pow(10000, -float64(i%4)/4) }
	linear := []message{newNode("MatMul x w > h"), newInitializer(newFloatTensor("w", drawRandomValue, 4, 1))}
	for _, c := range []struct {
		name, producer, reader string
		value                  func(i int) float64
		shape                  []int
		isParameter            bool
	}{
		{"val_1", "pytorch", "Pow x val_1", newConstantFill(2), nil, false},
		{"val_2", "pytorch", "Add x val_2", newConstantFill(1e-6), nil, false},
		{"val_3", "pytorch", "Mul x val_3", newConstantFill(0.125), []int{1}, false},
		{"val_4", "pytorch", "MatMul x val_4", drawRandomValue, []int{4, 4}, true},
		{"val_5", "", "Add h val_5", drawRandomValue, []int{1}, true},
		{"onnx::PRelu_1", "pytorch", "PRelu x onnx::PRelu_1", newConstantFill(0.25), []int{1, 1}, true},
		{"onnx::Mul_2", "pytorch", "Mul x onnx::Mul_2", newConstantFill(1), []int{4}, true},
		{"onnx::Add_3", "pytorch", "Add x onnx::Add_3", newCausalMask(math.Inf(-1), 0), []int{4, 4}, false},
		{"onnx::Add_4", "pytorch", "Add x onnx::Add_4", func(i int) float64 { return float64(i) }, []int{4}, false},
		{"onnx::Mul_5", "pytorch", "Mul x onnx::Mul_5", func(i int) float64 { return math.Cos(float64(i/4) * computeFrequency(i)) },
			[]int{1, 4, 4}, false},
		{"expand_1", "", "MatMul expand_1 x", computeFrequency, []int{1, 4, 1}, false},
		{"attn.bias", "pytorch", "Mul x attn.bias", newCausalMask(0, 1), []int{4, 4}, false},
		{"logit_scale", "pytorch", "Mul x logit_scale", newConstantFill(2.6), nil, true},
		{"scale", "", "Mul x scale", newConstantFill(2.6), nil, false},
		{"pool.p", "pytorch", "Pow x pool.p", newConstantFill(3), []int{1}, true},
		{"normalize.std", "pytorch", "Div x normalize.std", drawRandomValue, []int{4}, false},
		{"offset", "", "Sub x offset", drawRandomValue, []int{4}, false},
		{"folded_1", "", "Add x folded_1", newConstantFill(1e-6), []int{4}, false},
		{"fc.weight_scale", "pytorch", "QuantizeLinear x fc.weight_scale", drawRandomValue, []int{4}, false},
	} {
		parts := append([]message{newInput("x", 4, 4), newNode(c.reader + " > y"),
			newInitializer(newFloatTensor(c.name, c.value, c.shape...))}, linear...)
		assert.Equal(t, c.isParameter, slices.Contains(listParameterNames(t,
			newModel(17, parts...).with(proto.ModelProducerName, c.producer)), c.name), c.name)
	}
}

func TestOnlyFrozenScalarsAreFoldedIntoOperators(t *testing.T) {
	g := mustReadGraph(t, newModel(17, newInput("x", 4), newNode("Mul x layer.gain > a"), newNode("Pow a exponent > y"),
		newInitializer(newFloatTensor("layer.gain", drawRandomValue)),
		newInitializer(newFloatTensor("exponent", func(int) float64 { return 3 }))))
	for _, requests := range []map[string]graph.Request{nil, {"layer.gain": graph.Write}} {
		graphPlan, err := passes.Infer(g, plan.Options{Grads: requests})
		require.NoError(t, err)
		assert.Equal(t, []string{"x", "layer.gain"}, graph.NamesOf(graphPlan.Graph.Variables()))
	}
}

func TestFloatTypeAppliesToCastsButNotResizeScales(t *testing.T) {
	toFloat32 := newAttribute("to", proto.AttributeInt, proto.DTypeCode(ndarray.Float32))
	g := mustReadGraph(t, newModel(11, newTypedInput("x", proto.DTypeCode(ndarray.Uint8), 1, 1, 9, 9), newNode("Cast x > a", toFloat32),
		newNode("Mul a gain > b"), newNode("Resize b roi scales > y"), newInitializer(newFloatTensor("gain", drawRandomValue, 9)),
		newInitializer(newFloatTensor("roi", drawRandomValue, 0)),
		newInitializer(newFloatTensor("scales", func(i int) float64 { return []float64{1, 1, 1.0 / 3, 1.0 / 3}[i] }, 4))))
	graphPlan, err := passes.Build(g, plan.Options{FloatType: ndarray.Float16})
	require.NoError(t, err)
	assert.Equal(t, ndarray.DenseSpec(ndarray.Float16, ndarray.Shape{1, 1, 3, 3}), graphPlan.Outputs[0].Spec)
}

func TestExporterMetadataClassifiesParameters(t *testing.T) {
	const signature = "\n# inputs\np_t: PARAMETER target='t'\np_g: PARAMETER target='norm.g'\nb_p: BUFFER target='proj.weight' persistent=True\n"
	newFoldedValueInfo := func(name, sources string) message {
		entry := proto.EncodeEntry("pkg.onnxscript.optimizer.folded_from", sources)
		return message{}.with(proto.GraphValueInfo, message{}.with(proto.ValueInfoName, name).with(proto.ValueInfoMetadataProps, entry))
	}
	parts := []message{
		newInput("x", 4, 4),
		message{}.with(proto.GraphMetadataProps, proto.EncodeEntry("pkg.torch.export.ExportedProgram.graph_signature", signature)),
		newNode("Mul x t > a"), newNode("MatMul a proj.weight > b"), newNode("Mul b add_4 > c"), newNode("MatMul c val_7 > d"),
		newNode("Add d lifted > e"), newNode("Gemm e fused_weight fused_bias > f"), newNode("Pow f exponent > y"),
		newFoldedValueInfo("add_4", "['norm.g', 'val_1']"), newFoldedValueInfo("val_7", "['proj.weight']"),
		newInitializer(newFloatTensor("t", drawRandomValue)),
		newInitializer(newFloatTensor("exponent", drawRandomValue).
			with(proto.TensorMetadataProps, proto.EncodeEntry(proto.RoleKey, "parameter"))),
	}
	for _, name := range []string{"proj.weight", "add_4", "val_7", "lifted", "fused_weight", "fused_bias"} {
		parts = append(parts, newInitializer(newFloatTensor(name, drawRandomValue, 4, 4)))
	}
	assert.ElementsMatch(t, []string{"t", "add_4", "fused_weight", "fused_bias", "exponent"},
		listParameterNames(t, newModel(17, parts...)))
}
