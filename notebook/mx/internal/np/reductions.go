package np

import (
	"slices"
	"strconv"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// computeReducedShape returns shape after a reduction over axes. Nil selects all axes.
func computeReducedShape(shape ndarray.Shape, axes base.Dims, keepDims bool) ndarray.Shape {
	remaining := ndarray.Shape{}
	for i, size := range shape {
		if axes != nil && !slices.Contains(axes, i) && !slices.Contains(axes, i-len(shape)) {
			remaining = append(remaining, size)
		} else if keepDims {
			remaining = append(remaining, 1)
		}
	}
	return remaining
}

// reduction describes a NumPy reduction: its operator, and the dtypes of the computation and the result for an input dtype.
type reduction struct {
	op                        string
	computeDType, resultDType func(ndarray.DType) ndarray.DType
}

func (ns *Namespace) reduce(r reduction, a *array.Handle, axes base.Dims, keepDims bool) (python.Value, error) {
	attrs, t := graph.Attrs{}, a.Data.DType()
	if len(axes) == 1 {
		attrs["axis"] = strconv.Itoa(axes[0])
	} else if axes != nil {
		attrs["axis"] = python.NewTuple(axes...).String()
	}
	shape, op := computeReducedShape(a.Data.Shape(), axes, keepDims), r.op
	if lacksIdentity := op != "sum" && op != "prod" && op != "mean"; lacksIdentity && a.Data.Size() == 0 && shape.Size() > 0 {
		if r.resultDType(ndarray.Float64) == ndarray.Bool {
			return ns.newConstant(base.Dims(shape), ndarray.Bool, starlark.Bool(op == "min"))
		}
		return nil, diag.New(python.ValueError, "an empty array has no %s", op)
	}
	if op == "argmin" && t.IsFloat() { // the argmin operator skips NaN, but argmax and NumPy return its index
		negated, err := ns.invokeSync("negative", nil, r.computeDType(t), a)
		if err != nil {
			return nil, err
		}
		op, a = "argmax", negated.Handle
	}
	result, err := ns.invokeSync(op, attrs, r.computeDType(t), a)
	return result.castResult(err, r.resultDType(t), shape)
}

// reduceAs is reduce with a dtype argument: if t is set, a is converted to t first, and t is the result's dtype.
func (ns *Namespace) reduceAs(r reduction, a *array.Handle, axes base.Dims, t base.DType, keepDims bool) (python.Value, error) {
	if t.DType != ndarray.UnknownDType {
		data, err := a.ToDense(t.DType)
		if err != nil {
			return nil, err
		}
		a, r.resultDType = array.NewHandle(ns.env, data), keepDType
	}
	return ns.reduce(r, a, axes, keepDims)
}

var reductions = map[string]reduction{
	"sum":    {"sum", widenInteger, widenInteger},
	"prod":   {"prod", widenInteger, widenInteger},
	"mean":   {"mean", toFloatDType, toFloatDType},
	"max":    {"max", widenInteger, keepDType},
	"min":    {"min", widenInteger, keepDType},
	"argmax": {"argmax", widenTo64Bits, newFixedDTypeRule(ndarray.Int64)},
	"argmin": {"argmin", widenTo64Bits, newFixedDTypeRule(ndarray.Int64)},
	"all":    {"min", newFixedDTypeRule(ndarray.Bool), newFixedDTypeRule(ndarray.Bool)},
	"any":    {"max", newFixedDTypeRule(ndarray.Bool), newFixedDTypeRule(ndarray.Bool)},
}

// newVarianceFunc returns a function that computes the variance raised to a power.
func (ns *Namespace) newVarianceFunc(power float64) any {
	return func(a ArrayLike, axes base.Dims, t base.DType, _ base.Unsupported, ddof float64, keepDims bool) (python.Value, error) {
		if t.DType != ndarray.UnknownDType && !t.IsFloat() {
			return nil, diag.New(python.TypeError, "the dtype of a variance must be a float type, got %s", t.Name())
		}
		count := float64(a.Data.Size()) / float64(max(1, computeReducedShape(a.Data.Shape(), axes, false).Size()))
		x, err := ns.reduceAs(reductions["mean"], a.Handle, axes, t, true)
		if err == nil {
			x, err = python.ApplyBinary("-", ns.Wrap(a.Data), x)
		}
		if err == nil {
			x, err = python.ApplyBinary("*", x, x)
		}
		if err == nil {
			err = a.Unpack(ns.env.Machine, x)
		}
		if err == nil {
			x, err = ns.reduceAs(reductions["mean"], a.Handle, axes, t, keepDims)
		}
		if err == nil && ddof != 0 {
			x, err = python.ApplyBinary("*", x, starlark.Float(count/max(0, count-ddof)))
		}
		if err != nil {
			return nil, err
		}
		return python.ApplyBinary("**", x, starlark.Float(power))
	}
}
