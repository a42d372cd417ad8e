package notebook

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/output"
)

// CollectWeights returns the weights of p under their checkpoint names. They come from p.Executor or, if that is nil,
// from the notebook's variables. It must not be called while a cell runs.
func (in *Interpreter) CollectWeights(p output.PlanEvent) ([]ndarray.NamedArray, error) {
	g := p.Plan.Source
	arrays := in.library.CollectWeights(g, p.Executor)
	if workload.IsForeign(g) {
		translated, list, err := workload.LowerToMXNet(g, p.Plan.Options, arrays)
		if err != nil {
			return nil, err
		}
		for _, named := range list {
			arrays[named.Name] = named.Array
		}
		g = translated
	}
	inputs, states := slices.Concat(g.Inputs(graph.RoleHints{}), g.Labels()), g.AuxiliaryStates()
	var weights []ndarray.NamedArray
	for _, n := range g.Variables() {
		prefix := mxnet.ArgPrefix
		if slices.Contains(states, n) {
			prefix = mxnet.AuxPrefix
		}
		if array := arrays[n.Name]; array != nil && !slices.Contains(inputs, n) {
			weights = append(weights, ndarray.NamedArray{Name: prefix + n.Name, Array: array})
		}
	}
	if len(weights) == 0 {
		return nil, diag.New("no-weights", "the network is planned but has no weights").WithHint("bind or train the network first")
	}
	return weights, in.config.Runtime.WaitAll()
}
