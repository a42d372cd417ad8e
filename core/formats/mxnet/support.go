package mxnet

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// extensionOperators exist only in glassnet, as lowering targets for ONNX operators.
var extensionOperators = strings.Fields(`_backward_where _bitwise_and _bitwise_or _bitwise_xor _cumulate _non_max_suppression
	_nonzero _reinterpret _resample _reshape_to _round_even _scatter_rows _shift_left _shift_right _unique`)

// SupportsOp reports whether some release of MXNet has op. An unknown operator is assumed to be MXNet's, unless its
// name has another format's prefix.
func SupportsOp(op *graph.Op) bool {
	return !op.Internal && op.Lower == nil && !strings.Contains(op.Name, "::") && !slices.Contains(extensionOperators, op.Name)
}

// describeUnsupportedNode names the feature of n that MXNet lacks, or returns "".
func describeUnsupportedNode(n *graph.Node) string {
	switch {
	case n.IsConstant():
		return "constants within a graph"
	case n.IsVariable():
	case !SupportsOp(n.Op):
		return n.Op.Name
	case n.Op.Name == "Convolution" && n.Attrs["pad_end"] != "":
		return "Convolution with pad_end"
	case n.Op.Name == "Pad" && !isSpatialPadding(n.Attr("pad_width").([]int)):
		return "Pad other than on the spatial axes of images"
	case n.Op.Name == "_contrib_ROIAlign" && n.Attrs["mode"] != "":
		return "_contrib_ROIAlign with mode"
	case n.Op.Name == "_contrib_quantize_v2" && n.Attrs["out_type"] == "int32":
		return "_contrib_quantize_v2 to int32"
	}
	return ""
}

// CheckWritable returns an error that lists every feature of g that MXNet lacks.
func CheckWritable(g *graph.Graph) error { return checkNodes(g, describeUnsupportedNode) }

// CheckSpecs is CheckWritable for the shapes and dtypes of a legalized graph.
func CheckSpecs(g *graph.Graph, specs graph.Specs) error {
	return checkNodes(g, func(n *graph.Node) string { return describeIllegalSpecs(n, specs) })
}

// describeIllegalSpecs names the shape, dtype or scalar of a legalized node that MXNet does not support, or returns "".
func describeIllegalSpecs(n *graph.Node, specs graph.Specs) string {
	out := specs.Of(n.Out(0))
	switch {
	case out.Shape.Known() && out.Shape.Size() == 0, n.IsVariable() && !out.Shape.Known(): // a declared 0 reads as unknown
		return "empty arrays"
	case out.DType == ndarray.Int16 || out.DType == ndarray.Uint16:
		return out.DType.String() + " arrays"
	case n.IsVariable():
	case slices.Contains(floatOperators, n.Op.Name) && !out.DType.IsFloat():
		return n.Op.Name + " for " + out.DType.String()
	case n.Op.Name == "_contrib_boolean_mask" && n.Attr("axis") != 0:
		return "_contrib_boolean_mask on an axis other than 0"
	case n.Op.Name == "Deconvolution" && len(out.Shape) == 5 && slices.Max(n.Attr("dilate").([]int)) > 1:
		return "Deconvolution with dilate in three dimensions"
	default:
		for _, name := range []string{"scalar", "value", "constant_value"} {
			// MXNet parses these as float64, and rejects a subnormal number.
			x, _ := n.Attr(name).(float64)
			if x = math.Abs(x); x != 0 && x < 0x1p-1022 || out.DType == ndarray.Int64 && x >= 1<<53 {
				return fmt.Sprintf("%s with %s=%s", n.Op.Name, name, n.Attrs[name])
			}
		}
	}
	return ""
}

func checkNodes(g *graph.Graph, describe func(n *graph.Node) string) error {
	unsupported := map[string]bool{}
	for _, n := range g.Nodes {
		unsupported[describe(n)] = true
	}
	if delete(unsupported, ""); len(unsupported) == 0 {
		return nil
	}
	err := diag.New("cannot-save", "MXNet does not have %s", strings.Join(slices.Sorted(maps.Keys(unsupported)), ", "))
	if slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.IsForeign() || n.IsConstant() }) {
		return err.WithHint("glassnet convert translates an ONNX model in which no shape depends on data")
	}
	return err
}
