package onnx_test

import (
	"bytes"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
)

func TestTensorsAreReadInEveryEncoding(t *testing.T) {
	floatBytes := string(ndarray.BytesOf([]float32{1.5, -2}))
	floats := newTensorHeader("t", ndarray.Float32, 2)
	for name, c := range map[string]struct {
		tensor message
		want   []float64
	}{
		"raw":                {floats.with(proto.TensorRawData, floatBytes), []float64{1.5, -2}},
		"packed":             {floats.with(proto.TensorFloatData, floatBytes), []float64{1.5, -2}},
		"two packed fields":  {floats.with(proto.TensorFloatData, floatBytes[:4], floatBytes[4:]), []float64{1.5, -2}},
		"unpacked":           {append(floats, "\x25"+floatBytes[:4]+"\x25"+floatBytes[4:]...), []float64{1.5, -2}},
		"int8 in int32_data": {newTensorHeader("t", ndarray.Int8, 2).with(proto.TensorInt32Data, -3, 100), []float64{-3, 100}},
		"float16 bits":       {newTensorHeader("t", ndarray.Float16, 1).with(proto.TensorInt32Data, 0x3e00), []float64{1.5}},
		"bool":               {newTensorHeader("t", ndarray.Bool, 2).with(proto.TensorRawData, "\x07\x00"), []float64{1, 0}},
		"scalar":             {newTensorHeader("t", ndarray.Int64).with(proto.TensorInt64Data, -9), []float64{-9}},
		"empty":              {newTensorHeader("t", ndarray.Float32, 0, 3), nil},
	} {
		require.Equal(t, c.want, append([]float64(nil), readArrays(t, c.tensor)[0].Array.Float64s()...), name)
	}
}

func TestInvalidModelErrorsNameTheFile(t *testing.T) {
	newModelWithWeight := func(tensor message) message { return newModel(17, newInitializer(tensor), newNode("Relu w > y")) }
	nested := newGraph()
	for range 70 {
		nested = newGraph(newNode("If x > y", newAttribute("then_branch", proto.AttributeGraph, nested)))
	}
	for expected, content := range map[string]message{
		"a cycle through":     newModel(17, newNode("Relu y > a"), newNode("Relu a > y")),
		`"undefined" is read`: newModel(17, newNode("Relu undefined > y")),
		`both write "y"`:      newModel(17, newInput("x", 1), newNode("Relu x > y"), newNode("Abs x > y")),
		"requires 4398046511104 bytes": newModelWithWeight(newTensorHeader("w", ndarray.Float32, 1<<20, 1<<20).
			with(proto.TensorRawData, "1234")),
		"requires 1099511627776 values": newModelWithWeight(newTensorHeader("w", ndarray.Int64, 1<<40).with(proto.TensorInt64Data, 1)),
		"more than 2^46":                newModelWithWeight(newTensorHeader("w", ndarray.Float32, 1<<40, 1<<40)),
		"negative":                      newModelWithWeight(newTensorHeader("w", ndarray.Float32, -5)),
		"has no graph":                  modelHeader,
		"nest more than 64":             modelHeader.with(proto.ModelGraph, nested),
		"Git LFS":                       message("version https://git-lfs.github.com/spec/v1\n"),
		"34359738368 bytes, but only 0": message("\x08\x08\x3a\x80\x80\x80\x80\x80\x01"),
	} {
		_, err := readModel(content, nil)
		require.ErrorContains(t, err, expected)
		require.ErrorContains(t, err, "models/net.onnx: ")
	}
}

func TestTruncatedModelIsRejected(t *testing.T) {
	content := modelHeader.with(proto.ModelGraph, newGraph(newInput("x", 2), newIntsInitializer("s", 1, 2), newNode("Reshape x s > y")))
	mustReadGraph(t, content)
	for length := range content {
		_, err := readModel(content[:length], nil)
		require.ErrorContains(t, err, "net.onnx", "cut to %d bytes", length)
	}
}

