package elementwise

import (
	"math"
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

// ScalarAttrs are the attributes of an operator with a scalar operand.
type ScalarAttrs struct {
	Scalar ndarray.Scalar `attr:"scalar" doc:"The scalar operand. It is converted to the array's dtype first."`
}

// GetScalar returns n's scalar attribute.
func GetScalar(n *graph.Node) float64 { return graph.AttrsOf[ScalarAttrs](n).Scalar.Float64() }

// DeclaresFloatScalar reports whether the node has is_int=False, which makes an integer array compute as floats.
func DeclaresFloatScalar(n *graph.Node) bool {
	isInt, err := strconv.ParseBool(n.Attrs["is_int"])
	return err == nil && !isInt
}

// TruncatesScalar reports whether n's scalar attribute is truncated when its array holds integers. NumPy-mode operators
// and is_int=False keep the fraction.
func TruncatesScalar(n *graph.Node) bool {
	return n.Op.Name == n.Op.EquivalentName() && !DeclaresFloatScalar(n)
}

// HasIntegerScalar reports whether n's scalar attribute is an integer.
func HasIntegerScalar(n *graph.Node) bool { return graph.AttrsOf[ScalarAttrs](n).Scalar.IsInteger() }

// Rule returns a node's elementwise function, and the input index of each of that function's operands.
type Rule func(n *graph.Node) (f elemfunc.Func, operands []int)

// ScalarOperand is the operand index that denotes the node's scalar attribute.
const ScalarOperand = -1

// NewRule returns the rule that applies f to the given inputs for every node.
func NewRule(f elemfunc.Func, operands ...int) Rule {
	return func(*graph.Node) (elemfunc.Func, []int) { return f, operands }
}

// IsChainable implements graph.ElementwiseRule.
func (e Rule) IsChainable(n *graph.Node) bool {
	f, _ := e(n)
	return f.Vector != nil && !f.NeedsScratch
}

// GetOperandViews returns a view of each of inputs, which may include ScalarOperand.
func GetOperandViews(p *opbuild.Program, inputs []int) []opbuild.View {
	views := make([]opbuild.View, len(inputs))
	for k, i := range inputs {
		if i == ScalarOperand {
			views[k] = p.NewScalarConstant(graph.AttrsOf[ScalarAttrs](p.Node).Scalar)
		} else {
			views[k] = p.Input(i)
		}
	}
	return views
}

// getRoundedOperandViews is GetOperandViews for a kernel that may compute in a wider dtype than the caller's. It rounds
// the scalar as the caller's dtype would: for integers, and for a comparison of float16 values.
func getRoundedOperandViews(p *opbuild.Program, f elemfunc.Func, inputs []int) []opbuild.View {
	views := GetOperandViews(p, inputs)
	switch k := slices.Index(inputs, ScalarOperand); {
	case k < 0:
	case f.IsComparison && p.SourceDType == ndarray.Float16:
		views[k] = p.NewConstant(ndarray.FloatScalar(GetScalar(p.Node)).Array(ndarray.Float16).Float64s()[0])
	case p.DType.IsFloat() && !p.CallerDType().IsFloat() && TruncatesScalar(p.Node):
		views[k] = p.NewConstant(math.Trunc(GetScalar(p.Node)))
	}
	return views
}

// DenseKernels computes a dense output. A sparse operand is densified first, into the output's buffer if that is
// unused.
func (e Rule) DenseKernels() graph.Kernels {
	table := opbuild.NewNumericKernels(func(p *opbuild.Program) {
		f, inputs := e(p.Node)
		dst, operands, isOutputFree := p.Output(0), getRoundedOperandViews(p, f, inputs), p.Requests[0] != graph.InPlace
		for k, i := range inputs {
			switch {
			case i == ScalarOperand || p.In[i].Storage == ndarray.Dense:
			case isOutputFree && p.In[i].Shape.Equal(dst.Shape):
				operands[k], isOutputFree = sparse.EmitDensify(p, dst, i), false
			default:
				operands[k] = sparse.GetDenseInput(p, i)
			}
		}
		p.EmitElementwise(f, dst, operands...)
	})
	table.Int64When = func(n *graph.Node) bool {
		f, _ := e(n)
		return f.Int64 != nil
	}
	return table
}

// StructurePreservingKernels computes an output with the sparsity structure of structureInput. At most one other
// operand is an array.
func (e Rule) StructurePreservingKernels(structureInput int) graph.Kernels {
	return newSparseOutputKernels(func(p *opbuild.Program) {
		f, inputs := e(p.Node)
		dtype, operands := p.DType, getRoundedOperandViews(p, f, inputs)
		p.AddStep(func(c *graph.Call) error {
			out := c.Out[0]
			out.CopyStructure(c.In[structureInput])
			data := [elemfunc.MaxArrays][]byte{out.Bytes(), out.Bytes(), out.Bytes(), out.Bytes()}
			for k, i := range inputs {
				if i == ScalarOperand || i == structureInput {
					data[k+1] = operands[k].Bytes(c)
				} else {
					sparse.GatherStored(out, c.In[i], &operands[k])
				}
			}
			if len(data[0]) > 0 {
				f.Apply(c.Machine, dtype, &data, nil)
			}
			return nil
		})
	})
}

// unionKernels computes an output that stores the union of the indices of two inputs of its own storage type.
func (e Rule) unionKernels() graph.Kernels {
	return newSparseOutputKernels(func(p *opbuild.Program) {
		f, _ := e(p.Node)
		dtype, zero, width := p.DType, p.NewConstant(0), sparse.GetItemBytes(p.Out[0])
		p.AddStep(func(c *graph.Call) error {
			out := c.Out[0]
			if err := ndarray.Copy(out, c.In[0]); err != nil {
				return err
			}
			ndarray.Accumulate(c.Machine, out, c.In[1]) // only to form the union of the indices
			sparse.GatherStored(out, c.In[0], nil)
			sparse.ForEachMatch(out, c.In[1], func(k, match int) {
				result, other := opbuild.GetItem(out.Bytes(), k, width), zero.Bytes(c)
				if match >= 0 {
					other = opbuild.GetItem(c.In[1].Bytes(), match, width)
				}
				f.Apply(c.Machine, dtype, &[elemfunc.MaxArrays][]byte{result, result, other, other}, nil)
			})
			return nil
		})
	})
}

// newIntersectionKernels computes a csr output that stores the intersection of the indices of two csr inputs.
func newIntersectionKernels(f elemfunc.Func) graph.Kernels {
	return newSparseOutputKernels(func(p *opbuild.Program) {
		dtype, width := p.DType, p.DType.Size()
		p.AddStep(func(c *graph.Call) error {
			lhs, rhs, out := c.In[0], c.In[1], c.Out[0]
			out.SetStoredCount(min(len(lhs.Indices()), len(rhs.Indices())))
			factors, indptr, count := c.Scratch(len(out.Bytes())), out.Indptr(), 0
			clear(indptr)
			sparse.ForEachStored(lhs, func(k, row, column int) {
				if match := sparse.FindStored(rhs, row, column); match >= 0 {
					copy(opbuild.GetItem(out.Bytes(), count, width), opbuild.GetItem(lhs.Bytes(), k, width))
					copy(opbuild.GetItem(factors, count, width), opbuild.GetItem(rhs.Bytes(), match, width))
					out.Indices()[count] = int64(column)
					indptr[row+1]++
					count++
				}
			})
			for row := range len(indptr) - 1 {
				indptr[row+1] += indptr[row]
			}
			if out.SetStoredCount(count); count > 0 {
				values := out.Bytes()
				f.Apply(c.Machine, dtype, &[elemfunc.MaxArrays][]byte{values, values, factors[:len(values)], values}, nil)
			}
			return nil
		})
	})
}

// newSparseOutputKernels is NewNumericKernels for a program that changes its output's indices, and so cannot run in
// place.
func newSparseOutputKernels(build func(p *opbuild.Program)) graph.Kernels {
	kernel := func(sig *graph.Signature) (*graph.Primitive, error) {
		primitive, err := opbuild.NewKernel(build)(sig)
		if err == nil {
			primitive.InPlace = false
		}
		return primitive, err
	}
	return graph.Kernels{Float32: kernel, Float64: kernel, Int64: kernel}
}

// NewUnaryOp returns the record, without a gradient, of an operator that applies e to one input, possibly in place.
func NewUnaryOp(name, doc string, e Rule) *graph.Op {
	return &graph.Op{
		Name: name, Doc: doc, Inputs: opbuild.DataInput, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst, Layouts: opbuild.AnyLayout,
		BatchSplit: opbuild.SplitAllInputs, Dense: e.DenseKernels(), Elementwise: e,
	}
}
