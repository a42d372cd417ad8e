package mx

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/exec"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
)

// FindWeightHolders returns the names of the notebook variables that hold g's weights. In order of preference: the variable
// bound to e, which may be nil; an executor or module that computes g's first output; all dicts with an array under the
// name of one of g's variables.
func (l *Library) FindWeightHolders(g *graph.Graph, e *executor.Executor) []string {
	var executorNames, dictNames []string
	variables := graph.NamesOf(g.Variables())
	for _, name := range l.env.Machine.Names() {
		v := l.env.Machine.Lookup(name)
		switch candidate, arrays := exec.FindExecutor(v), exec.CollectArrays(v); {
		case candidate != nil && candidate == e:
			return []string{name}
		case candidate != nil && len(g.Outputs) > 0 && slices.Contains(candidate.Plan().Source.Nodes, g.Outputs[0].Node):
			executorNames = []string{name}
		case candidate == nil && len(arrays) > 0 && slices.ContainsFunc(variables, func(name string) bool { return arrays[name] != nil }):
			dictNames = append(dictNames, name)
		}
	}
	if executorNames != nil {
		return executorNames
	}
	return dictNames
}

// CollectWeights returns e's arrays by name or, if e is nil, those of the variables that FindWeightHolders returns.
func (l *Library) CollectWeights(g *graph.Graph, e *executor.Executor) map[string]*ndarray.Array {
	if e != nil {
		return exec.CollectExecutorArrays(e)
	}
	arrays := map[string]*ndarray.Array{}
	for _, name := range l.FindWeightHolders(g, nil) {
		maps.Copy(arrays, exec.CollectArrays(l.env.Machine.Lookup(name)))
	}
	return arrays
}

// FindSymbolVariable returns the name of a notebook variable whose symbol has g's outputs, or "".
func (l *Library) FindSymbolVariable(g *graph.Graph) string {
	for _, name := range l.env.Machine.Names() {
		if s, ok := l.env.Machine.Lookup(name).(*sym.Symbol); ok && slices.Equal(s.Graph().Outputs, g.Outputs) {
			return name
		}
	}
	return ""
}
