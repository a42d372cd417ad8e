package tensor

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// TransposeAttrs are the attributes of transpose.
type TransposeAttrs struct {
	Axes []int `attr:"axes" default:"()" doc:"The input's axes in their new order; by default reversed."`
}

type swapAxisAttrs struct {
	First  int `attr:"dim1" default:"0" doc:"One axis."`
	Second int `attr:"dim2" default:"0" doc:"The other axis."`
}

type reverseAttrs struct {
	Axes []int `attr:"axis" doc:"The axes to reverse."`
}

type blockAttrs struct {
	Size int `attr:"block_size" min:"1" doc:"The side of a block of pixels."`
}

func registerTranspose(registry *graph.Registry) {
	registry.MustAdd(completePermutationOp(getTransposePermutation, &graph.Op{
		Name: "transpose", Doc: "Puts the axes in another order.", Attrs: TransposeAttrs{}, Grad: buildTransposeGrad,
	}))
	registry.MustAdd(completePermutationOp(getSwapPermutation, &graph.Op{
		Name: "SwapAxis", Aliases: []string{"swapaxes"}, Doc: "Exchanges two axes.", Attrs: swapAxisAttrs{},
	}))
	reverse := CompleteSelectionOp(selectReversed, &graph.Op{
		Name: "reverse", Aliases: []string{"flip"}, Doc: "Reverses the order of the elements along some axes.",
		Attrs: reverseAttrs{}, Resources: opbuild.TempSpace, Layouts: opbuild.AnyLayout,
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			_, err := opbuild.ResolveAxes(data, "axis", graph.AttrsOf[reverseAttrs](n).Axes)
			return data, err
		}),
	})
	reverse.Backward.Resources = opbuild.TempSpace
	registry.MustAdd(reverse)
	registry.MustAdd(CompleteSelectionOp(selectDepthToSpace, newBlockOp("depth_to_space", "space_to_depth",
		"Spreads each pixel's channels over a block of pixels.", inferDepthToSpaceShape)))
	registry.MustAdd(CompleteSelectionOp(selectSpaceToDepth, newBlockOp("space_to_depth", "depth_to_space",
		"Gathers each block of pixels into the channels of one.", inferSpaceToDepthShape)))
}

// completePermutationOp sets the rules and kernels of an operator that permutes axes. Shapes are inferred in both
// directions.
func completePermutationOp(getPermutation func(n *graph.Node, data ndarray.Shape) ([]int, error), op *graph.Op) *graph.Op {
	op.Shape = func(s *graph.Shapes) error {
		if !s.In[0].HasRank() {
			if !s.Out[0].HasRank() {
				return nil
			}
			s.SetIn(0, ndarray.OfRank(len(s.Out[0])))
		}
		axes, err := getPermutation(s.Node, s.In[0])
		if err != nil {
			return err
		}
		if s.SetOut(0, opbuild.PermuteAxes(s.In[0], axes)); s.Out[0].HasRank() && len(s.Out[0]) == len(axes) {
			s.SetIn(0, opbuild.PermuteAxes(s.Out[0], invertPermutation(axes)))
		}
		return nil
	}
	op.BatchSplit = func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
		if axes, _ := getPermutation(n, in[0].Shape); len(axes) == 0 || axes[0] != 0 {
			return nil
		}
		return opbuild.SplitAllInputs(n, in, out, train)
	}
	return CompleteSelectionOp(func(p *opbuild.Program, data opbuild.View, _ ndarray.Shape) opbuild.View {
		axes, _ := getPermutation(p.Node, data.Shape)
		return data.Permute(axes...)
	}, op)
}

func invertPermutation(axes []int) []int {
	inverse := make([]int, len(axes))
	for i, axis := range axes {
		inverse[axis] = i
	}
	return inverse
}

