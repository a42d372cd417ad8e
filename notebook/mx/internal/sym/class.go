package sym

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (s *Symbol) saveJSON(name string) error {
	return files.Save(s.ns.env.Files, name, s.WriteJSON)
}

func newSymbolClass() *python.Class {
	class := python.NewClass("Symbol", "A list of graph outputs. Create one with mx.sym.Variable and the operators of mx.sym.")
	for signature, list := range map[string]func(*graph.Graph) []*graph.Node{
		"list_arguments()": (*graph.Graph).Arguments, "list_auxiliary_states()": (*graph.Graph).AuxiliaryStates,
		"list_inputs()": (*graph.Graph).Variables,
	} {
		class.AddMethod(signature, "The variables' names, in order.", func(s *Symbol) []string { return graph.NamesOf(list(s.Graph())) })
	}
	return class.
		AddProperty("name", "The name of the node, or None for a group.", func(s *Symbol) any {
			if node := s.outputNode(); node != nil {
				return node.Name
			}
			return nil
		}).
		AddMethod("list_outputs()", "The outputs' names.", func(s *Symbol) []string { return s.Graph().OutputNames() }).
		AddMethod("get_internals()", "A symbol whose outputs are every value of the graph.", func(s *Symbol) *Symbol {
			return s.ns.NewSymbol(s.Graph().Internals().Outputs...)
		}).
		AddMethod("get_children()", "A symbol whose outputs are this node's inputs, or None.", (*Symbol).groupChildren).
		AddMethod("attr(key)", "One attribute of the node, or None.", func(s *Symbol, key string) any {
			for _, candidate := range []string{key, "__" + key + "__"} {
				if text, ok := s.nodeAttrs()[candidate]; ok {
					return text
				}
			}
			return nil
		}).
		AddMethod("list_attr()", "The node's attributes.", (*Symbol).nodeAttrs).
		AddMethod("attr_dict()", "The attributes of each node that has some.", func(s *Symbol) map[string]graph.Attrs {
			attrsByNode := map[string]graph.Attrs{}
			for _, n := range s.Graph().Nodes {
				if len(n.Attrs) > 0 {
					attrsByNode[n.Name] = n.Attrs
				}
			}
			return attrsByNode
		}).
		AddMethod("infer_shape(*shapes, **by_name)", "The shapes of the arguments, outputs and auxiliary states; three Nones if some are unknown.",
			func(s *Symbol, args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
				return s.inferShape(args, keywords, false)
			}).
		AddMethod("infer_shape_partial(*shapes, **by_name)", "As infer_shape, with 0 for an unknown size and () for an unknown rank.",
			func(s *Symbol, args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
				return s.inferShape(args, keywords, true)
			}).
		AddMethod("infer_type(*dtypes, **by_name)", "The dtypes of the arguments, outputs and auxiliary states.", (*Symbol).inferType).
		AddMethod("tojson()", "The graph as the text of a -symbol.json file.", func(s *Symbol) (string, error) {
			var text bytes.Buffer
			err := s.WriteJSON(&text)
			return text.String(), err
		}).
		AddMethod("save(fname)", "Writes a -symbol.json file.", (*Symbol).saveJSON).
		AddMethod("debug_str()", "The graph as text, one node per line.", (*Symbol).formatNodes).
		AddMethod("astype(dtype)", "A Cast of the symbol.", func(s *Symbol, t base.DType) (python.Value, error) {
			return s.ns.applyByName("cast", graph.Attrs{"dtype": t.Name()}, s)
		})
}

func (s *Symbol) nodeAttrs() graph.Attrs {
	if node := s.outputNode(); node != nil {
		return node.Attrs
	}
	return nil
}

func (s *Symbol) groupChildren() *Symbol {
	var inputs []graph.Value
	seen := map[*graph.Node]bool{}
	for _, v := range s.outputs {
		if !seen[v.Node] {
			seen[v.Node], inputs = true, append(inputs, v.Node.Inputs...)
		}
	}
	if inputs == nil {
		return nil
	}
	return s.ns.NewSymbol(inputs...)
}

func (s *Symbol) formatNodes() string {
	var text strings.Builder
	for _, n := range s.Graph().Nodes {
		parts, op := sliceutil.Map(n.Inputs, graph.Value.Name), "Variable"
		for _, key := range slices.Sorted(maps.Keys(n.Attrs)) {
			parts = append(parts, key+"="+n.Attrs[key])
		}
		if !n.IsVariable() {
			op = n.OpName()
		}
		fmt.Fprintf(&text, "%s = %s(%s)\n", n.Name, op, strings.Join(parts, ", "))
	}
	return text.String() + "outputs: " + strings.Join(s.Graph().OutputNames(), ", ") + "\n"
}

// WriteJSON writes s as a -symbol.json file. It lowers ONNX operators to MXNet's, for the shapes that the model declares.
func (s *Symbol) WriteJSON(w io.Writer) error {
	g := s.Graph()
	if workload.IsForeign(g) {
		inferred, err := passes.Infer(g, plan.Options{Registry: s.ns.env.Runtime.Registry()})
		if err != nil {
			return err
		}
		if g, err = mxnet.LegalizeOperators(inferred.Graph, inferred.Specs, s.ns.env.Runtime.Registry()); err != nil {
			return err
		}
	}
	return mxnet.WriteSymbol(w, g)
}
