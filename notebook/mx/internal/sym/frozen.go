package sym

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func defineFreezing(class *python.Class) {
	class.
		AddMethod("list_frozen()", "The names of the arguments that training does not update, such as an ONNX model's constants.",
			func(s *Symbol) []string {
				return graph.NamesOf(slices.DeleteFunc(s.Graph().Arguments(), func(n *graph.Node) bool { return !n.IsFrozen() }))
			}).
		AddMethod("freeze(names)", "A copy of the symbol in which training does not update the named arguments.",
			func(s *Symbol, names base.OneOrMany[string]) (*Symbol, error) { return s.withFrozen(names, true) }).
		AddMethod("unfreeze(names)", "A copy of the symbol in which the named arguments are trainable.",
			func(s *Symbol, names base.OneOrMany[string]) (*Symbol, error) { return s.withFrozen(names, false) })
}

func (s *Symbol) withFrozen(names []string, frozen bool) (*Symbol, error) {
	g := s.Graph()
	variables, states := CollectVariableNames(g), graph.NamesOf(g.AuxiliaryStates())
	for _, name := range names {
		if !variables[name] {
			return nil, passes.NewUnknownVariableError(g, name)
		}
		if slices.Contains(states, name) {
			return nil, diag.New(python.ValueError, "%s is an auxiliary state, which has no gradient", name)
		}
	}
	g, err := g.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if !n.IsVariable() || n.IsConstant() || !slices.Contains(names, n.Name) {
			return nil, nil
		}
		return n.WithFrozen(frozen).Outs(), nil
	})
	if err != nil {
		return nil, err
	}
	return s.ns.NewSymbol(g.Outputs...), nil
}
