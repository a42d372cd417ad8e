package mxnet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// LegalizeOperators rewrites the nodes of a graph lowered from ONNX whose attributes, ranks or dtypes MXNet 1.9.1 does
// not support on a CPU. Nodes with no equivalent are unchanged; CheckWritable and CheckSpecs report them.
func LegalizeOperators(g *graph.Graph, specs graph.Specs, registry *graph.Registry) (*graph.Graph, error) {
	sources := map[graph.NodeID]*graph.Node{} // specs has no entries for the nodes that replace a node's inputs
	for _, n := range g.Nodes {
		sources[n.ID] = n
	}
	return g.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if n.IsVariable() || n.IsForeign() {
			return nil, nil
		}
		l := &legalizer{Builder: graph.NewBuilder(registry, n, n.Name), node: n, attrs: graph.Attrs{}}
		maps.Copy(l.attrs, n.Attrs)
		l.out = promoteScalar(*specs.Of(n.Out(0)))
		for i, spec := range specs.Inputs(sources[n.ID]) {
			if spec = promoteScalar(spec); !spec.Shape.Known() {
				return nil, nil
			}
			l.in = append(l.in, tensor{l, n.Inputs[i], spec.Shape, spec.DType})
		}
		return l.legalize(specs.Outputs(n)), l.Err()
	})
}

// legalizer builds the replacement of one node.
type legalizer struct {
	*graph.Builder
	node  *graph.Node
	attrs graph.Attrs
	in    []tensor
	out   ndarray.Spec
}

// A rewriteFunc returns the replacement of a node's only output, or nil to apply the original operator to l.attrs and
// l.in, which it may have modified.
type rewriteFunc func(l *legalizer) *tensor

var rewritesByOp = map[string]rewriteFunc{
	"Convolution":       rewriteConvolution,
	"Deconvolution":     rewriteDeconvolution,
	"Pooling":           rewritePooling,
	"_contrib_ROIAlign": rewriteROIAlign,
	"clip":              rewriteClip,
	"abs":               newIntegerRewrite(absInteger),
	"square":            newIntegerRewrite(squareInteger),
	"_mod":              newIntegerRewrite(modInteger),
	"broadcast_mod":     newIntegerRewrite(modInteger),
	"_power":            newIntegerRewrite(powerInteger),
	"broadcast_power":   newIntegerRewrite(powerInteger),
	"slice":             rewriteSlice,
	"tile":              rewriteTile,
	"sum":               rewriteReduction,
	"mean":              rewriteReduction,
	"prod":              rewriteReduction,
	"max":               rewriteReduction,
	"min":               rewriteReduction,
	"transpose":         rewriteTranspose,
	"Concat":            rewriteConcat,
	"take":              rewriteTake,
	"_reshape_to":       rewriteReshape,
	"broadcast_to":      rewriteBroadcast,
	"broadcast_axis":    rewriteBroadcast,
	"Pad":               rewritePad,
}

// legalize returns the replacements of the node's outputs, or nil if the node is unchanged.
func (l *legalizer) legalize(outputs []ndarray.Spec) []graph.Value {
	n := l.node
	if !l.out.Shape.Known() || l.out.Shape.Size() == 0 {
		return nil
	}
	for i, x := range l.in {
		l.in[i] = x.cast(selectComputeDType(n, i, x.dtype))
	}
	if rewrite := rewritesByOp[n.Op.Name]; rewrite != nil {
		if result := rewrite(l); result != nil {
			return []graph.Value{result.cast(l.out.DType).value}
		}
	}
	if len(l.in) == 2 && strings.HasPrefix(n.Op.Name, "broadcast_") && len(l.out.Shape) > maxRank {
		l.in[0], l.in[1] = l.in[0].broadcast(l.out.Shape), l.in[1].broadcast(l.out.Shape)
	}
	inputs := extractValues(l.in)
	if slices.Equal(inputs, n.Inputs) && maps.Equal(l.attrs, n.Attrs) {
		return nil
	}
	results := l.Apply(n.Op.Name, l.attrs, inputs...).Node.Outs()
	for i, result := range results {
		if dtype := outputs[i].DType; l.Err() == nil && i < len(n.Visible()) && !n.IsIndexOutput(i) &&
			selectComputeDType(n, 0, dtype) != dtype {
			results[i] = l.Apply("Cast", graph.Attrs{"dtype": dtype.String()}, result)
		}
	}
	return results
}

var (
	// anyDTypeOperators have kernels for bool and float16.
	anyDTypeOperators = strings.Fields(`Cast Reshape _reshape_to _copy`)
	// floatOperators have no kernels for integers, or compute them in float32.
	floatOperators = strings.Fields(`Convolution Deconvolution FullyConnected Pooling UpSampling dot batch_dot sqrt rsqrt exp
		log erf reciprocal clip Activation LeakyReLU`)
)

// selectComputeDType returns the dtype to which an input of n must be cast for MXNet's result to match glassnet's.
func selectComputeDType(n *graph.Node, input int, dtype ndarray.DType) ndarray.DType {
	switch name := n.Op.Name; {
	case slices.Contains(anyDTypeOperators, name):
	case dtype == ndarray.Float16:
		return ndarray.Float32
	case slices.Contains(floatOperators, name) && !dtype.IsFloat() && dtype != ndarray.Int64 && !n.IsIndex(input):
		return ndarray.Float64
	case dtype == ndarray.Bool:
		return ndarray.Int32
	}
	return dtype
}

// tensor is a value with its spec. Its methods add nodes that MXNet accepts.
type tensor struct {
	l     *legalizer
	value graph.Value
	shape ndarray.Shape
	dtype ndarray.DType
}

func extractValues(tensors []tensor) []graph.Value {
	return sliceutil.Map(tensors, func(x tensor) graph.Value { return x.value })
}

// apply adds a node whose first input is x, and whose output has the given shape and the dtype of x.
func (x tensor) apply(op string, attrs graph.Attrs, shape ndarray.Shape, others ...tensor) tensor {
	x.value, x.shape = x.l.Apply(op, attrs, extractValues(append([]tensor{x}, others...))...), shape
	return x
}

// applyElementwise applies an operator to tensors of one shape.
func (x tensor) applyElementwise(op string, others ...tensor) tensor {
	return x.apply(op, nil, x.shape, others...)
}

func (x tensor) applyScalar(op string, scalar int) tensor {
	return x.apply(op, graph.Attrs{"scalar": fmt.Sprint(scalar)}, x.shape)
}

func (x tensor) cast(dtype ndarray.DType) tensor {
	if dtype != x.dtype {
		x = x.apply("Cast", graph.Attrs{"dtype": dtype.String()}, x.shape)
		x.dtype = dtype
	}
	return x
}

func (x tensor) reshape(shape ndarray.Shape) tensor {
	if shape.Equal(x.shape) {
		return x
	}
	return x.apply("Reshape", graph.Attrs{"shape": shape.String()}, shape)
}

// full returns a tensor of the given shape and the dtype of x, filled with element.
func (x tensor) full(shape ndarray.Shape, element string) tensor {
	x.shape = shape
	x.value = x.l.Apply("_full", graph.Attrs{"shape": shape.String(), "dtype": x.dtype.String(), "value": element})
	return x
}

func (l *legalizer) intsAttr(name string) []int {
	values, _ := l.node.Attr(name).([]int)
	return values
}
