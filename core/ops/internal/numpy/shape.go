package numpy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/indexing"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/reduce"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type reshapeAttrs struct {
	Shape   []int  `attr:"newshape" min:"-6" doc:"The new sizes. -1 infers a size. For _npx_reshape, -2 keeps a size, -3 drops an axis of size one, -4 keeps all remaining sizes, -5 merges two and -6 splits one."`
	Reverse bool   `attr:"reverse" default:"False" doc:"Whether to match the codes to the sizes from the right."`
	Order   string `attr:"order" default:"C" oneof:"C" doc:"The order of the elements."`
}

func inferReshapeShape(n *graph.Node, in []ndarray.Shape) (out ndarray.Shape, err error) {
	a := graph.AttrsOf[reshapeAttrs](n)
	out = tensor.InferUnknownSize(a.Shape, in[0].Size())
	if slices.ContainsFunc(a.Shape, func(code int) bool { return code < tensor.ReshapeInfer }) {
		legacy := tensor.ReshapeAttrs{Shape: slices.Clone(a.Shape), Reverse: a.Reverse}
		for i, code := range a.Shape {
			if code < tensor.ReshapeInfer {
				legacy.Shape[i] = []int{tensor.ReshapeKeep, tensor.ReshapeDrop, tensor.ReshapeKeepRest, tensor.ReshapeMerge,
					tensor.ReshapeSplit}[-code-2]
			}
		}
		if out, err = legacy.InferShape(in[0]); err != nil {
			return nil, err
		}
	}
	if out.CheckLimits() != nil || out.Size() != in[0].Size() {
		return nil, opbuild.NewShapeError("%s has shape %v, which cannot be reshaped to %s", n.Inputs[0].Name(), in[0],
			opbuild.FormatTuple(a.Shape))
	}
	return out, nil
}

type reduceAttrs struct {
	Axes     []int         `attr:"axis" default:"None" doc:"The axes to reduce; by default all."`
	DType    ndarray.DType `attr:"dtype" default:"None" doc:"The type of the result."`
	KeepDims bool          `attr:"keepdims" default:"False" doc:"Whether the reduced axes stay, with size one."`
	Initial  string        `attr:"initial" default:"None" oneof:"None" doc:"Must be None."`
}

func (a *reduceAttrs) Validate() error {
	if a.Axes != nil && len(a.Axes) == 0 {
		return opbuild.NewAttributeError("axis must not be ()").WithHint("None reduces all axes")
	}
	return nil
}

func getReduceAttrs(n *graph.Node) *reduce.Attrs {
	a := graph.AttrsOf[reduceAttrs](n)
	return &reduce.Attrs{Axes: a.Axes, KeepDims: a.KeepDims}
}

// inferReduceShape returns a scalar shape, where the legacy operator returns (1,), if all axes are reduced.
func inferReduceShape(a *reduce.Attrs, data ndarray.Shape) (ndarray.Shape, error) {
	out, err := a.InferShape(data)
	if err == nil && !a.KeepDims && (a.Axes == nil || len(a.Axes) == len(data)) {
		return ndarray.Shape{}, nil
	}
	return out, err
}

func registerReduction(registry *graph.Registry, r reduce.Definition, name string) {
	r.Names, r.EmitCSR = "_npi_"+name+" _np_"+name, nil
	op := r.NewOp(reduceAttrs{}, getReduceAttrs)
	op.Shape = opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
		return inferReduceShape(getReduceAttrs(n), data)
	})
	op.Type = opbuild.NewPromotingTypeRule(0, func(n *graph.Node, data ndarray.DType) ndarray.DType {
		if name == "mean" {
			data = opbuild.PromoteToFloat(n, data)
		} else if data == ndarray.Bool && (name == "sum" || name == "prod") {
			data = ndarray.Int64
		}
		return cmp.Or(graph.AttrsOf[reduceAttrs](n).DType, data)
	})
	op.Equivalent = name
	registry.MustAdd(op)
}

type creationAttrs struct {
	Shape []int `attr:"shape" default:"()" min:"0" doc:"The shape."`
	tensor.CreationAttrs
}

func (a *creationAttrs) OutputShape() ndarray.Shape { return a.Shape }

type fullLikeAttrs struct {
	Value ndarray.Scalar `attr:"fill_value" doc:"The value of every element."`
	tensor.CreationAttrs
}

