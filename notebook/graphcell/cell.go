// Package graphcell parses, generates and edits graph cells: code that defines one graph node per line.
//
//	data = mx.sym.Variable("data", shape=(32, 784))
//	fc1 = mx.sym.FullyConnected(data, num_hidden=10, name="fc1")
//	net = fc1
//
// Each node has a string literal as its name, a variable that is assigned once, and only earlier nodes as inputs.
// An optional output line follows, with one node or an mx.sym.Group; the default output is the last node. Other lines
// are preserved. The exported functions are pure.
package graphcell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx"
	"github.com/glassnet/glassnet/notebook/python/token"
)

const (
	symbolPrefix    = "mx.sym."
	standInFunction = "stand_in"
)

// Cell is a parsed graph cell.
type Cell struct {
	source     string
	registry   *graph.Registry
	statements []token.Span

	nodes                        []*node
	nodesByName, nodesByVariable map[string]*node

	outputs []outputRef
	// outputLine is nil if the outputs are the last node.
	outputLine token.Span
}

type node struct {
	name, variable string
	op             *graph.Op // nil for a variable
	line           token.Span
	call           token.Call
	// inputs is in the operator's input order. An input with a nil node is an implicit variable, which the operator
	// creates.
	inputs []nodeInput
	// inputNames is nil for a variadic operator. leadingArgCount is the number of arguments before the inputs.
	inputNames           []string
	leadingArgCount      int
	positionalInputCount int
	// attrArgIndices maps attribute names to indices in call.Arguments.
	attrArgIndices map[string]int
	outputCount    int
	// err is the node's construction error, if the source alone determines one.
	err error
}

type nodeInput struct {
	outputRef
	argIndex int // index in call.Arguments, or -1
}

// outputRef refers to one output of a node, or to all of them if index is -1.
type outputRef struct {
	node  *node
	index int
}

func (r outputRef) String() string {
	if r.index < 0 || r.node.outputCount == 1 {
		return r.node.variable
	}
	return r.node.variable + "[" + strconv.Itoa(r.index) + "]"
}

func newParseError(errorToken token.Token, format string, args ...any) *diag.Error {
	return diag.New("not-a-graph-cell", "not a graph cell: "+format, args...).At(errorToken.Location)
}

// Parse parses source, and returns an error if it is not a graph cell.
func Parse(source string, registry *graph.Registry) (*Cell, error) {
	tokens, err := token.Scan(source, diag.Location{Line: 1, Column: 1})
	if err != nil {
		return nil, err
	}
	c := &Cell{
		source: source, registry: registry, statements: token.SplitStatements(tokens),
		nodesByName: map[string]*node{}, nodesByVariable: map[string]*node{},
	}
	for _, line := range c.statements {
		if err := c.parseStatement(line); err != nil {
			return nil, err
		}
	}
	if c.outputLine == nil && len(c.nodes) == 0 {
		return nil, newParseError(tokens[0], "the source defines no nodes")
	} else if c.outputLine == nil {
		c.outputs = []outputRef{{c.nodes[len(c.nodes)-1], -1}}
	}
	return c, nil
}

// NodeLines maps each node's name to the 1-based line that defines it.
func (c *Cell) NodeLines() map[string]int {
	lines := map[string]int{}
	for _, n := range c.nodes {
		lines[n.name] = n.line[0].Location.Line
	}
	return lines
}

// OutputVariable returns the name of the variable that holds the graph's outputs.
func (c *Cell) OutputVariable() string {
	if c.outputLine != nil {
		return c.outputLine[0].Text
	}
	return c.outputs[0].node.variable
}