func TestUnsupportedModelOpensAndFailsAtPlanning(t *testing.T) {
	const bfloat16Code = 16 // has no ndarray.DType to pass to proto.DTypeCode
	newBranch := func(name, op string) message {
		return newAttribute(name, proto.AttributeGraph, newGraph(newNode(op+" x > y")))
	}
	for expected, content := range map[string]message{
		"2 operators that glassnet does not have: onnx::Det, onnx::Frob": newModel(17, newInput("x", 1), newNode("Det x > a"),
			newNode("Frob a > y")),
		"3 operators that glassnet does not have: onnx::Det, onnx::Frob, onnx::Zip": newModel(17, newInput("x", 1), newNode("Det x > a"),
			newNode("If a > b", newBranch("then_branch", "Frob"), newBranch("else_branch", "Det")), newNode("Zip b > y")),
		"the element type bfloat16 is not supported":     newModel(17, newTypedInput("x", bfloat16Code, 1), newNode("Relu x > y")),
		"y (onnx::Add): the required input B is missing": newModel(17, newInput("x", 1), newNode("Add x > y")),
		"(2, 3), which cannot be reshaped to (4, -1)": newModel(17, newInput("x", 2, 3), newIntsInitializer("s", 4, -1),
			newNode("Reshape x s > y")),
		"the attribute sharpness is not supported": newModel(17, newInput("x", 1),
			newNode("Relu x > y", newIntsAttribute("sharpness", 1))),
		"the graph's outputs must be tensors": newModel(17, newInput("x", 1), newNode("SequenceConstruct x > y")),
		"must be a tensor, but is a sequence": newModel(17, newInput("x", 1), newNode("SequenceConstruct x > s"),
			newNode("Relu s > y")),
		"position 2 is out of range": newModel(17, newInput("x", 1), newIntsInitializer("i", 2),
			newNode("SequenceConstruct x > s"), newNode("SequenceAt s i > y")),
		"depends on the opset": newModel(0, newInput("x", 2, 3, 4), newNode("Softmax x > y")),
		"the unrolling limit of 16384": newModel(17, newInput("x", 1), newIntsInitializer("n", 1<<40),
			newIntsInitializer("on", 1), newNode("Loop n on x > y",
				newAttribute("body", proto.AttributeGraph, newGraph(newInput("i"), newInput("c"), newInput("y"), newOutput("c"))))),
	} {
		_, err := passes.Build(mustReadGraph(t, content), plan.Options{})
		require.ErrorContains(t, err, expected)
	}
}

func TestMissingOpsetAllowsVersionIndependentOperators(t *testing.T) {
	_, err := passes.Build(mustReadGraph(t, newModel(0, newInput("x", 2, 3), newNode("Softmax x > y"))), plan.Options{})
	require.NoError(t, err)
}

func TestNodesNeedNotBeTopologicallySorted(t *testing.T) {
	g := mustReadGraph(t, newModel(17, newNode("Add a a > y"), newNode("Relu x > a"), newInput("x", 1)))
	require.Len(t, g.Nodes, 3)
}

func TestExternalDataSymlinksResolveWithinModelTarget(t *testing.T) {
	weight := newTensorHeader("w", ndarray.Float32, 2).withExternalData(proto.EncodeEntry("location", "net.data"))
	content := newModel(17, newInitializer(weight), newNode("Relu w > y"))
	newSymlink := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	data := &fstest.MapFile{Data: ndarray.BytesOf([]float32{1, 2})}
	for _, c := range []struct {
		model, data string
		isAllowed   bool
	}{
		{"model", "data", true}, {"model", "shared-data", true}, {"shared-model", "shared-data", true},
		{"model", "../../private", false}, {"model", "escape", false}, {"shared-model", "escape", false}, {"model", "loop", false},
	} {
		model, err := readModel(content, fstest.MapFS{
			"models/net.onnx": newSymlink("../repo/blobs/" + c.model), "models/net.data": newSymlink("../repo/blobs/" + c.data),
			"repo/blobs/model": {}, "repo/blobs/shared-model": newSymlink("../../blobs/0a/model"), "blobs/0a/model": {},
			"repo/blobs/data": data, "repo/blobs/shared-data": newSymlink("../../blobs/f1/data"), "blobs/f1/data": data,
			"repo/blobs/escape": newSymlink("../../private"), "private": data, "repo/blobs/loop": newSymlink("../../loop"),
			"loop": newSymlink("loop"),
		})
		if !c.isAllowed {
			require.ErrorContains(t, err, "outside the model's directory", c)
			continue
		}
		require.NoError(t, err, c)
		require.Equal(t, []float64{1, 2}, model.Weights[0].Array.Float64s())
	}
}

