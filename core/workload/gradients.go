package workload

import (
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// IsDifferentiable reports whether a variable can have a gradient. An unknown dtype counts as a float, since
// inference may have stopped at an error.
func IsDifferentiable(v plan.Variable) bool {
	return !v.Auxiliary && (v.Spec.DType.IsFloat() || v.Spec.DType == ndarray.UnknownDType)
}

// RequestDefaultGradients requests the gradient of each floating-point parameter.
func RequestDefaultGradients(variables []plan.Variable, roles map[string]graph.Role) map[string]graph.Request {
	requests := map[string]graph.Request{}
	for _, v := range variables {
		if IsDifferentiable(v) && roles[v.Name] == graph.RoleParameter {
			requests[v.Name] = graph.Write
		}
	}
	return requests
}

// ListFrozenNames lists the floating-point weights and constants that get no gradient in a training plan.
func ListFrozenNames(graphPlan *plan.Plan, roles map[string]graph.Role) []string {
	var names []string
	for _, v := range graphPlan.Variables {
		if graphPlan.ComputesGradients() && IsDifferentiable(v) && !roles[v.Name].IsData() && graphPlan.Options.Grads[v.Name] == graph.Null {
			names = append(names, v.Name)
		}
	}
	return names
}

func (w *Workload) resolveGradientRequests(variables []plan.Variable) error {
	if !w.flags.Train {
		return nil
	}
	requests := RequestDefaultGradients(variables, w.Roles)
	w.binding.Grads = requests
	return forEachAssignment("grad", w.flags.Grad, strings.LastIndex, func(name, value string) error {
		request, err := ParseRequest(value)
		if err != nil {
			return err
		}
		if name != "*" && !w.isVariable[name] {
			return passes.NewUnknownVariableError(w.Graph, name)
		}
		for _, v := range variables {
			switch {
			case v.Name == name && request != graph.Null && !v.Auxiliary && !IsDifferentiable(v):
				return diag.New("bad-request", "%s has dtype %v, and only a floating-point argument has a gradient", name, v.Spec.DType)
			case v.Name == name, name == "*" && IsDifferentiable(v):
				requests[v.Name] = request
			}
		}
		return nil
	})
}

func (w *Workload) hasGradientRequests() bool {
	for _, request := range w.binding.Grads {
		if request != graph.Null {
			return true
		}
	}
	return false
}