type concatAttrs struct {
	Axis *int `attr:"axis" default:"0" doc:"The axis along which to join; None joins the flattened arrays."`
	Dim  *int `attr:"dim" default:"None" doc:"The name of axis in MXNet 1.x."`
}

type transposeAttrs struct {
	Axes []int `attr:"axes" default:"None" doc:"The input's axes in their new order; by default reversed."`
}

type splitAttrs struct {
	Indices  []int `attr:"indices" default:"()" min:"0" doc:"The start index of each part; the first is 0."`
	Axis     int   `attr:"axis" default:"1" doc:"The axis to split."`
	Squeeze  bool  `attr:"squeeze_axis" default:"False" doc:"Whether to remove that axis from the parts."`
	Sections int   `attr:"sections" default:"0" min:"0" doc:"The number of equal parts, instead of indices."`
}

func (a *splitAttrs) partCount() int { return cmp.Or(a.Sections, len(a.Indices)) }

func (a *splitAttrs) Validate() error {
	if a.partCount() == 0 || a.partCount() > tensor.MaxOutputs {
		return opbuild.NewAttributeError("indices or sections must give from 1 to %d parts", tensor.MaxOutputs)
	}
	return nil
}

func expandSplit(b *graph.Builder, n *graph.Node) []graph.Value {
	a := graph.AttrsOf[splitAttrs](n)
	if a.Sections > 0 {
		return b.Apply("SliceChannel", opbuild.NewAttrs("num_outputs", a.Sections, "axis", a.Axis, "squeeze_axis", a.Squeeze),
			n.Inputs[0]).Node.Outs()
	}
	parts := make([]graph.Value, len(a.Indices))
	for i, begin := range a.Indices {
		attrs := opbuild.NewAttrs("axis", a.Axis, "begin", begin, "end", "None")
		if i+1 < len(parts) {
			attrs["end"] = strconv.Itoa(a.Indices[i+1])
		}
		if parts[i] = b.Apply("slice_axis", attrs, n.Inputs[0]); a.Squeeze {
			parts[i] = b.Apply("_npi_squeeze", opbuild.NewAttrs("axis", a.Axis), parts[i])
		}
	}
	return parts
}

func expandConcat(b *graph.Builder, n *graph.Node) []graph.Value {
	a, inputs := graph.AttrsOf[concatAttrs](n), slices.Clone(n.Inputs)
	axis := cmp.Or(a.Dim, a.Axis)
	for i := 0; axis == nil && i < len(inputs); i++ {
		inputs[i] = opbuild.ApplyReshape(b, inputs[i], tensor.ReshapeInfer)
	}
	return []graph.Value{b.Apply("Concat", opbuild.NewAttrs("dim", opbuild.DerefOr(axis, 0)), inputs...)}
}

// registerRenamed registers an operator that expands into the legacy operator with the same attributes.
func registerRenamed(registry *graph.Registry, names, legacy string, attrs any, inputs func(*graph.Node) []string) {
	registry.MustAdd(opbuild.SetNames(names, &graph.Op{
		Doc: "NumPy mode's name for " + legacy + ".", Attrs: attrs, Inputs: inputs, Variadic: inputs == nil,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			return []graph.Value{b.Apply(legacy, n.Attrs, n.Inputs...)}
		},
	}))
}

