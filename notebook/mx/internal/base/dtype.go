package base

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/python"
)

// DType is a scalar type such as np.float32 or, if IsInstance is set, a numpy.dtype instance. As a parameter it also
// accepts a type name, or the Python classes bool, int and float.
type DType struct {
	python.Object
	ndarray.DType
	IsInstance bool
}

var dtypeClass = python.NewClass("dtype", "An element type.").
	AddProperty("name", "The type's name.", func(t DType) string { return t.DType.String() }).
	AddProperty("__name__", "The type's name.", func(t DType) string { return t.DType.String() }).
	AddProperty("itemsize", "The size of one element in bytes.", DType.Size)

// NewDType returns the scalar type for t.
func NewDType(t ndarray.DType) DType {
	return DType{Object: python.Object{Class: dtypeClass}, DType: t}
}

// Unpack implements python.Unpacker.
func (t *DType) Unpack(_ *python.Machine, v python.Value) (err error) {
	name, ok := starlark.AsString(v)
	if class, isClass := v.(*python.Class); isClass {
		name, ok = class.Name(), true
	}
	if !ok {
		return python.NewTypeMismatch(`a dtype such as np.float32 or "int32"`, v)
	}
	if name == "float" || name == "int" {
		name += "64"
	}
	t.DType, err = ndarray.ParseDType(name)
	return err
}

// OrDefault returns t's element type, or fallback if the argument was absent.
func (t DType) OrDefault(fallback ndarray.DType) ndarray.DType {
	if t.DType == ndarray.UnknownDType {
		return fallback
	}
	return t.DType
}

func (t DType) String() string {
	if t.IsInstance {
		return "dtype('" + t.Name() + "')"
	}
	return "<class 'numpy." + t.Name() + "'>"
}

// Str implements str().
func (t DType) Str() (string, error) {
	if t.IsInstance {
		return t.Name(), nil
	}
	return t.String(), nil
}

// ApplyOperator implements == and != against any value that Unpack accepts.
func (t DType) ApplyOperator(op string, other python.Value, _ bool) (python.Value, error) {
	right, ok := other.(DType)
	if ok = ok || other != nil && right.Unpack(nil, other) == nil; !ok || op != "==" && op != "!=" {
		return nil, nil
	}
	return starlark.Bool((t.DType == right.DType) == (op == "==")), nil
}

// Name returns the type name, such as "float32".
func (t DType) Name() string { return t.DType.String() }

// CallInternal rounds a number to the type, as np.float32(0.1) does.
func (t DType) CallInternal(_ *starlark.Thread, args starlark.Tuple, keywords []starlark.Tuple) (python.Value, error) {
	if len(args) != 1 || len(keywords) > 0 || !python.IsNumber(args[0]) {
		return nil, diag.New(python.TypeError, "%s takes one number", t.Name()).WithHint("convert an array with astype")
	}
	rounded, err := ndarray.Convert(NewScalarArray(args[0]), t.DType, ndarray.Dense)
	if err != nil {
		return nil, err
	}
	return ElementAt(rounded, 0), nil
}
