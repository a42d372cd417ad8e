package graph

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// inferenceContext holds one property, shape or dtype, of a node's operands for an inference rule.
type inferenceContext[T any] struct {
	Node *Node
	// In and Out are read-only. SetIn and SetOut refine them.
	In, Out []T

	property *property[T]
	conflict *diag.Error
}

// Shapes is the context of a shape rule. Any shape may be partly or wholly unknown.
type Shapes = inferenceContext[ndarray.Shape]

// Types is the context of a dtype rule.
type Types = inferenceContext[ndarray.DType]

// property describes a field of Spec that inference computes.
type property[T any] struct {
	name  string
	field func(spec *ndarray.Spec) *T
	rule  func(op *Op) func(*inferenceContext[T]) error
	merge func(a, b T) (T, bool)
	equal func(a, b T) bool
	check func(value T) error
}

var shapeProperty = &property[ndarray.Shape]{
	name:  "shape",
	field: func(spec *ndarray.Spec) *ndarray.Shape { return &spec.Shape },
	rule:  func(op *Op) func(*Shapes) error { return op.Shape },
	merge: ndarray.Shape.Merge,
	equal: ndarray.Shape.Equal,
	check: ndarray.Shape.CheckLimits,
}

var typeProperty = &property[ndarray.DType]{
	name:  "dtype",
	field: func(spec *ndarray.Spec) *ndarray.DType { return &spec.DType },
	rule: func(op *Op) func(*Types) error {
		if op.Type == nil && !op.unknown && op.Lower == nil {
			return SameType
		}
		return op.Type
	},
	merge: func(a, b ndarray.DType) (ndarray.DType, bool) {
		if a == ndarray.UnknownDType {
			return b, true
		}
		return a, a == b || b == ndarray.UnknownDType
	},
	equal: func(a, b ndarray.DType) bool { return a == b },
	check: func(ndarray.DType) error { return nil },
}

// SetIn constrains input i to value. A conflict with the known value becomes the node's error.
func (f *inferenceContext[T]) SetIn(i int, value T) {
	if !f.set(&f.In[i], value) {
		f.recordConflict(fmt.Sprintf("input %s (%s)", f.Node.InputNames()[i], f.Node.Inputs[i].Name()), f.In[i], value, i)
	}
}

// SetOut constrains output i to value.
func (f *inferenceContext[T]) SetOut(i int, value T) {
	if !f.set(&f.Out[i], value) {
		f.recordConflict(fmt.Sprintf("output %s", f.Node.Out(i).Name()), f.Out[i], value, -1)
	}
}

func (f *inferenceContext[T]) set(known *T, value T) bool {
	merged, ok := f.property.merge(*known, value)
	if err := f.property.check(merged); err != nil && f.conflict == nil {
		f.conflict = diag.From("", err)
	} else if ok && f.conflict == nil {
		*known = merged
	}
	return ok || f.conflict != nil
}

func (f *inferenceContext[T]) recordConflict(operand string, provided, inferred T, input int) {
	f.conflict = diag.New(f.property.name+"-mismatch", "%s was provided with %s %v, but %v was inferred",
		operand, f.property.name, provided, inferred)
	const maxNotes = 4
	for i, name := range f.Node.InputNames() {
		if text := fmt.Sprint(f.In[i]); i != input && text != "?" && text != "unknown" && len(f.conflict.Notes) < maxNotes {
			f.conflict = f.conflict.WithNote("input %s (%s) has %s %s", name, f.Node.Inputs[i].Name(), f.property.name, text)
		}
	}
}

// Same constrains the given inputs and outputs to be equal.
func (f *inferenceContext[T]) Same(inputs, outputs []int) {
	var all T
	first := true
	gather := func(known []T, indices []int) {
		for _, i := range indices {
			if first {
				all, first = known[i], false
			}
			all, _ = f.property.merge(all, known[i])
		}
	}
	gather(f.In, inputs)
	gather(f.Out, outputs)
	for _, i := range inputs {
		f.SetIn(i, all)
	}
	for _, i := range outputs {
		f.SetOut(i, all)
	}
}

// SameShape is the shape rule of an operator whose operands all have one shape.
func SameShape(s *Shapes) error {
	s.Same(sliceutil.Iota(len(s.In)), sliceutil.Iota(len(s.Out)))
	return nil
}

// SameType constrains all operands except indices and labels to one dtype. Indices and labels that remain unknown
// default to float32, like any variable.
func SameType(t *Types) error {
	op := t.Node.Op
	t.Same(slices.DeleteFunc(sliceutil.Iota(len(t.In)), func(i int) bool {
		return slices.Contains(op.indices(t.Node), i) || slices.Contains(op.Labels, i)
	}), sliceutil.Iota(len(t.Out)))
	return nil
}

// FromInputs returns a shape rule that sets the shape of output 0 once all input shapes are known.
func FromInputs(output func(n *Node, in []ndarray.Shape) (ndarray.Shape, error)) func(*Shapes) error {
	return func(s *Shapes) error {
		if slices.ContainsFunc(s.In, func(shape ndarray.Shape) bool { return !shape.Known() }) {
			return nil
		}
		shape, err := output(s.Node, s.In)
		if err == nil {
			s.SetOut(0, shape)
		}
		return err
	}
}