// registerShapeOps adds the operators that create or change shapes. In NumPy mode () is a scalar and 0 is a valid size.
func registerShapeOps(registry *graph.Registry) {
	for _, r := range reduce.Definitions {
		if name := strings.Fields(r.Names)[0]; !strings.HasPrefix(name, "nan") {
			registerReduction(registry, r, name)
		}
	}
	for names, op := range map[string]*graph.Op{
		"_np_reshape _npi_reshape": {Attrs: reshapeAttrs{}, Shape: graph.FromInputs(inferReshapeShape)},
		"_npx_reshape":             {Attrs: reshapeAttrs{}, Shape: graph.FromInputs(inferReshapeShape)},
		"_npi_squeeze _np_squeeze": {
			Doc: "Removes axes of size one, down to a scalar.", Attrs: tensor.SqueezeAttrs{},
			Shape: graph.FromInputs(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
				out, err := tensor.InferSqueezeShape(n, in)
				if axes := graph.AttrsOf[tensor.SqueezeAttrs](n).Axes; in[0].Size() == 1 && (axes == nil || len(axes) == len(in[0])) {
					out = ndarray.Shape{}
				}
				return out, err
			}),
		},
	} {
		op.Doc = cmp.Or(op.Doc, "Gives the same elements another shape, by NumPy's rules.")
		op.Inputs, op.InPlace, op.Dense, op.Backward = opbuild.DataInput, opbuild.InPlaceIdentity, tensor.CopyKernels,
			tensor.NewCopyBackward("_backward_reshape")
		registry.MustAdd(opbuild.SetNames(names, op))
	}
	for name, value := range map[string]float64{"zeros": 0, "ones": 1} {
		registry.MustAdd(tensor.CompleteCreationOp[creationAttrs](ndarray.Float32, &graph.Op{
			Name: "_npi_" + name, Doc: "Makes an array of " + name + ", which may be a scalar or empty.",
			Dense: graph.Kernels{Any: tensor.NewFillKernel(value)},
		}))
	}
	for name, ascend := range map[string]bool{"argmax": false, "argmin": true} {
		op := indexing.NewArgMinMaxOp("_npi_"+name, "As "+name+", with an int64 result that may be a scalar.", indexing.ArgMinMaxAttrs{},
			graph.AttrsOf[indexing.ArgMinMaxAttrs], ascend)
		legacy := op.Shape
		op.Type = func(t *graph.Types) error { return opbuild.InferResultType(t, ndarray.Int64) }
		op.Shape = func(s *graph.Shapes) error {
			if a := graph.AttrsOf[indexing.ArgMinMaxAttrs](s.Node); s.In[0].HasRank() && s.In[0].Size() != 0 && !a.KeepDims &&
				(a.Axis == nil || len(s.In[0]) == 1) {
				s.SetOut(0, ndarray.Shape{})
				_, err := reduce.NewAxisAttrs(a.Axis, false).InferShape(s.In[0])
				return err
			}
			return legacy(s)
		}
		op.Equivalent = name
		registry.MustAdd(op)
	}
	registerRenamed(registry, "_npi_copy _np_copy", tensor.CopyName, nil, opbuild.DataInput)
	registerRenamed(registry, "_npi_stack", "stack", tensor.StackAttrs{}, nil)
	registerRenamed(registry, "_npi_arange", "_arange", tensor.ArangeAttrs{}, graph.Always[string]())
	registerRenamed(registry, "_npi_broadcast_to _np_broadcast_to", "broadcast_to", tensor.BroadcastToAttrs{}, opbuild.DataInput)
	registerRenamed(registry, "_np_zeros_like", "zeros_like", nil, opbuild.DataInput)
	registerRenamed(registry, "_np_ones_like", "ones_like", nil, opbuild.DataInput)
	opbuild.RegisterComposite(registry, "_npi_transpose _np_transpose", "NumPy mode's name for transpose.", transposeAttrs{},
		opbuild.DataInput,
		func(b *graph.Builder, n *graph.Node) graph.Value {
			return opbuild.ApplyTranspose(b, n.Inputs[0], graph.AttrsOf[transposeAttrs](n).Axes...)
		})
	opbuild.RegisterComposite(registry, "_npi_full_like", "Returns an array of one value with its input's shape.", fullLikeAttrs{},
		opbuild.DataInput,
		func(b *graph.Builder, n *graph.Node) graph.Value {
			a, like := graph.AttrsOf[fullLikeAttrs](n), n.Inputs[0]
			if a.DType != ndarray.UnknownDType {
				like = b.Apply("Cast", opbuild.NewAttrs("dtype", a.DType), like)
			}
			return opbuild.ApplyFullLike(b, like, a.Value)
		})
	registry.MustAdd(&graph.Op{
		Name: "_npi_concatenate", Doc: "NumPy mode's name for Concat.", Attrs: concatAttrs{}, Variadic: true,
		Expand: expandConcat,
	})
	registry.MustAdd(&graph.Op{
		Name: "_split_v2", Aliases: []string{"_npi_split"},
		Doc:   "Splits an array along an axis, at given indices or into equal parts.",
		Attrs: splitAttrs{}, Inputs: opbuild.DataInput, Expand: expandSplit,
		Outputs: func(n *graph.Node) []string {
			return graph.NumberedNames("output", graph.AttrsOf[splitAttrs](n).partCount())
		},
	})
}
