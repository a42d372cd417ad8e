package main

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
)

type planJSON struct {
	Bytes       plan.Bytes      `json:"bytes"`
	Batch       int             `json:"largest_batch,omitempty"`
	BufferCount int             `json:"buffers"`
	FLOPs       int             `json:"flops"`
	Arguments   []arrayJSON     `json:"arguments"`
	Outputs     []arrayJSON     `json:"outputs"`
	Frozen      []string        `json:"frozen"`
	Fallbacks   []plan.Fallback `json:"fallbacks"`
	Passes      []passJSON      `json:"passes"`
}

type arrayJSON struct {
	Name    string          `json:"name"`
	Shape   []int           `json:"shape"`
	DType   ndarray.DType   `json:"dtype"`
	Storage ndarray.Storage `json:"stype"`
}

type passJSON struct {
	Name    string       `json:"name"`
	Ran     bool         `json:"ran"`
	Summary string       `json:"summary"`
	Reasons []reasonJSON `json:"reasons,omitempty"`
}

type reasonJSON struct {
	Node    string `json:"node"`
	Applied bool   `json:"acted"`
	Text    string `json:"text"`
}

func newPlanJSON(graphPlan *plan.Plan, roles map[string]graph.Role, withReasons bool) planJSON {
	result := planJSON{
		Bytes: graphPlan.Bytes, BufferCount: len(graphPlan.Buffers), FLOPs: graphPlan.FLOPs,
		Arguments: []arrayJSON{}, Fallbacks: append([]plan.Fallback{}, graphPlan.Fallbacks...),
		Frozen: append([]string{}, workload.ListFrozenNames(graphPlan, roles)...),
	}
	for _, v := range graphPlan.Variables {
		result.Arguments = append(result.Arguments, newArrayJSON(v.Name, v.Spec))
	}
	for _, output := range graphPlan.Outputs {
		result.Outputs = append(result.Outputs, newArrayJSON(output.Name, output.Spec))
	}
	for _, report := range graphPlan.Reports {
		pass := passJSON{Name: report.Pass, Ran: report.Ran, Summary: report.Summary}
		for _, reason := range report.Reasons {
			if withReasons {
				pass.Reasons = append(pass.Reasons, reasonJSON{reason.Node.Name, reason.Applied, reason.Text})
			}
		}
		result.Passes = append(result.Passes, pass)
	}
	return result
}

// newArrayJSON encodes a data-dependent rank as a null shape, and a data-dependent dimension as -1.
func newArrayJSON(name string, spec ndarray.Spec) arrayJSON {
	array := arrayJSON{Name: name, DType: spec.DType, Storage: spec.Storage}
	if spec.Shape.HasRank() {
		array.Shape = append([]int{}, spec.Shape...)
	}
	return array
}
