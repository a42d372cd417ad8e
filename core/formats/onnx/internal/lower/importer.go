package lower

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Prefix starts the name of each ONNX operator in a graph, since some of MXNet's operators have the same names.
const Prefix = "onnx::"

// importer holds the state that all scopes of a model share.
type importer struct {
	*proto.Model
	location       diag.Location
	rules          RuleTable
	unsupportedOps map[*proto.Graph][]string // memoizes listUnsupportedOps
}

// Import returns a graph with one node for each node of m, which rules lowers during planning. An initializer is frozen
// unless isParameter has its name.
func Import(m *proto.Model, fileName string, rules RuleTable, isParameter map[string]bool) (*graph.Graph, error) {
	im := &importer{Model: m, location: diag.Location{File: fileName}, rules: rules, unsupportedOps: map[*proto.Graph][]string{}}
	s := im.newScope(m.Graph, "", func(n *graph.Node) ([]graph.Value, error) { return n.Outs(), nil })
	for _, t := range m.Graph.Initializers {
		n := im.newWeight(t)
		if n.IsVariable() && !isParameter[t.Name] {
			n = n.WithFrozen(true)
		}
		s.values[t.Name] = n.Out(0)
	}
	for _, input := range m.Graph.Inputs {
		if _, isWeight := s.values[input.Name]; !isWeight {
			s.values[input.Name] = im.newInput(input).Out(0)
		}
	}
	outputs, err := s.buildOutputs()
	if err != nil {
		return nil, err
	}
	return graph.New(outputs...), nil
}

func (im *importer) newWeight(t proto.Tensor) *graph.Node {
	draft := graph.Draft{Name: t.Name, Location: im.location}
	switch {
	case t.MissingSpec != nil:
		return graph.NewUnavailableWeight(draft, *t.MissingSpec, diag.InFile(im.location.File, t.Err))
	case t.Err != nil:
		return im.newUnsupportedValue(t.Name, t.Err)
	}
	return graph.NewWeight(draft, t.Array)
}

func (im *importer) newInput(info proto.ValueInfo) *graph.Node {
	if info.Err != nil {
		return im.newUnsupportedValue(info.Name, info.Err)
	}
	attrs := graph.Declare(ndarray.Spec{Shape: ndarray.UnknownShape(), DType: info.DType})
	if attrs[graph.InputKey] = "1"; info.Dims != nil {
		attrs[graph.DimsKey] = strings.Join(info.Dims, ", ")
	}
	return graph.NewVariable(graph.Draft{Name: info.Name, Attrs: attrs, Location: im.location})
}

// newUnsupportedValue returns a node whose lowering fails with err, so that the model still opens and can be drawn.
func (im *importer) newUnsupportedValue(name string, err error) *graph.Node {
	op := &graph.Op{
		Name: Prefix + "Tensor", Doc: "A value of an unsupported type.", Outputs: graph.Always(name),
		Lower: func(graph.Lowering, *graph.Node) ([]graph.Value, error) { return nil, err },
	}
	n, _ := op.New(graph.Draft{Name: name, Location: im.location}) // cannot fail without inputs or attributes
	return n
}

// listUnsupportedOps returns the operators without a rule that n uses, including those in its subgraphs and functions.
func (im *importer) listUnsupportedOps(n *proto.Node) []string {
	var names []string
	bodies := n.ListSubgraphs()
	if function := im.Functions[n.Op]; function != nil {
		bodies = append(bodies, function)
	} else if im.rules[n.Op] == nil {
		names = append(names, Prefix+n.Op)
	}
	for _, b := range bodies {
		if _, isVisited := im.unsupportedOps[b]; !isVisited {
			im.unsupportedOps[b] = nil // a function may be recursive
			for _, inner := range b.Nodes {
				im.unsupportedOps[b] = sortUnique(append(im.unsupportedOps[b], im.listUnsupportedOps(inner)...))
			}
		}
		names = append(names, im.unsupportedOps[b]...)
	}
	return sortUnique(names)
}

func sortUnique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// labelInput returns the name that the rule of op gives to input index, or else fallback.
func (im *importer) labelInput(op string, index int, fallback string) string {
	if rule := im.rules[op]; rule != nil && index < len(rule.inputNames) {
		return rule.inputNames[index]
	}
	return fallback
}