func getTransposePermutation(n *graph.Node, data ndarray.Shape) ([]int, error) {
	requested, axes := graph.AttrsOf[TransposeAttrs](n).Axes, sliceutil.Iota(len(data))
	if len(requested) == 0 {
		slices.Reverse(axes)
		return axes, nil
	}
	if len(requested) != len(data) {
		return nil, opbuild.NewShapeError("axes is %s, but it must name each axis of the shape %v", opbuild.FormatTuple(requested), data)
	}
	for i, axis := range requested {
		axes[i] = opbuild.NormalizeIndex(axis, len(data))
	}
	_, err := opbuild.ResolveAxes(data, "axes", requested)
	return axes, err
}

func buildTransposeGrad(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
	var attrs graph.Attrs
	if rank := len(graph.AttrsOf[TransposeAttrs](n).Axes); rank > 0 {
		axes, err := getTransposePermutation(n, ndarray.OfRank(rank))
		if err != nil {
			b.Fail(err)
			return dy
		}
		attrs = graph.Attrs{"axes": opbuild.FormatTuple(invertPermutation(axes))}
	}
	return []graph.Value{b.Apply("transpose", attrs, dy[0])}
}

func getSwapPermutation(n *graph.Node, data ndarray.Shape) ([]int, error) {
	a := graph.AttrsOf[swapAxisAttrs](n)
	first, err := opbuild.ResolveAxis(data, "dim1", a.First)
	if err != nil {
		return nil, err
	}
	second, err := opbuild.ResolveAxis(data, "dim2", a.Second)
	axes := sliceutil.Iota(len(data))
	axes[first], axes[second] = second, first
	return axes, err
}

func selectReversed(p *opbuild.Program, data opbuild.View, _ ndarray.Shape) opbuild.View {
	for _, axis := range graph.AttrsOf[reverseAttrs](p.Node).Axes {
		data = data.Flip(p.Axis(axis, len(data.Shape)))
	}
	return data
}

func newBlockOp(name, inverse, doc string, shape func(block int, data ndarray.Shape) (ndarray.Shape, bool)) *graph.Op {
	return &graph.Op{
		Name: name, Doc: doc, Attrs: blockAttrs{}, Resources: opbuild.TempSpace,
		Shape: graph.FromInputs(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
			block := graph.AttrsOf[blockAttrs](n).Size
			if len(in[0]) == 4 {
				if out, ok := shape(block, in[0]); ok {
					return out, nil
				}
			}
			return nil, opbuild.NewShapeError("%s has shape %v, but it must be (batch, channels, height, width) and divide into blocks of %d×%d",
				n.Inputs[0].Name(), in[0], block, block)
		}),
		Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
			return []graph.Value{b.Apply(inverse, graph.Attrs{"block_size": n.Attrs["block_size"]}, dy[0])}
		},
	}
}

func inferDepthToSpaceShape(block int, s ndarray.Shape) (ndarray.Shape, bool) {
	area := opbuild.MultiplySizes(block, block)
	return ndarray.Shape{s[0], s[1] / area, opbuild.MultiplySizes(s[2], block), opbuild.MultiplySizes(s[3], block)}, s[1]%area == 0
}

func inferSpaceToDepthShape(block int, s ndarray.Shape) (ndarray.Shape, bool) {
	return ndarray.Shape{s[0], opbuild.MultiplySizes(s[1], opbuild.MultiplySizes(block, block)), s[2] / block, s[3] / block},
		s[2]%block == 0 && s[3]%block == 0
}

func selectDepthToSpace(p *opbuild.Program, data opbuild.View, out ndarray.Shape) opbuild.View {
	block := graph.AttrsOf[blockAttrs](p.Node).Size
	return data.Reshape(out[0], block, block, out[1], data.Shape[2], data.Shape[3]).Permute(0, 3, 4, 1, 5, 2)
}

func selectSpaceToDepth(p *opbuild.Program, data opbuild.View, out ndarray.Shape) opbuild.View {
	block := graph.AttrsOf[blockAttrs](p.Node).Size
	return data.Reshape(out[0], data.Shape[1], out[2], block, out[3], block).Permute(0, 3, 5, 1, 2, 4)
}
