package np

import (
	"math"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineMathFunctions(module *python.Module) {
	for names, dtypeRule := range map[string]func(ndarray.DType) ndarray.DType{
		"exp expm1 log log2 log10 log1p sqrt sin cos tan arcsin arccos arctan sinh cosh tanh floor ceil": toFloatDType,
		"abs square negative": keepDType, "logical_not": newFixedDTypeRule(ndarray.Bool),
	} {
		for name := range strings.FieldsSeq(names) {
			module.AddFunction(name+"(x)", "Applies "+name+" to each element.", func(x ArrayLike) (python.Value, error) {
				return unwrapScalar(ns.invokeSync(name, nil, dtypeRule(x.Data.DType()), x.Handle))
			})
		}
	}
	for name, r := range reductions {
		const doc = "Reduces along axes; all by default."
		if name == "sum" || name == "prod" || name == "mean" {
			ns.defineFuncAndMethod(module, name, ", axis=None, dtype=None, out=None, keepdims=False", doc,
				func(a ArrayLike, axes base.Dims, t base.DType, _ base.Unsupported, keepDims bool) (python.Value, error) {
					return ns.reduceAs(r, a.Handle, axes, t, keepDims)
				})
		} else {
			ns.defineFuncAndMethod(module, name, ", axis=None, out=None, keepdims=False", doc,
				func(a ArrayLike, axes base.Dims, _ base.Unsupported, keepDims bool) (python.Value, error) {
					return ns.reduce(r, a.Handle, axes, keepDims)
				})
		}
	}
	ns.defineFuncAndMethod(module, "var", ", axis=None, dtype=None, out=None, ddof=0, keepdims=False", "The variance.", ns.newVarianceFunc(1))
	ns.defineFuncAndMethod(module, "std", ", axis=None, dtype=None, out=None, ddof=0, keepdims=False",
		"The standard deviation.", ns.newVarianceFunc(0.5))
	ns.defineFuncAndMethod(module, "dot", ", b", "The product of vectors or matrices.", func(x, y ArrayLike) (python.Value, error) {
		return ns.computeDot(x.Handle, y.Handle)
	})
	ns.defineFuncAndMethod(module, "clip", ", a_min, a_max", "Clamps each element to [a_min, a_max].",
		func(a ArrayLike, minimum, maximum python.Value) (python.Value, error) {
			data, err := a.ToDense(a.Data.DType())
			var x python.Value = ns.Wrap(data)
			for i, bound := range []python.Value{minimum, maximum} {
				if bound != python.None && err == nil {
					x, err = python.ApplyBinary([]string{"maximum", "minimum"}[i], x, bound)
				}
			}
			return x, err
		})
	ns.defineFuncAndMethod(module, "round", ", decimals=0", "Rounds each element; ties round to even.",
		func(a ArrayLike, decimals int) (python.Value, error) {
			if !a.Data.DType().IsFloat() && decimals >= 0 {
				return unwrapScalar(ns.CopyFrom(a.Handle))
			}
			return ns.mapElements(a, a.Data.DType(), func(x float64) float64 { return math.RoundToEven(x*math.Pow10(decimals)) / math.Pow10(decimals) })
		})
	ns.defineFuncAndMethod(module, "argsort", ", axis=-1", "The indices that would sort the array.",
		func(a ArrayLike, axis int) (python.Value, error) {
			return unwrapScalar(ns.invokeSync("argsort", graph.Attrs{"axis": strconv.Itoa(axis), "dtype": "int64"},
				widenTo64Bits(a.Data.DType()), a.Handle))
		})
	module.Set("matmul", module.Get("dot")).Set("absolute", module.Get("abs")).
		AddFunction("sort(a, axis=-1)", "A sorted copy.", func(a ArrayLike, axis int) (python.Value, error) {
			return unwrapScalar(ns.invokeSync("sort", graph.Attrs{"axis": strconv.Itoa(axis)}, a.Data.DType(), a.Handle))
		}).
		AddFunction("isnan(x)", "Whether each element is NaN.",
			func(x ArrayLike) (python.Value, error) {
				return ns.applyBinary("!=", x.Handle, x.Handle, x.Data.DType())
			}).
		AddFunction("count_nonzero(a)", "The number of nonzero elements.", func(a ArrayLike) (python.Value, error) {
			mask, err := a.ToDense(ndarray.Bool)
			if err != nil {
				return nil, err
			}
			return ns.reduce(reductions["sum"], array.NewHandle(ns.env, mask), nil, false)
		}).
		AddFunction("where(condition, x=None, y=None)", "x where the condition holds, and y elsewhere. Without x and y, the indices where it holds.",
			func(condition, x, y ArrayLike) (python.Value, error) {
				if x.Handle != nil && y.Handle != nil {
					return ns.selectWhere(condition, x, y)
				} else if x.Handle != y.Handle {
					return nil, diag.New(python.ValueError, "where takes both x and y, or neither")
				}
				nonzero, _ := module.Attr("nonzero")
				return ns.env.Machine.Call(nonzero, condition.Value)
			}).
		Set("linalg", python.NewModule("np.linalg", "Norms."))
}

func (ns *Namespace) mapElements(a ArrayLike, t ndarray.DType, f func(float64) float64) (python.Value, error) {
	data, err := a.ToDense(ndarray.Float64)
	if err != nil {
		return nil, err
	}
	return ns.generateFloats(base.Dims(data.Shape()), t, func(i int) float64 { return f(ndarray.Values[float64](data)[i]) })
}

// selectWhere implements np.where. The result has the dtype of x + y.
func (ns *Namespace) selectWhere(condition, x, y ArrayLike) (python.Value, error) {
	t := array.PromoteDTypes(x.Data.DType(), y.Data.DType())
	if len(x.Data.Shape()) > 0 && len(y.Data.Shape()) == 0 {
		t = resolveResultDType(x.Data.DType(), base.ElementAt(y.Data, 0), y.Data.DType())
	} else if len(y.Data.Shape()) > 0 && len(x.Data.Shape()) == 0 {
		t = resolveResultDType(y.Data.DType(), base.ElementAt(x.Data, 0), x.Data.DType())
	}
	mask, err := condition.ToDense(ndarray.Bool)
	if err != nil {
		return nil, err
	}
	operands, err := ns.broadcastAll(t, array.NewHandle(ns.env, mask), x.Handle, y.Handle)
	if err != nil {
		return nil, err
	}
	handles := sliceutil.Map(operands, func(data *ndarray.Array) *array.Handle { return array.NewHandle(ns.env, data) })
	return unwrapScalar(ns.invokeSync("where", nil, t, handles...))
}
