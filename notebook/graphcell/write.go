package graphcell

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// InitialSource is the source of a new graph cell.
const InitialSource = `data = mx.sym.Variable("data", shape=(32, 64))
net = data
mx.plan(net, train=True)`

// nameSet is a set of names in use.
type nameSet map[string]bool

func (usedNames nameSet) reserveName(baseName string) string {
	name := baseName
	for i := 2; usedNames[name]; i++ {
		name = baseName + "_" + strconv.Itoa(i)
	}
	usedNames[name] = true
	return name
}

var (
	nonWordPattern = regexp.MustCompile(`\W`)
	// reservedIdentifiers lists common globals that a node's variable must not shadow.
	reservedIdentifiers = strings.Fields("mx np abs all any dict float int len list map max min pow print range round set slice str sum tuple type zip")
)

// reserveIdentifier reserves and returns an unused Python identifier derived from name.
func (usedNames nameSet) reserveIdentifier(name string) string {
	identifier := nonWordPattern.ReplaceAllString(name, "_")
	if !token.IsIdentifier(identifier) || slices.Contains(reservedIdentifiers, identifier) {
		identifier = "_" + identifier
	}
	return usedNames.reserveName(identifier)
}

// FormatGraph returns g as a graph cell, and the variable to which its last line assigns the outputs. specs overrides
// the variables' declared specs. Generated identifiers avoid usedNames. Graph variables keep their names, so the
// weights of g remain compatible.
func FormatGraph(g *graph.Graph, registry *graph.Registry, specs map[string]ndarray.Spec, usedNames []string) (source, variable string, err error) {
	if g, err = expandSubgraphs(g, registry); err != nil {
		return "", "", err
	}
	w := graphFormatter{specs: specs, identifiers: nameSet{}, nodes: map[*graph.Node]*node{}, useCounts: map[*graph.Node]int{}}
	for _, identifier := range usedNames {
		w.identifiers[identifier] = true
	}
	variable = w.identifiers.reserveName("net")
	w.assignNames(g)
	var text strings.Builder
	for _, n := range g.Nodes {
		if cellNode := w.nodes[n]; cellNode.variable != "" {
			line, err := w.formatNodeLine(n)
			if text.WriteString(line + "\n"); err != nil {
				return "", "", n.WrapError(err)
			}
		}
	}
	var outputs []outputRef
	for _, v := range g.Outputs {
		outputs = append(outputs, outputRef{w.nodes[v.Node], v.Index})
	}
	return text.String() + variable + " = " + formatOutputs(outputs), variable, nil
}

// expandSubgraphs recursively replaces each node that has subgraphs with its expansion.
func expandSubgraphs(g *graph.Graph, registry *graph.Registry) (*graph.Graph, error) {
	for previous := (*graph.Graph)(nil); previous != g; {
		var err error
		previous = g
		if g, err = g.Rewrite(func(n *graph.Node) (values []graph.Value, err error) {
			if len(n.Subgraphs) == 0 {
				return nil, nil
			}
			b := graph.NewBuilder(registry, n, n.Name)
			if n.Op.Expand != nil {
				values = n.Op.Expand(b, n)
			}
			if values == nil && b.Err() == nil {
				return nil, n.WrapError(diag.New("not-editable", "a graph cell cannot represent a node with subgraphs"))
			}
			return values, b.Err()
		}); err != nil {
			return nil, err
		}
	}
	return g, nil
}

type graphFormatter struct {
	specs       map[string]ndarray.Spec
	identifiers nameSet
	nodes       map[*graph.Node]*node
	useCounts   map[*graph.Node]int
}

// assignNames gives each node a unique name and, unless it can be an implicit variable, a Python identifier.
func (w graphFormatter) assignNames(g *graph.Graph) {
	usedNames, isImplicit := nameSet{}, map[*graph.Node]bool{}
	for _, v := range g.Outputs {
		w.useCounts[v.Node]++
	}
	for _, n := range g.Nodes {
		for _, v := range n.Inputs {
			w.useCounts[v.Node]++
		}
		if n.IsVariable() {
			usedNames[n.Name] = true
		}
	}
	for _, n := range g.Nodes {
		if w.nodes[n] = (&node{name: n.Name, outputCount: len(n.Visible())}); n.IsVariable() {
			continue
		}
		w.nodes[n].name = usedNames.reserveName(n.Name)
		for i, v := range n.Inputs {
			_, specified := w.specs[v.Node.Name]
			isImplicit[v.Node] = v.Node.IsVariable() && !specified && w.useCounts[v.Node] == 1 && !n.Op.Variadic && !n.Op.IsUnknown() &&
				v.Node.Name == w.nodes[n].name+"_"+n.InputNames()[i] &&
				maps.Equal(filterAnnotations(v.Node.Attrs), filterAnnotations(n.Attrs))
		}
	}
	for _, n := range g.Nodes {
		if !isImplicit[n] {
			w.nodes[n].variable = w.identifiers.reserveIdentifier(w.nodes[n].name)
		}
	}
}

