package workload

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// inferenceModel is a model lowered to glassnet's operators for export, with its weights.
type inferenceModel struct {
	*plan.Plan
	weights    map[string]*ndarray.Array
	inputNames []string
}

func (w *Workload) buildInferenceModel(fillWeights bool) (*inferenceModel, error) {
	if err := w.readDefaultParams(); err != nil {
		return nil, err
	}
	variables, err := w.resolveVariables()
	if err != nil {
		return nil, err
	}
	for _, v := range variables {
		if w.Roles[v.Name] == graph.RoleInput && v.Spec.Shape.Known() { // export needs only an input's shape
			w.isFlagInput[v.Name] = true
		}
	}
	job, err := w.Bind(fillWeights)
	if err != nil {
		return nil, err
	}
	m, options := &inferenceModel{weights: map[string]*ndarray.Array{}}, w.binding.PlanOptions()
	options.Contents = m.weights // constant folding must not read the inputs
	for _, v := range job.Plan().Variables {
		if !w.isInput(v) {
			m.weights[v.Name] = job.Array(v.Name)
		} else if !v.Label {
			m.inputNames = append(m.inputNames, v.Name)
		}
	}
	m.Plan, err = passes.Infer(w.Graph, options)
	return m, err
}
