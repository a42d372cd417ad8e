package np

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineConstructors(module *python.Module) {
	for name, x := range map[string]starlark.Float{"zeros": 0, "empty": 0, "ones": 1} {
		module.AddFunction(name+"(shape, dtype=None)", "A new array.", func(shape base.Dims, t base.DType) (python.Value, error) {
			return ns.newConstant(shape, t.OrDefault(ndarray.Float64), x)
		}).AddFunction(name+"_like(a, dtype=None)", "A new array of a's shape.", func(a ArrayLike, t base.DType) (python.Value, error) {
			return ns.newConstant(base.Dims(a.Data.Shape()), t.OrDefault(a.Data.DType()), x)
		})
	}
	module.AddFunction("array(object, dtype=None)", "A copy of an array or of nested lists.",
		func(a ArrayLike, t base.DType) (python.Value, error) {
			copied, err := a.Convert(t.OrDefault(a.Data.DType()), ndarray.Dense)
			return unwrapScalar(ns.Wrap(copied), err)
		}).AddFunction("asarray(a, dtype=None)", "The array itself if it is one, and else a copy.",
		func(a ArrayLike, t base.DType) (python.Value, error) {
			if IsArray(a.Value) && t.OrDefault(a.Data.DType()) == a.Data.DType() {
				return unwrapScalar(a.Value, nil)
			}
			copied, err := ns.CopyFrom(a.Handle)
			return copied.castResult(err, t.OrDefault(a.Data.DType()), nil)
		}).AddFunction("full(shape, fill_value, dtype=None)", "An array of one value.",
		func(shape base.Dims, fill python.Value, t base.DType) (python.Value, error) {
			return ns.newConstant(shape, t.OrDefault(array.InferLeafDType(fill)), fill)
		}).AddFunction("eye(N, M=None, k=0, dtype=None)", "A matrix with ones on one diagonal.",
		func(rows int, width *int, diagonal int, t base.DType) (python.Value, error) {
			columns := *cmp.Or(width, &rows)
			return ns.generateFloats(base.Dims{rows, columns}, t.OrDefault(ndarray.Float64), func(i int) float64 {
				if i%columns-i/columns == diagonal {
					return 1
				}
				return 0
			})
		}).AddFunction("linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None)",
		"Evenly spaced numbers.", ns.generateLinspace).
		AddFunction("arange(start, stop=None, step=1, dtype=None)", "Evenly spaced numbers.", ns.generateRange).
		AddFunction("load(file)", "Reads a .npy or IDX file as an array, or a .npz file as a dict.", func(name string) (any, error) {
			list, err := ns.env.ReadArrays(name)
			if slices.ContainsFunc(list, func(n ndarray.NamedArray) bool { return n.Array != nil && n.Array.Storage().IsSparse() }) {
				return nil, diag.New(python.ValueError, "%s holds a sparse array", name).WithHint("read it with mx.nd.load")
			} else if len(list) == 1 && list[0].Name == "" {
				return array.WrapNamed(list, ns.Wrap)[0].Value, nil
			}
			return array.WrapNamed(list, ns.Wrap), err
		}).
		AddFunction("save(file, arr)", "Writes a .npy file.", func(name string, a ArrayLike) error {
			return ns.env.WriteArrays(strings.TrimSuffix(name, ".npy")+".npy", []ndarray.NamedArray{{Array: a.Data}})
		}).
		AddFunction("savez(file, *arrays, **named)", "Writes a .npz file.", func(name string, arrays, named ArraySet) error {
			return ns.env.WriteArrays(strings.TrimSuffix(name, ".npz")+".npz", append(arrays.ToNamed(""), named.ToNamed("")...))
		})
}

// generateFloats returns an array of element(i) for each row-major index i, or a number if size is empty.
func (ns *Namespace) generateFloats(size base.Dims, t ndarray.DType, element func(i int) float64) (python.Value, error) {
	a, err := ns.newZeros(size, t)
	if err != nil {
		return nil, err
	}
	a.Data.Generate(element)
	return unwrapScalar(a, nil)
}

// generateIntegers is generateFloats for integers, which float64 would round above 2^53.
func (ns *Namespace) generateIntegers(size base.Dims, t ndarray.DType, element func(i int) int) (python.Value, error) {
	a, err := ns.newZeros(size, ndarray.Int64)
	if err != nil {
		return nil, err
	}
	numbers := ndarray.Values[int64](a.Data)
	for i := range numbers {
		numbers[i] = int64(element(i))
	}
	return a.castResult(nil, t, nil)
}

func (ns *Namespace) newConstant(size base.Dims, t ndarray.DType, fill python.Value) (python.Value, error) {
	a, err := ns.newZeros(size, t)
	if err == nil && fill != starlark.Float(0) {
		err = a.SetItem(python.Ellipsis, fill)
	}
	return unwrapScalar(a, err)
}

func (ns *Namespace) generateLinspace(start, stop float64, count int, endpoint bool, _ base.Unsupported, t base.DType) (python.Value, error) {
	intervals, resultType := count, t.OrDefault(ndarray.Float64)
	if endpoint {
		intervals = max(1, count-1)
	}
	return ns.generateFloats(base.Dims{count}, resultType, func(i int) float64 {
		x := start + float64(i)*((stop-start)/float64(intervals))
		if i == intervals {
			x = stop
		}
		if !resultType.IsFloat() {
			return math.Floor(x)
		}
		return x
	})
}

func (ns *Namespace) generateRange(start, stop, step python.Value, t base.DType) (python.Value, error) {
	if stop == python.None {
		start, stop = starlark.MakeInt(0), start
	}
	var bounds []float64
	var integerBounds []int
	if err := ns.env.Machine.Convert(starlark.Tuple{start, stop, step}, &bounds); err != nil {
		return nil, err
	}
	isInteger := ns.env.Machine.Convert(starlark.Tuple{start, stop, step}, &integerBounds) == nil
	span := bounds[1] - bounds[0]
	if isInteger && math.Abs(span) < ndarray.MaxSize {
		span = float64(integerBounds[1] - integerBounds[0])
	}
	count := math.Ceil(span / bounds[2])
	if !(count < ndarray.MaxSize) || bounds[2] == 0 {
		return nil, diag.New(python.ValueError, "arange from %v to %v with step %v is infinite or too large", start, stop, step)
	}
	size := base.Dims{int(max(count, 0))}
	if !isInteger {
		return ns.generateFloats(size, t.OrDefault(ndarray.Float64), func(i int) float64 { return bounds[0] + float64(i)*bounds[2] })
	}
	return ns.generateIntegers(size, t.OrDefault(ndarray.Int64), func(i int) int { return integerBounds[0] + i*integerBounds[2] })
}

func (ns *Namespace) newZeros(size base.Dims, t ndarray.DType) (*Array, error) {
	shape, err := size.ToShape()
	if err != nil {
		return nil, err
	}
	data, err := ns.env.Runtime.NewArray(ndarray.DenseSpec(t, shape), ndarray.Device{})
	if err != nil {
		return nil, err
	}
	return ns.Wrap(data), nil
}