func (c *Cell) parseStatement(line token.Span) error {
	isAssignment := len(line) > 2 && line[0].Kind == token.Name && line[1].Is("=")
	if isAssignment && c.nodesByVariable[line[0].Text] != nil {
		return newParseError(line[0], "%s is assigned twice", line[0].Text)
	}
	if isAssignment && line[0].Location.Column == 1 {
		if outputs, ok := c.parseOutputs(line[2:]); ok && c.outputLine == nil {
			c.outputs, c.outputLine = outputs, line
			return nil
		}
		call, ok := token.ParseCall(line[2:])
		function, isSymbolCall := strings.CutPrefix(strings.Replace(call.Function, "mx.symbol.", symbolPrefix, 1), symbolPrefix)
		if ok && isSymbolCall && len(call.Span) == len(line)-2 && c.outputLine == nil {
			return c.parseNode(&node{variable: line[0].Text, line: line, call: call, attrArgIndices: map[string]int{},
				outputCount: 1}, function)
		}
	}
	for i, t := range line[1:] {
		if t.Is("sym", "symbol") && line[i].Is(".") {
			return newParseError(t, "a statement that uses mx.sym must assign one node to one variable")
		}
	}
	return nil
}

func (c *Cell) parseOutputs(value token.Span) (outputs []outputRef, ok bool) {
	if r, ok := c.parseOutputRef(value); ok {
		return []outputRef{r}, true
	}
	call, _ := token.ParseCall(value)
	if call.Function != symbolPrefix+"Group" || len(call.Span) != len(value) || len(call.Arguments) != 1 ||
		!call.Arguments[0].Value[0].Is("[") {
		return nil, false
	}
	items, _ := token.ParseItems(call.Arguments[0].Value)
	for _, item := range items {
		r, ok := c.parseOutputRef(item.Value)
		if outputs = append(outputs, r); !ok {
			return nil, false
		}
	}
	return outputs, true
}

func (c *Cell) parseOutputRef(value token.Span) (outputRef, bool) {
	r := outputRef{c.nodesByVariable[value[0].Text], -1}
	if r.node == nil || len(value) == 1 {
		return r, r.node != nil
	} else if len(value) != 4 || !value[1].Is("[") {
		return r, false
	}
	var err error
	r.index, err = strconv.Atoi(value[2].Text)
	return r, err == nil
}

func (n *node) getStringArgument(i int) (string, bool) {
	if i < 0 || i >= len(n.call.Arguments) || len(n.call.Arguments[i].Value) != 1 {
		return "", false
	}
	return n.call.Arguments[i].Value[0].Literal()
}

func (n *node) findNameArgument() int {
	if i := n.call.KeywordIndex("name"); i >= 0 || n.op != nil {
		return i
	}
	return 0
}

func (c *Cell) parseNode(n *node, function string) error {
	firstToken := n.line[0]
	switch namespace, baseName, hasNamespace := strings.Cut(function, "."); function {
	case "Variable", "var":
	case standInFunction:
		name, _ := n.getStringArgument(0)
		if n.op, n.leadingArgCount = graph.NewUnknownOp(name, 1), 1; name == "" {
			return newParseError(firstToken, "stand_in requires an operator name")
		}
	default:
		if hasNamespace {
			function = baseName
		}
		if n.op = c.registry.Lookup("_" + namespace + "_" + function); n.op == nil {
			n.op = c.registry.Lookup(function)
		}
		if n.op == nil {
			return newParseError(firstToken, "%s is not an operator", function)
		}
	}
	var hasName bool
	if n.name, hasName = n.getStringArgument(n.findNameArgument()); !hasName || c.nodesByName[n.name] != nil {
		return newParseError(firstToken, "each node requires a unique name as a string literal")
	}
	if err := c.parseArguments(n); err != nil {
		return err
	}
	c.nodes, c.nodesByName[n.name], c.nodesByVariable[n.variable] = append(c.nodes, n), n, n
	return nil
}

