package sym

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Symbol is MXNet's Symbol: an immutable list of graph outputs.
type Symbol struct {
	python.Object
	ns          *Namespace
	outputs     []graph.Value
	cachedGraph *graph.Graph
}

// NewSymbol returns a symbol with the given outputs.
func (ns *Namespace) NewSymbol(outputs ...graph.Value) *Symbol {
	return &Symbol{Object: python.Object{Class: ns.SymbolClass}, ns: ns, outputs: outputs}
}

// Description names the type in error messages.
func (*Symbol) Description() string { return "a Symbol" }

// MarkOperand implements base.Operand.
func (*Symbol) MarkOperand() {}

// Graph returns the graph that computes s's outputs.
func (s *Symbol) Graph() *graph.Graph {
	if s.cachedGraph == nil {
		s.cachedGraph = graph.New(s.outputs...)
	}
	return s.cachedGraph
}

// outputNode returns the node that produces all of s's outputs, or nil for a group.
func (s *Symbol) outputNode() *graph.Node {
	if len(s.outputs) == 0 || slices.ContainsFunc(s.outputs, func(v graph.Value) bool { return v.Node != s.outputs[0].Node }) {
		return nil
	}
	return s.outputs[0].Node
}

func (s *Symbol) String() string {
	if node := s.outputNode(); node != nil {
		return "<Symbol " + node.Name + ">"
	}
	return "<Symbol group [" + strings.Join(sliceutil.Map(s.outputs, func(v graph.Value) string { return v.Node.Name }), ", ") + "]>"
}

// Render implements base.Displayable.
func (s *Symbol) Render() (output.Output, error) {
	// If inference fails, the graph is drawn with the shapes inferred so far.
	inferred, _ := s.Infer(nil, nil)
	return output.Symbol{Graph: s.Graph(), Specs: inferred.Specs}, nil
}

// Truth raises TypeError, as in MXNet.
func (s *Symbol) Truth() starlark.Bool {
	s.ns.env.Machine.Throw(diag.New(python.TypeError, "a Symbol has no value until it is bound, so it is neither true nor false").
		WithHint("choose between symbols with mx.sym.where, or test for one with: is None"))
	return false
}

// Len returns the number of outputs.
func (s *Symbol) Len() int { return len(s.outputs) }

// Iter implements python.Iterable.
func (s *Symbol) Iter() python.NextFunc {
	return python.IterateByIndex(s.Len, func(i int) (python.Value, error) { return s.ns.NewSymbol(s.outputs[i]), nil })
}

// GetItem selects outputs by name, slice or index.
func (s *Symbol) GetItem(key python.Value) (python.Value, error) {
	switch key := key.(type) {
	case starlark.String:
		names := sliceutil.Map(s.outputs, graph.Value.Name)
		i := slices.Index(names, string(key))
		if i < 0 {
			return nil, diag.New(python.ValueError, "the symbol has no output named %s", string(key)).Suggest(string(key)+"_output", names)
		} else if slices.Contains(names[i+1:], names[i]) {
			return nil, diag.New(python.ValueError, "several outputs are named %s", names[i])
		}
		return s.ns.NewSymbol(s.outputs[i]), nil
	case *python.Slice:
		start, step, count := key.Indices(s.Len())
		selected := make([]graph.Value, count)
		for i := range selected {
			selected[i] = s.outputs[start+i*step]
		}
		return s.ns.NewSymbol(selected...), nil
	}
	i, err := python.ResolveIndex(key, s.Len())
	if err != nil {
		return nil, diag.From("", err).WithHint("indexing a symbol selects an output; select elements with mx.sym.slice")
	}
	return s.ns.NewSymbol(s.outputs[i]), nil
}

// Attr returns the named operator as a method, or nil.
func (s *Symbol) Attr(name string) (python.Value, error) {
	return s.ns.operators.BindMethod(s, name), nil
}

// AttrNames lists the operators that are methods.
func (s *Symbol) AttrNames() []string { return s.ns.operators.MethodNames() }

// ApplyOperator creates the node for a Python operator.
func (s *Symbol) ApplyOperator(op string, other python.Value, reflected bool) (python.Value, error) {
	if other == nil {
		if op == "abs" {
			return s.ns.applyByName("abs", nil, s)
		} else if op != "-" {
			return nil, nil
		}
		op, other = "*", starlark.Float(-1)
	}
	a, known := base.ArithmeticOps[op]
	switch right, isSameType := other.(*Symbol); {
	case isSameType && op == "@":
		return s.ns.applyByName("dot", nil, s, right)
	case isSameType && known:
		return s.ns.applyByName(a.SameShapeName, nil, s, right)
	case known && python.IsNumber(other):
		name, attrs := a.SelectScalarOp(other, reflected)
		return s.ns.applyByName(name, attrs, s)
	}
	return nil, nil
}

// toInput returns s's only output, or the zero Value if s is nil.
func (s *Symbol) toInput() (graph.Value, error) {
	if s == nil {
		return graph.Value{}, nil
	} else if len(s.outputs) != 1 {
		return graph.Value{}, diag.New("bad-inputs", "%v has %s, but an operator input must have exactly one", s,
			diag.FormatCount(s.Len(), "output")).
			WithHint("select one by its index, as in x[0]")
	}
	return s.outputs[0], nil
}

// Name implements starlark.Callable.
func (s *Symbol) Name() string { return s.String() }

// CallInternal implements composition: it returns a copy of s in which symbols replace variables, by name or position.
func (s *Symbol) CallInternal(_ *starlark.Thread, args starlark.Tuple, pairs []starlark.Tuple) (python.Value, error) {
	ns, keywords, name := s.ns, python.NewKeywords(pairs), ""
	if err := ns.env.TakeKeywords(&keywords, map[string]any{"name": &name}); err != nil {
		return nil, err
	}
	replacements, err := MatchVariables[*Symbol](ns.env.Machine, s.Graph(), s.Graph().Variables(), args, keywords)
	if err != nil {
		return nil, err
	}
	composed, err := s.Graph().Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if replacement := replacements[n.Name]; n.IsVariable() && replacement != nil {
			v, err := replacement.toInput()
			return []graph.Value{v}, err
		} else if n.IsVariable() {
			return nil, nil
		}
		draft := graph.Draft{Name: n.Name, Attrs: n.Attrs, Inputs: n.Inputs, Subgraphs: n.Subgraphs, Location: n.Location}
		if node := s.outputNode(); name != "" && node != nil && node.ID == n.ID {
			draft.Name = name
		}
		copied, err := n.Op.New(draft)
		if err != nil {
			return nil, err
		}
		return copied.Outs(), nil
	})
	if err != nil {
		return nil, err
	}
	return ns.NewSymbol(composed.Outputs...), nil
}
