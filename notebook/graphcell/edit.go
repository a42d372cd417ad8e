package graphcell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx"
)

// Action is a kind of edit.
type Action string

// The actions, with the fields of Edit that each reads.
const (
	// Add creates a node from Op, Attrs and Name. If From is set, its Output becomes the first input.
	Add Action = "add"
	// Insert is Add on the edge that enters Node's Input.
	Insert Action = "insert"
	// Connect sets Node's Input to From's Output. If the operator is variadic, an Input past the last appends one.
	Connect Action = "connect"
	// Disconnect clears Node's Input, which becomes an implicit variable.
	Disconnect Action = "disconnect"
	// Delete removes Node, and reconnects its consumers to its first input.
	Delete Action = "delete"
	// Rename sets Node's name to Name.
	Rename Action = "rename"
	// SetAttrs sets the attributes in Attrs on Node. An empty value restores the default.
	SetAttrs Action = "set"
)

// Edit is one change to a graph cell. Nodes, including implicit variables, are identified by name.
type Edit struct {
	Action Action
	Node   string
	Input  int
	From   string
	Output int
	// Op is an operator name, or "" for a variable. If Name is empty, Add and Insert generate one.
	Op, Name string
	// Attrs has the format of graph.Node.Attrs. A variable accepts "shape", "dtype" and "stype", or their annotation
	// keys. Required attributes omitted for a new node get sample values.
	Attrs graph.Attrs
}

// ApplyEdit returns the edited source and the name of the created or modified node, or "" after Delete. It rejects an
// edit that makes that node invalid.
//
// Other lines and all comments are preserved, and definitions remain above their uses. The outputs are updated: a node
// that gains a consumer is removed from them, and a connected operator without consumers is added.
func ApplyEdit(source string, registry *graph.Registry, edit Edit) (edited, node string, err error) {
	c, err := Parse(source, registry)
	if err != nil {
		return "", "", err
	}
	e := &editor{Cell: c}
	before := e.analyzeConnectivity()
	if node = e.applyAction(edit); e.err == nil && edit.Action != Rename {
		e.updateOutputs(before, edit)
	}
	if changed := e.nodesByName[node]; e.err == nil && changed != nil && (c.nodesByName[node] == nil || c.nodesByName[node].err == nil) {
		e.err = changed.err
	}
	if e.err != nil {
		return "", "", e.err
	}
	return e.source, node, nil
}

// editor applies a sequence of source edits, reparsing after each. Once err is set, further edits are no-ops.
type editor struct {
	*Cell
	err error
}

func (e *editor) recordError(format string, args ...any) {
	e.err = cmp.Or(e.err, error(diag.New("bad-edit", format, args...)))
}

func (e *editor) setSource(source string) {
	if e.err == nil {
		var c *Cell
		if c, e.err = Parse(source, e.registry); e.err == nil {
			e.Cell = c
		}
	}
}

func (e *editor) applyAction(edit Edit) string {
	if edit.From != "" {
		e.ensureNodeLine(edit.From)
	}
	if edit.Action != Add {
		e.ensureNodeLine(edit.Node)
	}
	if e.err != nil {
		return ""
	}
	switch edit.Action {
	case Add:
		name := e.addNode(edit)
		if edit.From != "" && e.err == nil {
			e.connectInput(name, 0, edit.From, edit.Output)
		}
		return name
	case Insert:
		return e.insertNode(edit)
	case Connect:
		e.connectInput(edit.Node, edit.Input, edit.From, edit.Output)
	case Disconnect:
		e.disconnectInput(edit.Node, edit.Input)
	case Delete:
		e.deleteNode(edit.Node)
		return ""
	case Rename:
		e.renameNode(edit.Node, edit.Name)
		return edit.Name
	case SetAttrs:
		e.setAttrs(edit.Node, edit.Attrs)
	default:
		e.recordError("unknown edit action %q", edit.Action)
	}
	return edit.Node
}

