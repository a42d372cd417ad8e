package base

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/python"
)

// Dims is a parameter that accepts a tuple of ints, or one int.
type Dims []int

// Unpack implements python.Unpacker.
func (d *Dims) Unpack(m *python.Machine, v python.Value) error {
	if python.IsNumber(v) {
		v = starlark.Tuple{v}
	}
	return m.Convert(v, (*[]int)(d))
}

// ToShape rejects a negative size, which ndarray.Shape would interpret as unknown.
func (d Dims) ToShape() (ndarray.Shape, error) {
	shape := append(ndarray.Shape{}, d...)
	if slices.ContainsFunc(d, func(size int) bool { return size < 0 }) {
		return nil, diag.New(python.ValueError, "shape %v has a negative size", python.NewTuple(d...))
	}
	return shape, shape.CheckLimits()
}

// OneOrMany is a parameter that accepts a sequence, a single item, or None.
type OneOrMany[T any] []T

// Unpack implements python.Unpacker.
func (s *OneOrMany[T]) Unpack(m *python.Machine, v python.Value) error {
	if _, isSequence := python.AsSequence(v); v == python.None {
		return nil
	} else if !isSequence {
		v = starlark.Tuple{v}
	}
	return m.Convert(v, (*[]T)(s))
}

// StorageType is a parameter that accepts the name of a storage type.
type StorageType ndarray.Storage

// Unpack implements python.Unpacker.
func (s *StorageType) Unpack(m *python.Machine, v python.Value) error {
	var name string
	if err := m.Convert(v, &name); err != nil {
		return err
	}
	storage, err := ndarray.ParseStorage(name)
	*s = StorageType(storage)
	return err
}

// GradRequest is a parameter that accepts "write", "add" or "null".
type GradRequest graph.Request

// Unpack implements python.Unpacker.
func (r *GradRequest) Unpack(_ *python.Machine, v python.Value) error {
	for _, known := range []graph.Request{graph.Null, graph.Write, graph.Add} {
		if name, _ := starlark.AsString(v); name == known.String() {
			*r = GradRequest(known)
			return nil
		}
	}
	text, _ := python.Repr(v)
	return diag.New(python.ValueError, `grad_req must be "write", "add" or "null", got %.50s`, text)
}

// TakeKeywords removes the keywords named in targets, and converts each value other than None into its target pointer.
func (env *Env) TakeKeywords(keywords *python.Keywords, targets map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		if argument := keywords.Pop(name); argument != nil {
			if err := env.Machine.Convert(argument, targets[name]); err != nil {
				return python.PrefixError(name, err)
			}
		}
	}
	return nil
}
