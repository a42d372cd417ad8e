package workload

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/export"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// DynamicAxes holds, for each input and axis, the name of a dynamic ONNX dimension, or "" for a static one.
type DynamicAxes = map[string][]string

// ONNXOptions configures ExportONNX.
type ONNXOptions struct {
	// DynamicAxes lists the axes that must be dynamic for the export to succeed.
	DynamicAxes DynamicAxes
	// MaximizeDynamicAxes makes every input axis dynamic whose size the model does not depend on.
	MaximizeDynamicAxes bool
	// DeclareValues writes the shapes and dtypes of intermediate values too.
	DeclareValues bool
}

// ExportONNX returns a function that writes g as an ONNX file. options must determine the shapes and dtypes of all
// variables. The variables that are neither weights nor labels become the inputs.
func ExportONNX(g *graph.Graph, options plan.Options, weights map[string]*ndarray.Array, onnxOptions ONNXOptions,
) (func(io.Writer) error, error) {
	options.Contents = weights
	graphPlan, err := passes.Infer(g, options)
	if err != nil {
		return nil, err
	}
	m := &inferenceModel{Plan: graphPlan, weights: weights}
	for _, v := range graphPlan.Variables {
		if weights[v.Name] == nil && !v.Label {
			m.inputNames = append(m.inputNames, v.Name)
		}
	}
	model := export.Model{
		Graph: m.Graph, OutputNames: g.OutputNames(), Weights: weights, Machine: options.Machine, DeclareValues: onnxOptions.DeclareValues,
	}
	axes := onnxOptions.DynamicAxes
	if onnxOptions.MaximizeDynamicAxes {
		axes = m.findDynamicAxes(g, model)
	}
	write, err := m.prepareONNX(g, model, axes)
	if errors.Is(err, export.ErrUnknownSize) {
		return nil, diag.New("cannot-save", "not all requested axes can be dynamic: %v", err).WithHint("give fixed sizes for more axes")
	}
	return write, err
}

// ToONNX returns a function that writes the inference model as an ONNX file. The batch axis is dynamic if possible.
func (w *Workload) ToONNX(fillWeights bool) (func(io.Writer) error, error) {
	m, err := w.buildInferenceModel(fillWeights)
	if err != nil {
		return nil, err
	}
	model := export.Model{Graph: m.Graph, OutputNames: w.Graph.OutputNames(), Weights: m.weights, Machine: w.runtime.Machine()}
	if write, err := m.prepareONNX(w.Graph, model, m.findBatchAxes()); !errors.Is(err, export.ErrUnknownSize) {
		return write, err
	}
	w.Notes = append(w.Notes, "the saved model accepts only the given batch size")
	return m.prepareONNX(w.Graph, model, nil)
}

// prepareONNX sets model's specs and translates it. It returns export.ErrUnknownSize if one of axes cannot be dynamic.
func (m *inferenceModel) prepareONNX(source *graph.Graph, model export.Model, axes DynamicAxes) (func(io.Writer) error, error) {
	if model.Specs, model.AxisNames = m.Specs, axes; len(axes) > 0 {
		if IsForeign(source) {
			return nil, fmt.Errorf("an imported model is lowered for fixed shapes: %w", export.ErrUnknownSize)
		}
		if model.Specs = m.inferDynamicSpecs(axes); model.Specs == nil {
			return nil, fmt.Errorf("shape inference fails for other sizes: %w", export.ErrUnknownSize)
		}
	}
	return export.Prepare(model)
}

func (m *inferenceModel) listInputs() []plan.Variable {
	return slices.DeleteFunc(slices.Clone(m.Variables), func(v plan.Variable) bool { return !slices.Contains(m.inputNames, v.Name) })
}

// addDynamicAxis returns a copy of axes in which axis has the given name for each input with that size on it.
func addDynamicAxis(axes DynamicAxes, inputs []plan.Variable, axis, size int, name string) DynamicAxes {
	extended := DynamicAxes{}
	maps.Copy(extended, axes)
	for _, v := range inputs {
		if shape := v.Spec.Shape; axis < len(shape) && shape[axis] == size {
			extended[v.Name] = make([]string, len(shape))
			copy(extended[v.Name], axes[v.Name])
			extended[v.Name][axis] = name
		}
	}
	return extended
}

func (m *inferenceModel) findBatchAxes() DynamicAxes {
	inputs := m.listInputs()
	for _, v := range inputs {
		if len(v.Spec.Shape) > 0 {
			return addDynamicAxis(nil, inputs, 0, v.Spec.Shape[0], "batch")
		}
	}
	return nil
}

// findDynamicAxes tries each axis of each input: alone, and then together with the other inputs that have its size.
func (m *inferenceModel) findDynamicAxes(source *graph.Graph, model export.Model) (axes DynamicAxes) {
	inputs := m.listInputs()
	for i, v := range inputs {
		for axis, size := range v.Spec.Shape {
			for _, group := range [][]plan.Variable{inputs[i : i+1], inputs[i:]} {
				if axes[v.Name] != nil && axes[v.Name][axis] != "" {
					break
				}
				extended := addDynamicAxis(axes, group, axis, size, NameDynamicAxis(v.Name, axis))
				if _, err := m.prepareONNX(source, model, extended); err == nil {
					axes = extended
				}
			}
		}
	}
	return axes
}

// NameDynamicAxis returns the default name of a dynamic axis.
func NameDynamicAxis(input string, axis int) string { return fmt.Sprint(input, "_dim", axis) }

// inferDynamicSpecs returns specs in which every dimension that depends on axes is unknown. It returns nil if resizing
// those axes fails shape inference or changes a rank.
func (m *inferenceModel) inferDynamicSpecs(axes DynamicAxes) graph.Specs {
	specs := graph.Specs{}
	for _, n := range m.Graph.Nodes {
		specs[n.ID] = slices.Clone(m.Specs.Outputs(n))
	}
	for _, increment := range []int{1, 96} {
		resized := graph.Specs{}
		for _, n := range m.Graph.Variables() {
			if m.weights[n.Name] == nil && !slices.Contains(m.inputNames, n.Name) {
				continue
			}
			shape := m.Specs.Of(n.Out(0)).Shape
			for axis, name := range axes[n.Name] {
				if name != "" {
					shape = shape.With(axis, shape[axis]+increment)
				}
			}
			resized.Of(n.Out(0)).Shape = shape
		}
		if resized.InferShapes(m.Graph.Nodes) != nil {
			return nil
		}
		for _, n := range m.Graph.Nodes {
			for i, spec := range resized.Outputs(n) {
				known := &specs[n.ID][i].Shape
				if spec.Shape.HasRank() && len(spec.Shape) != len(*known) {
					return nil
				}
				for axis, size := range *known {
					if !spec.Shape.HasRank() || spec.Shape[axis] != size {
						*known = known.With(axis, ndarray.Unknown)
					}
				}
			}
		}
	}
	return specs
}
