package graph

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
)

type sampleAttrs struct {
	Kernel []int         `attr:"kernel" default:"()" min:"1"`
	Ends   []*int        `attr:"end" default:"None"`
	Rate   float64       `attr:"rate" default:"1e-05"`
	Flag   *bool         `attr:"flag" default:"None"`
	Mode   string        `attr:"mode" default:"null" oneof:"null batch"`
	DType  ndarray.DType `attr:"dtype" default:"None"`
	Count  int           `attr:"count" doc:"How many."`
}

func newSampleOp(t testing.TB) *Op {
	op := &Op{
		Name: "sample", Doc: "For tests.", Attrs: sampleAttrs{}, Inputs: Always("data", "weight", "state"),
		Mutates: []int{2}, Shape: SameShape,
	}
	require.NoError(t, NewRegistry().Add(op))
	return op
}

func TestAttributesParseInEveryFormat(t *testing.T) {
	op := newSampleOp(t)
	parse := func(key, value string) *sampleAttrs {
		n, err := op.New(Draft{Attrs: Attrs{"count": "1", "__lr_mult__": "2", "workspace": "512", key: value}})
		require.NoError(t, err)
		return AttrsOf[sampleAttrs](n)
	}
	for _, text := range []string{"(3,3)", "(3, 3)", "[3,3]", "(3L, 3L)", " ( 3 ,3, ) ", "3,3", "(3.0, 3)"} {
		assert.Equal(t, []int{3, 3}, parse("kernel", text).Kernel, text)
	}
	for _, text := range []string{"(3,)", "(3)", "3"} {
		assert.Equal(t, []int{3}, parse("kernel", text).Kernel, text)
	}
	for _, text := range []string{"True", "true", "1"} {
		assert.True(t, *parse("flag", text).Flag)
	}
	assert.Equal(t, []*int{nil, new(-4)}, parse("end", "(None, -4)").Ends)
	assert.Equal(t, &sampleAttrs{Kernel: []int{}, Rate: 1e-5, Mode: "null", DType: ndarray.Int32, Count: 1}, parse("dtype", "int32"))
}

func TestAttributeErrorNamesNode(t *testing.T) {
	for expected, attrs := range map[string]Attrs{
		"n (sample): the attribute count is required": {},
		`count is "1.5", but must be of type int`:     {"count": "1.5"},
		`count is "nan", but must be of type int`:     {"count": "nan"},
		`kernel is "(0, 1)", but must be at least 1`:  {"count": "1", "kernel": "(0, 1)"},
		"must be one of null, batch":                  {"count": "1", "mode": "valid"},
		"did you mean kernel?":                        {"count": "1", "kernal": "3"},
	} {
		_, err := newSampleOp(t).New(Draft{Name: "n", Attrs: attrs})
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzAttributes(f *testing.F) {
	op := newSampleOp(f)
	f.Add("(3, 3L)", "[None, 1]", "1e400")
	f.Fuzz(func(t *testing.T, kernel, end, count string) {
		if n, err := op.New(Draft{Attrs: Attrs{"kernel": kernel, "end": end, "count": count}}); err == nil {
			for _, size := range AttrsOf[sampleAttrs](n).Kernel {
				assert.Positive(t, size)
			}
		}
	})
}

func newChainGraph(t *testing.T, length int) *Graph {
	op, x := newSampleOp(t), NewVariable(Draft{Name: "data"}).Out(0)
	for _, name := range NumberedNames("n", length) {
		n, err := op.New(Draft{Name: name, Attrs: Attrs{"count": "1"}, Inputs: []Value{x}})
		require.NoError(t, err)
		x = n.Out(0)
	}
	return New(x)
}

func TestMissingInputsBecomeVariables(t *testing.T) {
	g := newChainGraph(t, 2)
	assert.Equal(t, []string{"data", "n0_weight", "n1_weight"}, NamesOf(g.Arguments()))
	assert.Equal(t, []string{"n0_state", "n1_state"}, NamesOf(g.AuxiliaryStates()))
	assert.Equal(t, []string{"n1_output"}, g.OutputNames())
	assert.Len(t, g.Internals().Outputs, 7)
}

func TestRewritePreservesSourceGraphAndNodeIDs(t *testing.T) {
	g := newChainGraph(t, 3)
	before := NamesOf(g.Nodes)
	bridged, err := g.Rewrite(func(n *Node) ([]Value, error) {
		if n.Name == "n1" {
			return n.Inputs[:1], nil
		}
		return nil, nil
	})
	require.NoError(t, err)
	assert.Equal(t, before, NamesOf(New(g.Outputs...).Nodes))
	assert.NotContains(t, NamesOf(bridged.Nodes), "n1")
	assert.Equal(t, g.Outputs[0].Node.ID, bridged.Outputs[0].Node.ID)
}

func TestShapeInferencePropagatesBackwardThroughDeepChain(t *testing.T) {
	g, specs := newChainGraph(t, 20_000), Specs{}
	specs.Of(g.Outputs[0]).Shape = ndarray.Shape{2, 3}
	require.NoError(t, specs.InferShapes(g.Nodes))
	assert.Equal(t, ndarray.Shape{2, 3}, specs.Of(g.Nodes[0].Out(0)).Shape)
}

func TestRegistryRejectsInvalidOp(t *testing.T) {
	registry := NewRegistry()
	record := func(change func(op *Op)) *Op {
		op := &Op{Name: "a", Doc: "For tests.", Inputs: Always("data"), Shape: SameShape}
		change(op)
		return op
	}
	assert.ErrorContains(t, registry.Add(record(func(op *Op) {
		op.Resources = Always(TempSpace)
		op.ResourcesFor = func(*Node, ndarray.Device, Dispatch) []Resource { return nil }
	})), "sets both Resources and ResourcesFor")
	assert.ErrorContains(t, registry.Add(record(func(op *Op) { op.Shape = nil })), "no shape rule")
	require.NoError(t, registry.Add(record(func(*Op) {})))
	assert.ErrorContains(t, registry.Add(record(func(op *Op) { op.Name, op.Aliases = "b", []string{"a"} })), "is already registered")
}

func TestDeclarationsRoundTrip(t *testing.T) {
	spec := ndarray.Spec{Shape: ndarray.Shape{ndarray.Unknown, 3}, DType: ndarray.Float16, Storage: ndarray.CSR}
	assert.Equal(t, Attrs{ShapeKey: "(0, 3)", DTypeKey: "2", StorageKey: "2"}, Declare(spec))
	declared, err := NewVariable(Draft{Attrs: Declare(spec)}).Declared()
	require.NoError(t, err)
	assert.Equal(t, spec, declared)
}