func (c *Cell) parseArguments(n *node) error {
	byKeyword, positionalAttrCount := map[string]nodeInput{}, 0
	for i, argument := range n.call.Arguments {
		r, isInput := c.parseOutputRef(argument.Value)
		isPositional := argument.Keyword == ""
		switch {
		case i < n.leadingArgCount || i == n.findNameArgument():
		case n.op != nil && isPositional && positionalAttrCount == 0 && (isInput || argument.Value[0].Is("None")):
			n.inputs, n.positionalInputCount = append(n.inputs, nodeInput{r, i}), n.positionalInputCount+1
		case n.op != nil && isInput && !isPositional:
			byKeyword[argument.Keyword] = nodeInput{r, i}
		case slices.ContainsFunc(argument.Value, func(t token.Token) bool { return c.nodesByVariable[t.Text] != nil }),
			argument.Span[0].Is("*", "**"),
			isPositional && (n.op == nil || positionalAttrCount == len(n.op.Attributes()) || argument.Value[0].Kind == token.Name):
			return newParseError(argument.Span[0], "an input must be a node of this cell, written as x or x[1]")
		case isPositional:
			n.attrArgIndices[n.op.Attributes()[positionalAttrCount].Name] = i
			positionalAttrCount++
		default:
			n.attrArgIndices[argument.Keyword] = i
		}
	}
	if n.op != nil {
		c.inferSignature(n)
	}
	for len(n.inputs) < len(n.inputNames) {
		n.inputs = append(n.inputs, nodeInput{argIndex: -1})
	}
	for keyword, keywordInput := range byKeyword {
		i := slices.Index(n.inputNames, keyword)
		if i < 0 {
			return newParseError(n.line[0], "%s has no input %s", n.name, keyword)
		}
		n.inputs[i] = keywordInput
	}
	for _, name := range n.inputNames {
		if i, isAttr := n.attrArgIndices[name]; isAttr && !n.call.Arguments[i].Value[0].Is("None") {
			return newParseError(n.line[0], "the input %s is not a node of this cell", name)
		}
	}
	return nil
}

// collectAttrs returns the attribute arguments of n. A non-literal value is returned as its source text.
func (c *Cell) collectAttrs(n *node) graph.Attrs {
	attrs := graph.Attrs{}
	for _, a := range n.op.Attributes() {
		if i, isSet := n.attrArgIndices[a.Name]; isSet {
			value := n.call.Arguments[i].Value
			text, isLiteral := value.Constant()
			if attrs[a.Name] = text; !isLiteral {
				attrs[a.Name] = c.source[value.Start():value.End()]
			}
		}
	}
	return attrs
}

// hasComputedAttr reports whether any attribute of n is a non-literal expression.
func (n *node) hasComputedAttr() bool {
	return slices.ContainsFunc(n.op.Attributes(), func(a graph.Attribute) bool {
		i, isSet := n.attrArgIndices[a.Name]
		return isSet && slices.ContainsFunc(n.call.Arguments[i].Value, func(t token.Token) bool {
			return t.Kind != token.Number && t.Kind != token.String && !t.Is("(", ")", "[", "]", ",", "True", "False", "None", "-")
		})
	})
}

// inferSignature sets n.inputNames and n.outputCount, which depend on the attributes.
func (c *Cell) inferSignature(n *node) {
	if n.op.IsUnknown() {
		if i := n.call.KeywordIndex("outputs"); i >= 0 {
			n.outputCount, _ = strconv.Atoi(n.call.Arguments[i].Value[0].Text)
		}
		return
	}
	draft := graph.Draft{Name: n.name, Attrs: c.collectAttrs(n)}
	if n.op.Variadic {
		draft.Inputs = make([]graph.Value, max(1, n.positionalInputCount))
	}
	sample, err := n.op.New(draft)
	if err != nil {
		if !n.hasComputedAttr() {
			n.err = err
		}
		// Retry with only the attributes that determine the inputs and outputs.
		explicitAttrs := draft.Attrs
		draft.Attrs = mx.SampleAttrs(n.op)
		for _, a := range n.op.Attributes() {
			if text, ok := explicitAttrs[a.Name]; ok && (a.Type == "bool" || len(a.Choices) > 0 || a.Name == "num_outputs") {
				draft.Attrs[a.Name] = text
			}
		}
		if sample, err = n.op.New(draft); err != nil {
			n.inputNames = mx.SampleInputs(n.op)
			return
		}
	}
	if n.outputCount = len(sample.Visible()); !n.op.Variadic {
		n.inputNames = sample.InputNames()
	}
}

// findDescendants returns root and its transitive consumers.
func (c *Cell) findDescendants(root *node) map[*node]bool {
	reached := map[*node]bool{root: true}
	for _, n := range c.nodes {
		if slices.ContainsFunc(n.inputs, func(in nodeInput) bool { return reached[in.node] }) {
			reached[n] = true
		}
	}
	return reached
}
