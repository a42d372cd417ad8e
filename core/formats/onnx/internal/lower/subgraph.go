package lower

import (
	"maps"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// NewSubgraphScope returns a scope for the graph in the named attribute, with the captured values bound.
func (c *Call) NewSubgraphScope(name string) *Scope {
	c.Require(c.Attr(name).Graph != nil, "the attribute %s must be a graph", name)
	s := c.newInnerScope(c.Attr(name).Graph)
	s.arguments = c.scope.arguments
	for _, captured := range c.Node.ListCapturedValues() {
		if index, ok := c.inputIndices[captured]; ok {
			s.values[captured] = c.graphNode.Inputs[index]
		} else {
			s.values[captured] = graph.Value{}
		}
	}
	return s
}

func (c *Call) newInnerScope(b *proto.Graph) *Scope {
	c.Require(c.scope.depth < proto.MaxGraphDepth, "functions and subgraphs nest more than %d deep", proto.MaxGraphDepth)
	s := c.scope.newScope(b, c.graphNode.Name+"/", c.Add)
	s.origin, s.depth = c.graphNode, c.scope.depth+1
	return s
}

// Inline lowers the body of s on inputs, and returns its outputs. label extends the prefix of the nodes' names.
func (c *Call) Inline(s *Scope, label string, inputs []*Expr) []*Expr {
	c.Require(len(inputs) <= len(s.Body.Inputs), "%d inputs were passed to a graph that declares %d", len(inputs), len(s.Body.Inputs))
	s.namePrefix += label
	for i, input := range s.Body.Inputs {
		if s.values[input.Name] = (graph.Value{}); i < len(inputs) && inputs[i] != nil {
			s.values[input.Name] = inputs[i].Value
		}
	}
	for _, t := range s.Body.Initializers {
		c.Check(t.Err)
		s.values[t.Name] = c.NewConstant(t.Array).Value
	}
	outputs, err := s.buildOutputs()
	c.Check(err)
	return sliceutil.Map(outputs, c.newExpr)
}

func inlineFunction(c *Call) []*Expr {
	s := c.newInnerScope(c.scope.Functions[c.Node.Op])
	s.arguments = maps.Clone(s.Body.DefaultAttrs)
	maps.Copy(s.arguments, c.Node.Attrs)
	return c.Inline(s, "", sliceutil.Map(sliceutil.Iota(len(c.Node.Inputs)), c.OptionalValue))
}
