package tensor

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// The names of operators that passes insert or remove.
const (
	CastName         = "Cast"
	CopyName         = "_copy"
	HeadGradientName = "_identity_with_attr_like_rhs"
)

// CastAttrs are the attributes of Cast.
type CastAttrs struct {
	DType ndarray.DType `attr:"dtype" doc:"The type of the result."`
}

type castStorageAttrs struct {
	Storage ndarray.Storage `attr:"stype" doc:"The storage type of the result: default, row_sparse or csr."`
}

// CopyKernels copies input 0 to output 0 in element order, converting the dtype and storage type.
var CopyKernels = graph.Kernels{Any: buildCopyKernel}

func registerIdentity(registry *graph.Registry) {
	for _, op := range []*graph.Op{
		{Name: CopyName, Aliases: []string{"identity"}, Doc: "Returns its input.", Grad: CopyGrad},
		{
			Name: "BlockGrad", Aliases: []string{"stop_gradient"}, Doc: "Returns its input, and has a zero gradient.",
			Grad: graph.ZeroGrad,
		},
		{
			Name: "make_loss", Doc: "Marks its input as a loss: its gradient is one, whatever the head gradient.",
			Grad: func(b *graph.Builder, n *graph.Node, _ []graph.Value) []graph.Value {
				return []graph.Value{b.Apply("ones_like", nil, n.Inputs[0])}
			},
		},
	} {
		op.Inputs, op.Shape, op.InPlace, op.Layouts = opbuild.DataInput, graph.SameShape, opbuild.InPlaceIdentity, opbuild.AnyLayout
		op.BatchSplit, op.Dense, op.Sparse = opbuild.SplitAllInputs, CopyKernels, opbuild.NewStoragePreservingRule(CopyKernels)
		registry.MustAdd(op)
	}
	registry.MustAdd(&graph.Op{
		Name: HeadGradientName, Doc: "Returns lhs, which takes its shape and dtype from rhs.",
		Inputs: graph.Always("lhs", "rhs"), SpecOnlyInputs: []int{1}, Shape: graph.SameShape, InPlace: opbuild.InPlaceIdentity,
		Dense: CopyKernels, Sparse: inferHeadGradientStorage,
		Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
			return append(CopyGrad(b, n, dy), b.Zeros(n.Inputs[1]))
		},
	})
	registry.MustAdd(&graph.Op{
		Name: CastName, Aliases: []string{"cast"}, Doc: "Converts to another dtype. Conversion to an integer truncates.",
		Attrs: CastAttrs{}, Inputs: opbuild.DataInput, Shape: graph.SameShape,
		Type: func(t *graph.Types) error {
			t.SetOut(0, graph.AttrsOf[CastAttrs](t.Node).DType)
			return nil
		},
		InPlace: opbuild.InPlaceIdentity, Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitAllInputs,
		Dense: CopyKernels, Backward: NewCopyBackward("_backward_cast"),
	})
	registry.MustAdd(&graph.Op{
		Name: "cast_storage", Doc: "Converts to another storage type, storing only what is not zero.",
		Attrs: castStorageAttrs{}, Inputs: opbuild.DataInput, Shape: graph.SameShape, Resources: opbuild.TempSpace,
		Dense: CopyKernels, Sparse: inferCastStorage, Grad: CopyGrad,
	})
	for name, value := range map[string]float64{"zeros_like": 0, "ones_like": 1} {
		op := &graph.Op{
			Name: name, Doc: "Returns an array of " + name[:len(name)-len("_like")] + " with its input's shape and dtype.",
			Inputs: opbuild.DataInput, SpecOnlyInputs: []int{0}, Shape: graph.SameShape, Layouts: opbuild.AnyLayout,
			BatchSplit: opbuild.SplitAllInputs,
			Dense:      graph.Kernels{Any: NewFillKernel(value)}, Grad: graph.ZeroGrad, IsAllZeros: value == 0,
		}
		if op.IsAllZeros {
			op.Sparse = opbuild.NewStoragePreservingRule(op.Dense)
		}
		registry.MustAdd(op)
	}
}

// NewCopyBackward returns the backward operator of an operator that preserves its input's values and their order.
func NewCopyBackward(name string) *graph.Backward {
	return &graph.Backward{Name: name, Reads: graph.Always(graph.Grad(0)), InputCount: 1, InPlace: opbuild.InPlaceIdentity,
		Dense: CopyKernels}
}

// CopyGrad returns a copy of the output's gradient.
func CopyGrad(b *graph.Builder, _ *graph.Node, dy []graph.Value) []graph.Value {
	return []graph.Value{b.Apply(CopyName, nil, dy[0])}
}

func buildCopyKernel(*graph.Signature) (*graph.Primitive, error) {
	return &graph.Primitive{InPlace: true, Run: func(c *graph.Call) error {
		src, dst := c.In[0], c.Out[0]
		if src.Storage().IsSparse() || dst.Storage().IsSparse() {
			return ndarray.Copy(dst, src)
		}
		if src.DType() != dst.DType() || !ndarray.SameBuffer(src, dst) {
			ndarray.CastValues(dst, src)
		}
		return nil
	}}, nil
}

// NewFillKernel returns a kernel that fills output 0 with value.
func NewFillKernel(value float64) graph.Kernel {
	return func(*graph.Signature) (*graph.Primitive, error) {
		return &graph.Primitive{InPlace: true, Run: func(c *graph.Call) error {
			if value == 0 {
				c.Out[0].Clear()
			} else {
				c.Out[0].Fill(value)
			}
			return nil
		}}, nil
	}
}

func inferCastStorage(n *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
	out[0] = graph.AttrsOf[castStorageAttrs](n).Storage
	return CopyKernels, in[0].IsSparse() || out[0].IsSparse()
}

// inferHeadGradientStorage gives an undeclared head gradient the storage type of the graph output, input 1.
func inferHeadGradientStorage(_ *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
	if in[0] == ndarray.UnknownStorage {
		in[0] = in[1]
	}
	if out[0] == ndarray.UnknownStorage {
		out[0] = in[0]
	}
	return CopyKernels, in[0].IsSparse() || in[1].IsSparse() || out[0].IsSparse()
}
