// Package nd implements mx.nd: NDArray, its sparse subclasses, and the imperative call of each operator.
package nd

import (
	"cmp"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace is one notebook's mx.nd.
type Namespace struct {
	env       *base.Env
	np        *np.Namespace
	operators *opcall.Frontend[array.Value]

	denseClass, csrClass, rowSparseClass *python.Class
}

// Install adds nd and random to the module mx.
func Install(mx *python.Module, env *base.Env, numpy *np.Namespace) *Namespace {
	ns := &Namespace{env: env, np: numpy}
	ns.operators = opcall.NewFrontend[array.Value](env, opcall.Config{
		InputDescription: "an NDArray", ExtraParameter: "out", Apply: ns.invokeOperator,
	})
	ns.defineArrays(mx)
	ns.defineRandom(mx)
	return ns
}

func (ns *Namespace) defineArrays(mx *python.Module) {
	ns.denseClass = ns.newNDArrayClass()
	newFillFunc := func(x float64) any {
		return func(shape base.Dims, ctx base.Device, t base.DType, storage base.StorageType) (*Array, error) {
			return ns.newFilled(shape, x, ns.env.ResolveDevice(ctx), t.OrDefault(ndarray.Float32),
				cmp.Or(ndarray.Storage(storage), ndarray.Dense))
		}
	}
	module := ns.operators.NewModule("mx.nd", "Imperative, asynchronous operators on arrays.").AddClasses(ns.denseClass).
		AddFunction("array(source_array, ctx=None, dtype=None)",
			"A copy of an array or of nested lists; float32 unless it is an NDArray.", ns.newArray).
		AddFunction("zeros(shape, ctx=None, dtype=None, stype=None)", "An array of zeros.", newFillFunc(0)).
		AddFunction("empty(shape, ctx=None, dtype=None, stype=None)", "An array of zeros.", newFillFunc(0)).
		AddFunction("ones(shape, ctx=None, dtype=None, stype=None)", "An array of ones.", newFillFunc(1)).
		AddFunction("full(shape, val, ctx=None, dtype=None)", "An array of one value.",
			func(shape base.Dims, x float64, ctx base.Device, t base.DType) (*Array, error) {
				return ns.newFilled(shape, x, ns.env.ResolveDevice(ctx), t.OrDefault(ndarray.Float32), ndarray.Dense)
			}).
		AddFunction("arange(start, stop=None, step=1, repeat=1, infer_range=None, ctx=None, dtype=None)", "Evenly spaced numbers.",
			func(start, stop, step, repeat python.Value, _ base.Unsupported, ctx, t python.Value) (python.Value, error) {
				return ns.operators.CallByName("_arange",
					base.NewRecord("", "start", start, "stop", stop, "step", step, "repeat", repeat, "ctx", ctx, "dtype", t))
			}).
		AddFunction("concatenate(arrays, axis=0)", "Joins arrays along an axis.",
			func(arrays []python.Value, axis python.Value) (python.Value, error) {
				return ns.operators.CallByName("concat", base.NewRecord("", "dim", axis), arrays...)
			}).
		AddFunction("waitall()", "Waits for all pending operators, and raises the first error.", ns.env.Runtime.WaitAll).
		AddFunction("load(fname, decimal=None, first_index=None)",
			"Reads a file of arrays, CSV, LibSVM or an image: a dict if its arrays have names, and else a list.", ns.loadArrays).
		AddFunction("save(fname, data)", "Writes an array, a list or a dict: as .npy or .npz by the name, and else as .params.", ns.saveArrays)
	sparse := module.Get("sparse").(*python.Module)
	ns.defineSparse(sparse)
	ns.np.DefineArithmetic(module, sparse)
	mx.Set("nd ndarray", module.Set("eye", module.Get("_eye")))
}

func (ns *Namespace) newFilled(size base.Dims, x float64, device ndarray.Device, t ndarray.DType, storage ndarray.Storage) (*Array, error) {
	shape, err := size.ToShape()
	if err != nil {
		return nil, err
	} else if x != 0 && storage.IsSparse() {
		return nil, diag.New(python.ValueError, "the fill value of a sparse array must be 0, got %v",
			x).WithHint("convert a dense one with tostype")
	}
	data, err := ns.env.Runtime.NewArray(ndarray.Spec{Shape: shape, DType: t, Storage: storage}, device)
	if err != nil {
		return nil, err
	} else if x != 0 {
		data.Fill(x)
	}
	return ns.Wrap(data), nil
}

func (ns *Namespace) newArray(source np.ArrayLike, ctx base.Device, t base.DType) (array.Value, error) {
	copied, err := source.Value.CopyAs(resolveDType(source, t), ns.env.ResolveDevice(ctx))
	if err != nil {
		return nil, err
	}
	result := ns.Wrap(copied.AsHandle().Data)
	if len(result.Data.Shape()) == 0 {
		return result.Reshape(base.Dims{1}, false)
	}
	return result, nil
}

// resolveDType returns the dtype of an NDArray copied from source: t if it is set, else float32 for NumPy data.
func resolveDType(source np.ArrayLike, t base.DType) ndarray.DType {
	if np.IsArray(source.Value) {
		return t.OrDefault(ndarray.Float32)
	}
	return t.OrDefault(source.Data.DType())
}