func TestExternalDataIsConfinedToModelDirectory(t *testing.T) {
	data := ndarray.BytesOf([]float32{1, 2, 3})
	files := fstest.MapFS{
		"models/net.data": {Data: data}, "models/parts/w": {Data: data}, "other.data": {Data: data},
		"models/link": {Mode: fs.ModeSymlink, Data: []byte("../other.data")},
	}
	openModel := func(location, offset string) ([]float64, error) {
		weight := newTensorHeader("w", ndarray.Float32, 2).
			withExternalData(proto.EncodeEntry("location", location), proto.EncodeEntry("offset", offset))
		model, err := readModel(newModel(17, newInitializer(weight), newNode("Relu w > y")), files)
		if err != nil {
			return nil, err
		}
		return model.Weights[0].Array.Float64s(), nil
	}
	for _, location := range []string{"net.data", "./net.data", "parts/w"} {
		values, err := openModel(location, "4")
		require.NoError(t, err)
		require.Equal(t, []float64{2, 3}, values)
	}
	for location, expected := range map[string]string{
		"../other.data": "not a relative path", "/other.data": "not a relative path", `..\other.data`: "not a relative path",
		"parts/../../other.data": "not a relative path", "link": "resolves to", "parts": "not a regular file",
	} {
		_, err := openModel(location, "0")
		require.ErrorContains(t, err, expected, location)
	}
	_, err := openModel("net.data", "8")
	require.ErrorContains(t, err, "ends at byte 16")
}

func TestMissingExternalDataAllowsPlanningOnly(t *testing.T) {
	newExternalInitializer := func(header message) message {
		return newInitializer(header.withExternalData(proto.EncodeEntry("location", "net.data")))
	}
	model, err := readModel(newModel(17, newInput("x", 4, 2), newExternalInitializer(newTensorHeader("w", ndarray.Float32, 2, 3)),
		newExternalInitializer(newTensorHeader("k", ndarray.Float32)), newNode("MatMul x w > a"), newNode("Mul a k > y")), fstest.MapFS{})
	require.NoError(t, err)
	graphPlan, err := passes.Build(model.Graph, plan.Options{})
	require.NoError(t, err)
	require.Equal(t, ndarray.Shape{4, 3}, graphPlan.Outputs[0].Spec.Shape)

	_, err = newRuntime(t).Bind(model.Graph, executor.Binding{MakeMissing: true})
	require.ErrorContains(t, err, `"net.data"`)
	_, _, err = workload.LowerToMXNet(model.Graph, plan.Options{}, nil)
	require.ErrorContains(t, err, `"net.data"`)

	model, err = readModel(newModel(17, newInput("x", 4), newExternalInitializer(newTensorHeader("s", ndarray.Int64, 2)),
		newNode("Reshape x s > y")), fstest.MapFS{})
	require.NoError(t, err)
	_, err = passes.Build(model.Graph, plan.Options{})
	require.ErrorContains(t, err, `"net.data"`, "the shape depends on the missing values")
}

// FuzzRead also plans and runs what it reads. Any error except an internal one is acceptable.
func FuzzRead(f *testing.F) {
	for _, e := range loadRecordedCases(f) {
		f.Add(e.model)
	}
	f.Add([]byte(newTensorHeader("t", ndarray.Int8, 2).with(proto.TensorInt32Data, -3, 100)))
	r, err := executor.NewRuntime(executor.Config{MemoryLimit: 8 << 20})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = onnx.ReadTensor(bytes.NewReader(content), int64(len(content)))
		if err := planAndRun(t, r, content); err != nil {
			require.NotContains(t, err.Error(), "internal error")
		}
	})
}

func planAndRun(t *testing.T, r *executor.Runtime, content []byte) error {
	model, err := readModel(content, nil)
	if err != nil {
		return err
	}
	graphPlan, err := r.Plan(model.Graph, plan.Options{})
	if err != nil || graphPlan.FLOPs > 1e8 {
		return err
	}
	job, err := workload.BindSeeded(r, graphPlan)
	if err != nil {
		return err
	}
	return job.Step(t.Context())
}
