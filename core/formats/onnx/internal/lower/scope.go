package lower

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Scope instantiates a graph or a function body as graph nodes. In values, an omitted optional input of a function is
// the zero graph.Value.
type Scope struct {
	*importer
	Body       *proto.Graph
	namePrefix string // of the nodes' names
	addNode    func(n *graph.Node) ([]graph.Value, error)
	values     map[string]graph.Value
	isUsed     map[string]bool

	origin    *graph.Node                 // the node that holds the body, or nil
	arguments map[string]*proto.Attribute // those of the enclosing function
	depth     int

	producers map[string]*proto.Node
	isPending map[*proto.Node]bool
}

func (im *importer) newScope(b *proto.Graph, prefix string, addNode func(n *graph.Node) ([]graph.Value, error)) *Scope {
	return &Scope{
		importer: im, Body: b, namePrefix: prefix, addNode: addNode, values: map[string]graph.Value{}, isUsed: b.ListUsedValues(),
		producers: map[string]*proto.Node{}, isPending: map[*proto.Node]bool{},
	}
}

// buildOutputs builds the nodes that the outputs of Body depend on. The file need not list them in topological order.
func (s *Scope) buildOutputs() ([]graph.Value, error) {
	for _, n := range s.Body.Nodes {
		for _, name := range n.Outputs {
			if name != "" && s.producers[name] != nil {
				return nil, diag.New("bad-file", "the nodes %s and %s both write %q", s.producers[name].Name, n.Name, name)
			}
			s.producers[name] = n
			delete(s.values, name) // a subgraph's value shadows an outer one
		}
	}
	outputs := make([]graph.Value, len(s.Body.Outputs))
	for i, name := range s.Body.Outputs {
		if err := s.resolveValue(name); err != nil {
			return nil, err
		}
		if outputs[i] = s.values[name]; outputs[i].Node == nil {
			return nil, diag.New("bad-file", "the output %q has no value", name)
		}
	}
	return outputs, nil
}

// resolveValue builds the named value and its dependencies. It uses an explicit stack, since a graph can be very deep.
func (s *Scope) resolveValue(name string) error {
	for stack := []string{name}; len(stack) > 0; {
		name := stack[len(stack)-1]
		if _, isResolved := s.values[name]; isResolved || name == "" {
			stack = stack[:len(stack)-1]
			continue
		}
		n := s.producers[name]
		if n == nil {
			return diag.New("bad-file", "the value %q is read, but no input, initializer or node defines it", name)
		}
		unresolved := slices.DeleteFunc(slices.Concat(n.Inputs, n.ListCapturedValues()), func(input string) bool {
			_, isResolved := s.values[input]
			return isResolved || input == ""
		})
		switch {
		case len(unresolved) == 0:
			if err := s.buildNode(n); err != nil {
				return err
			}
		case s.isPending[n]:
			return diag.New("bad-file", "the graph has a cycle through the node %s", n.Name)
		default:
			slices.Reverse(unresolved)
			s.isPending[n], stack = true, append(stack, unresolved...)
		}
	}
	return nil
}

// buildNode adds the graph node for n. Its inputs are the present inputs of n, then the values that its subgraphs
// capture.
func (s *Scope) buildNode(n *proto.Node) error {
	n = s.bindArguments(n)
	d := graph.Draft{Name: s.namePrefix + n.Name, Attrs: graph.Attrs{}, Location: s.location, Origin: s.origin}
	for name, a := range n.Attrs {
		if !graph.IsAnnotation(name) {
			d.Attrs[name] = a.String()
		}
	}
	var labels []string
	inputIndices := map[string]int{}
	for i, name := range slices.Concat(n.Inputs, n.ListCapturedValues()) {
		if v := s.values[name]; v.Node != nil {
			inputIndices[name] = len(d.Inputs)
			label := name
			if i < len(n.Inputs) {
				label = s.labelInput(n.Op, i, name)
			}
			d.Inputs, labels = append(d.Inputs, v), append(labels, label)
		}
	}
	op := s.newOp(n, inputIndices)
	op.Inputs = graph.Always(labels...)
	graphNode, err := op.New(d)
	if err != nil {
		return err
	}
	values, err := s.addNode(graphNode)
	for i, v := range values {
		s.values[n.Outputs[i]] = v
	}
	delete(s.values, "")
	return err
}

func (s *Scope) newOp(n *proto.Node, inputIndices map[string]int) *graph.Op {
	if unsupportedOps := s.listUnsupportedOps(n); len(unsupportedOps) > 0 {
		return graph.NewUnknownOp(strings.Join(unsupportedOps, ", "), len(n.Outputs))
	}
	op, lowerNode := &graph.Op{Name: Prefix + n.Op, Doc: "Calls a function that the model defines."}, inlineFunction
	if s.Functions[n.Op] == nil {
		op.Doc, lowerNode = "ONNX's "+n.Op+". Planning lowers it to glassnet's operators.", s.rules[n.Op].lowerNode
	}
	if n.Op == "BatchNormalization" && len(n.Inputs) == 5 && len(inputIndices) > 0 {
		op.Mutates = []int{3, 4} // so that its statistics are auxiliary states, as BatchNorm's are
	}
	op.Outputs = graph.Always(sliceutil.Map(n.Outputs, func(name string) string { return cmp.Or(name, "unused") })...)
	op.Lower = func(l graph.Lowering, graphNode *graph.Node) (values []graph.Value, err error) {
		c := &Call{Lowering: l, Node: n, scope: s, graphNode: graphNode, inputIndices: inputIndices}
		err = Try(func() { values = c.collectOutputs(lowerNode(c)) })
		return values, err
	}
	return op
}

// bindArguments returns n with its attribute references resolved against the enclosing function call.
func (s *Scope) bindArguments(n *proto.Node) *proto.Node {
	if s.arguments == nil {
		return n
	}
	bound := *n
	bound.Attrs = maps.Clone(n.Attrs)
	for name, a := range n.Attrs {
		if a.Reference != "" {
			if bound.Attrs[name] = s.arguments[a.Reference]; bound.Attrs[name] == nil {
				delete(bound.Attrs, name)
			}
		}
	}
	return &bound
}
