// Package graph defines the immutable graph, the operator record (Op), and shape and dtype inference from those
// records. It depends on no particular operator.
package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Graph is the immutable set of nodes that Outputs depend on.
type Graph struct {
	Outputs []Value
	// Nodes is in MXNet's order: depth-first post-order from the outputs, Inputs before ControlDeps. Memory plans
	// depend on this order.
	Nodes []*Node
}

// New returns the graph that computes the given values.
func New(outputs ...Value) *Graph {
	type visit struct {
		node *Node
		next int
	}
	g := &Graph{Outputs: outputs}
	seen := map[*Node]bool{}
	var stack []visit // an explicit stack, since an unrolled network can be 100,000 nodes deep
	enter := func(n *Node) {
		if !seen[n] {
			seen[n] = true
			stack = append(stack, visit{node: n})
		}
	}
	for _, output := range outputs {
		for enter(output.Node); len(stack) > 0; {
			top := &stack[len(stack)-1]
			n, i := top.node, top.next
			top.next++
			switch {
			case i < len(n.Inputs):
				enter(n.Inputs[i].Node)
			case i < len(n.Inputs)+len(n.ControlDeps):
				enter(n.ControlDeps[i-len(n.Inputs)])
			default:
				g.Nodes, stack = append(g.Nodes, n), stack[:len(stack)-1]
			}
		}
	}
	return g
}

// Variables returns the arguments and the auxiliary states together, in graph order.
func (g *Graph) Variables() []*Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return !n.IsVariable() || n.IsConstant() })
}

// Arguments returns the variables that no operator mutates: data, labels and weights.
func (g *Graph) Arguments() []*Node {
	mutated := g.findMutatedInputs()
	return slices.DeleteFunc(g.Variables(), func(n *Node) bool { return mutated[n] })
}

// AuxiliaryStates returns the variables that an operator mutates, such as BatchNorm's moving mean.
func (g *Graph) AuxiliaryStates() []*Node {
	mutated := g.findMutatedInputs()
	return slices.DeleteFunc(g.Variables(), func(n *Node) bool { return !mutated[n] })
}

func (g *Graph) findMutatedInputs() map[*Node]bool {
	mutated := map[*Node]bool{}
	for _, n := range g.Nodes {
		for i, input := range n.Inputs {
			if n.Mutates(i) {
				mutated[input.Node] = true
			}
		}
	}
	return mutated
}

// Labels returns the variables that only reach the label inputs of loss layers. They are optional in inference.
func (g *Graph) Labels() []*Node {
	needed := map[*Node]bool{}
	for _, output := range g.Outputs {
		needed[output.Node] = true
	}
	for _, n := range slices.Backward(g.Nodes) {
		for i, input := range n.Inputs {
			if needed[n] && !slices.Contains(n.Op.Labels, i) {
				needed[input.Node] = true
			}
		}
	}
	return slices.DeleteFunc(g.Variables(), func(n *Node) bool { return needed[n] })
}

// Internals returns the graph whose outputs are every visible value of g.
func (g *Graph) Internals() *Graph {
	var values []Value
	for _, n := range g.Nodes {
		values = append(values, n.Visible()...)
	}
	return &Graph{Outputs: values, Nodes: g.Nodes}
}

// OutputNames returns the name of each output.
func (g *Graph) OutputNames() []string {
	names := make([]string, len(g.Outputs))
	for i, output := range g.Outputs {
		names[i] = output.Name()
	}
	return names
}

// NamesOf returns each node's name.
func NamesOf(nodes []*Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return names
}

// Rewrite returns a new graph. It calls replace on each node in topological order, with the node's inputs already
// replaced. replace returns the replacements of the node's outputs, or nil to keep the node.
func (g *Graph) Rewrite(replace func(n *Node) ([]Value, error)) (*Graph, error) {
	replaced := map[*Node][]Value{}
	current := func(v Value) Value {
		if values, ok := replaced[v.Node]; ok {
			return values[v.Index]
		}
		return v
	}
	for _, old := range g.Nodes {
		n := old
		if len(replaced) > 0 {
			inputs, controlDeps := sliceutil.Map(old.Inputs, current), sliceutil.Map(old.ControlDeps, func(n *Node) *Node {
				return current(n.Out(0)).Node
			})
			if !slices.Equal(inputs, old.Inputs) || !slices.Equal(controlDeps, old.ControlDeps) {
				n = old.WithInputs(inputs, controlDeps)
			}
		}
		values, err := replace(n)
		switch {
		case err != nil:
			return nil, err
		case values != nil:
			replaced[old] = values
		case n != old:
			replaced[old] = n.Outs()
		}
	}
	if len(replaced) == 0 {
		return g, nil
	}
	return New(sliceutil.Map(g.Outputs, current)...), nil
}

// Substitute returns the outputs of a copy of g whose named variables are replaced by values.
// The copy's operators are new nodes, so one graph can be used many times within another.
func (g *Graph) Substitute(values map[string]Value, rename func(name string) string) []Value {
	copied, _ := g.Rewrite(func(n *Node) ([]Value, error) {
		if !n.IsVariable() {
			return n.Clone(rename(n.Name), n.Inputs, n.ControlDeps).Outs(), nil
		}
		if value, ok := values[n.Name]; ok {
			return []Value{value}, nil
		}
		return nil, nil
	})
	return copied.Outputs
}

// CheckOperators returns an error that lists the graph's unsupported operators.
func (g *Graph) CheckOperators(registry *Registry) error {
	var first *Node
	var names []string
	for _, n := range g.Nodes {
		if n.Op == nil || !n.Op.unknown {
			continue
		}
		for name := range strings.SplitSeq(n.Op.Name, ", ") { // one unknown Op may list several operators of a subgraph
			if !slices.Contains(names, name) {
				names, first = append(names, name), cmp.Or(first, n)
			}
		}
	}
	if first == nil {
		return nil
	}
	err := diag.New("unknown-operator", "the graph uses %s that glassnet does not have: %s",
		diag.FormatCount(len(names), "operator"), strings.Join(names, ", ")).
		At(first.Location).WithNote("the first is at the node %s", first.Name)
	err.Node = first.Name
	if closest := diag.FindClosest(first.Op.Name, registry.Names()); closest != "" && len(names) == 1 && !strings.Contains(names[0], "::") {
		return err.WithHint("the nearest name that glassnet has is %s", closest)
	}
	return err
}