// findImplicitVariable returns the node and input index of the implicit variable called name, or nil.
func (e *editor) findImplicitVariable(name string) (*node, int) {
	for _, n := range e.nodes {
		if input, ok := strings.CutPrefix(name, n.name+"_"); ok {
			if i := slices.Index(n.inputNames, input); i >= 0 && n.inputs[i].node == nil {
				return n, i
			}
		}
	}
	return nil, 0
}

// ensureNodeLine inserts an explicit definition if name is an implicit variable.
func (e *editor) ensureNodeLine(name string) {
	if e.nodesByName[name] != nil {
		return
	}
	consumer, input := e.findImplicitVariable(name)
	if consumer == nil {
		e.recordError("the cell does not define node %s", name)
		return
	}
	line, _ := formatVariableLine(&node{name: name, variable: e.collectIdentifiers().reserveIdentifier(name)}, nil)
	e.setSource(insertLine(e.source, findLineStart(e.source, consumer.line.Start()), line))
	e.connectInput(consumer.name, input, name, 0)
}

func (e *editor) checkNameUnused(name string) {
	if owner, _ := e.findImplicitVariable(name); e.nodesByName[name] != nil || owner != nil {
		e.recordError("node %s already exists", name)
	} else if strings.TrimSpace(name) == "" {
		e.recordError("node name must not be empty")
	}
}

func (e *editor) addNode(edit Edit) string {
	n, namePrefix, attrs := &node{}, "variable", graph.Attrs{}
	if edit.Op != "" {
		if n.op, e.err = e.registry.Find(edit.Op); e.err != nil {
			return ""
		}
		namePrefix, attrs = strings.ToLower(strings.TrimLeft(edit.Op, "_")), mx.SampleAttrs(n.op)
	}
	for i := 1; edit.Name == ""; i++ {
		if name := namePrefix + strconv.Itoa(i); e.nodesByName[name] == nil {
			edit.Name = name
		}
	}
	e.checkNameUnused(edit.Name)
	if e.ensureOutputLine(); e.err != nil {
		return ""
	}
	n.name, n.variable = edit.Name, e.collectIdentifiers().reserveIdentifier(edit.Name)
	line, _ := formatVariableLine(n, nil)
	if n.op != nil {
		line = formatOperatorLine(n, nil, attrs)
	}
	offset := findLineStart(e.source, e.outputLine.Start())
	if len(e.nodes) > 0 {
		offset = findLineEnd(e.source, e.nodes[len(e.nodes)-1].line.End())
	}
	e.setSource(insertLine(e.source, offset, line))
	if e.err == nil {
		e.setAttrs(n.name, edit.Attrs)
	}
	return n.name
}

func (e *editor) insertNode(edit Edit) string {
	consumer := e.nodesByName[edit.Node]
	if edit.Input < 0 || edit.Input >= len(consumer.inputs) || edit.Op == "" {
		e.recordError("%s has no input %d on which to insert an operator", consumer.name, edit.Input)
		return ""
	} else if consumer.inputs[edit.Input].node == nil && edit.Input < len(consumer.inputNames) {
		e.ensureNodeLine(consumer.name + "_" + consumer.inputNames[edit.Input])
	}
	producer, name := e.nodesByName[edit.Node].inputs[edit.Input], e.addNode(edit)
	if e.err != nil || producer.node == nil {
		e.recordError("input %d of %s is not connected", edit.Input, edit.Node)
		return ""
	}
	newStatement := e.nodesByName[name].line
	line := e.source[newStatement.Start():newStatement.End()]
	e.setSource(insertLine(removeStatement(e.source, newStatement), findLineStart(e.source, e.nodesByName[edit.Node].line.Start()), line))
	e.connectInput(name, 0, producer.node.name, max(0, producer.index))
	e.connectInput(edit.Node, edit.Input, name, 0)
	return name
}

