package executor

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// ReshapeOptions says how an executor's shapes change.
type ReshapeOptions struct {
	Shapes map[string]ndarray.Shape
	// PartialShaping allows variables that are not in Shapes to change shape too.
	PartialShaping bool
	// AllowUpSizing allows an array to grow, in which case it is replaced by a new array of zeros.
	AllowUpSizing bool
}

// Reshape returns an executor of the same graph for other shapes. An array whose shape is unchanged is shared, and one
// that does not grow is a view of the old array. The arena is shared as by Binding.Share.
func (e *Executor) Reshape(change ReshapeOptions) (*Executor, error) {
	options := e.plan.Options
	options.Shapes = change.Shapes
	inferred, err := e.inferWithOldShapes(options)
	if err != nil {
		return nil, err
	}
	options.Shapes = map[string]ndarray.Shape{}
	binding := Binding{
		Options: options, Arrays: map[string]*ndarray.Array{}, GradArrays: map[string]*ndarray.Array{}, Share: e,
	}
	for _, v := range inferred.Variables {
		old := e.arrays[v.Name]
		if e.placeholderLabels[v.Name] {
			options.Shapes[v.Name] = v.Spec.Shape
			continue
		}
		if err := change.checkChange(v.Name, old.Shape(), v.Spec.Shape); err != nil {
			return nil, err
		}
		if binding.Arrays[v.Name], err = e.resizeArray(old, v.Spec.Shape); err != nil {
			return nil, err
		}
		if grad := e.grads[v.Name]; grad != nil {
			if binding.GradArrays[v.Name], err = e.resizeArray(grad, v.Spec.Shape); err != nil {
				return nil, err
			}
		}
	}
	reshaped, err := e.runtime.Bind(e.plan.Source, binding)
	if err == nil {
		reshaped.monitor = e.monitor
	}
	return reshaped, err
}

// inferWithOldShapes infers from the new shapes, and then gives each undetermined variable its previous shape.
func (e *Executor) inferWithOldShapes(options plan.Options) (*plan.Plan, error) {
	inferred, err := passes.Infer(e.plan.Source, options)
	if err != nil {
		return nil, err
	}
	options.Shapes = cloneMap(options.Shapes)
	for _, v := range inferred.Variables {
		if !v.Spec.Shape.Known() {
			options.Shapes[v.Name] = e.arrays[v.Name].Shape()
		}
	}
	return passes.Infer(e.plan.Source, options)
}

func (change ReshapeOptions) checkChange(name string, from, to ndarray.Shape) error {
	_, named := change.Shapes[name]
	switch {
	case from.Equal(to):
		return nil
	case !named && !change.PartialShaping:
		return diag.New("shape-mismatch", "the shape of %s, which was not named, would change from %v to %v", name, from, to).
			WithHint("name its new shape too, or set partial_shaping")
	case to.Size() > from.Size() && !change.AllowUpSizing:
		return diag.New("shape-mismatch", "%s would grow from %v to %v, and so need a new array", name, from, to).
			WithHint("set allow_up_sizing, or bind the largest shape first")
	}
	return nil
}

func (e *Executor) resizeArray(old *ndarray.Array, shape ndarray.Shape) (*ndarray.Array, error) {
	spec := old.Spec()
	switch spec.Shape = shape; {
	case shape.Equal(old.Shape()):
		return old, nil
	case shape.Size() <= old.Size() && spec.Storage == ndarray.Dense:
		return old.View(spec, 0), nil
	}
	return e.runtime.NewArray(spec, old.Device())
}