func filterAnnotations(attrs graph.Attrs) graph.Attrs {
	annotations := maps.Clone(attrs)
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !graph.IsAnnotation(key) })
	return annotations
}

func (w graphFormatter) formatNodeLine(n *graph.Node) (string, error) {
	cellNode := w.nodes[n]
	if n.IsVariable() {
		attrs := graph.Attrs{}
		maps.Copy(attrs, filterAnnotations(n.Attrs))
		if spec, ok := w.specs[n.Name]; ok {
			maps.Copy(attrs, graph.Declare(spec))
		}
		return formatVariableLine(cellNode, attrs)
	}
	var inputs []string
	for i, v := range n.Inputs {
		if r := (outputRef{w.nodes[v.Node], v.Index}); r.node.variable != "" && len(inputs) == i {
			inputs = append(inputs, r.String())
		} else if r.node.variable != "" {
			inputs = append(inputs, n.InputNames()[i]+"="+r.String())
		}
		if v.Index >= len(v.Node.Visible()) {
			return "", diag.New("not-editable", "input %s is a hidden output, which a cell cannot reference", v.Name())
		}
	}
	cellNode.op = n.Op
	return formatOperatorLine(cellNode, inputs, n.Attrs), nil
}

func formatVariableLine(n *node, attrs graph.Attrs) (string, error) {
	spec, err := graph.NewVariable(graph.Draft{Name: n.name, Attrs: attrs}).Declared()
	args, annotations := []string{strconv.Quote(n.name)}, maps.Clone(attrs)
	for _, key := range []string{graph.ShapeKey, graph.DTypeKey, graph.StorageKey} {
		if keyword, literal := formatSpecArgument(key, spec); literal != "" {
			args = append(args, keyword+"="+literal)
		}
		delete(annotations, key)
	}
	return n.variable + " = " + symbolPrefix + "Variable(" + strings.Join(appendDictArgument(args, "attr", annotations), ", ") + ")", err
}

// formatSpecArgument returns the field of spec identified by key as a keyword and a literal. literal is "" if the field
// is unknown.
func formatSpecArgument(key string, spec ndarray.Spec) (keyword, literal string) {
	literal, known := graph.Declare(spec)[key]
	switch key {
	case graph.ShapeKey:
		return "shape", literal
	case graph.DTypeKey:
		keyword, literal = "dtype", strconv.Quote(spec.DType.String())
	default:
		keyword, literal = "stype", strconv.Quote(spec.Storage.String())
	}
	if !known {
		return keyword, ""
	}
	return keyword, literal
}

func formatOperatorLine(n *node, args []string, attrs graph.Attrs) string {
	function, dictKeyword := n.op.Name, "attr"
	if n.op.IsUnknown() {
		function, dictKeyword = standInFunction, "attrs"
		args = append([]string{strconv.Quote(n.op.Name)}, append(args, fmt.Sprint("outputs=", n.outputCount))...)
	} else {
		for _, a := range n.op.Attributes() {
			if text, isSet := attrs[a.Name]; isSet {
				args = append(args, a.Name+"="+formatAttribute(a, text))
			}
		}
		attrs = filterAnnotations(attrs)
	}
	args = appendDictArgument(append(args, "name="+strconv.Quote(n.name)), dictKeyword, attrs)
	return n.variable + " = " + symbolPrefix + function + "(" + strings.Join(args, ", ") + ")"
}

func appendDictArgument(args []string, keyword string, entries graph.Attrs) []string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		items = append(items, strconv.Quote(key)+": "+strconv.Quote(entries[key]))
	}
	if items == nil {
		return args
	}
	return append(args, keyword+"={"+strings.Join(items, ", ")+"}")
}

const numberRegexp = `-?(?:0|[1-9]\d{0,17})(?:\.\d+)?(?:e[-+]?\d{1,2})?`

var (
	scalarLiteralPattern = regexp.MustCompile(`^(?:True|False|` + numberRegexp + `)$`)
	tupleItemPattern     = regexp.MustCompile(`^(?:None|` + numberRegexp + `)$`)
)

// formatAttribute returns text as a Python literal. Unrecognized text becomes a string literal, which operators parse
// identically.
func formatAttribute(a graph.Attribute, text string) string {
	trimmed := strings.TrimSpace(text)
	items := strings.FieldsFunc(trimmed, func(r rune) bool { return strings.ContainsRune("()[], ", r) })
	switch {
	case trimmed == "None" && a.Default == "None", a.Type != "string" && scalarLiteralPattern.MatchString(trimmed):
		return trimmed
	case !strings.HasPrefix(a.Type, "tuple") || trimmed == "None" ||
		slices.ContainsFunc(items, func(item string) bool { return !tupleItemPattern.MatchString(item) }):
		return strconv.Quote(text)
	case len(items) == 1:
		items[0] += ","
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func formatOutputs(outputs []outputRef) string {
	items := sliceutil.Map(outputs, outputRef.String)
	if len(items) == 1 {
		return items[0]
	}
	return symbolPrefix + "Group([" + strings.Join(items, ", ") + "])"
}