func (e *editor) connectInput(name string, i int, from string, output int) {
	n, r := e.nodesByName[name], outputRef{e.nodesByName[from], output}
	switch {
	case e.err != nil:
		return
	case r.node == nil || output < 0 || output >= r.node.outputCount:
		e.recordError("%s has no output %d", from, output)
	case n.op == nil || i < 0 || i >= len(n.inputs) && (n.inputNames != nil || !n.op.Variadic && !n.op.IsUnknown()):
		e.recordError("%s has no input %d", name, i)
	case e.findDescendants(n)[r.node]:
		e.recordError("%s depends on %s, so the edge would create a cycle", from, name)
	case r.node.line.Start() > n.line.Start():
		e.ensureOutputLine()
		e.moveNodeBelow(e.nodesByName[name], e.nodesByName[from])
		e.connectInput(name, i, from, output)
	case i < len(n.inputs) && n.inputs[i].argIndex >= 0:
		e.setSource(n.call.Arguments[n.inputs[i].argIndex].Value.Replace(e.source, r.String()))
	case i >= len(n.inputNames) || i == n.positionalInputCount && n.call.KeywordIndex(n.inputNames[i]) < 0:
		e.setSource(n.call.InsertArgument(e.source, n.leadingArgCount+n.positionalInputCount, r.String()))
	default:
		e.setSource(n.setKeyword(e.source, n.inputNames[i], r.String()))
	}
}

// setKeyword replaces a keyword argument, or inserts it before the name argument.
func (n *node) setKeyword(source, keyword, literal string) string {
	if name := n.call.KeywordIndex("name"); name >= 0 && n.op != nil && n.call.KeywordIndex(keyword) < 0 {
		return n.call.InsertArgument(source, name, keyword+"="+literal)
	}
	return n.call.SetKeyword(source, keyword, literal)
}

func (e *editor) disconnectInput(name string, i int) {
	n := e.nodesByName[name]
	switch {
	case i < 0 || i >= len(n.inputs):
		e.recordError("%s has no input %d", name, i)
	case n.inputs[i].argIndex < 0:
	case n.inputNames != nil && i < n.positionalInputCount-1:
		e.setSource(n.call.Arguments[n.inputs[i].argIndex].Value.Replace(e.source, "None"))
	default:
		e.setSource(n.call.RemoveArgument(e.source, n.inputs[i].argIndex))
	}
}

func (e *editor) deleteNode(name string) {
	e.ensureOutputLine()
	n, replacement := e.nodesByName[name], outputRef{}
	if len(n.inputs) > 0 {
		replacement = n.inputs[0].outputRef
	}
	if replacement.node != nil {
		e.setSource(e.replaceUses(n, replacement.String()))
	} else {
		for _, consumer := range e.nodes {
			for i, in := range slices.Backward(consumer.inputs) {
				if in.node == n && e.err == nil {
					e.disconnectInput(consumer.name, i)
				}
			}
		}
		e.setOutputs(slices.DeleteFunc(slices.Clone(e.outputs), func(r outputRef) bool { return r.node.name == name }))
	}
	if n = e.nodesByName[name]; n.op == nil {
		for call, i := e.findShapeArgument(name); i >= 0 && e.err == nil; call, i = e.findShapeArgument(name) {
			e.setSource(call.RemoveArgument(e.source, i))
		}
	}
	if uses := e.findUses(e.nodesByName[name]); len(uses) > 0 {
		e.recordError("line %d still uses %s", uses[0][0].Location.Line, n.variable)
	}
	e.setSource(removeStatement(e.source, e.nodesByName[name].line))
}

func (e *editor) renameNode(oldName, name string) {
	if oldName == name {
		return
	}
	e.checkNameUnused(name)
	n := e.nodesByName[oldName]
	e.setSource(n.call.Arguments[n.findNameArgument()].Value.Replace(e.source, strconv.Quote(name)))
	if e.err != nil {
		return
	}
	if n = e.nodesByName[name]; n.variable == (nameSet{}).reserveIdentifier(oldName) && n.variable != e.OutputVariable() {
		e.setSource(e.renameVariable(n, e.collectIdentifiers().reserveIdentifier(name)))
	}
	for call, i := e.findShapeArgument(oldName); n.op == nil && i >= 0 && e.err == nil; call, i = e.findShapeArgument(oldName) {
		e.setSource(call.Arguments[i].Span.Replace(e.source, FormatShapeArgument(name, e.getSpanText(call.Arguments[i].Value))))
	}
}
