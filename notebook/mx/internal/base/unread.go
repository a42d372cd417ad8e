package base

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python"
)

// A binding reads each of its parameters, unless the parameter has one of the types in this file.
// TestBindingsReadEveryParameter enforces that.

// Ignored is a parameter that cannot affect any result, such as a logger. Its argument is type-checked against T and
// discarded.
type Ignored[T any] struct{}

// Unpack implements python.Unpacker.
func (*Ignored[T]) Unpack(m *python.Machine, v python.Value) error { return m.Convert(v, new(T)) }

// Unsupported is an MXNet or NumPy parameter that is not implemented. It preserves the positions of later parameters, and
// rejects any argument except None and False.
type Unsupported struct{}

// Unpack implements python.Unpacker.
func (*Unsupported) Unpack(_ *python.Machine, v python.Value) error {
	if v == python.None || v == starlark.False {
		return nil
	}
	return diag.New(python.TypeError, "argument is not supported").WithHint("omit the argument")
}
