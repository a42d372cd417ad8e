// Package mxnet reads and writes MXNet's -symbol.json and .params files, in every layout from 0.7 on.
package mxnet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/textencoding"
)

// Limits on a symbol file.
const (
	MaxSubgraphDepth = 32
	// maxOutputs bounds the output count of an unknown operator, which is inferred from the references to it.
	maxOutputs = 1 << 16
)

type symbolJSON struct {
	Nodes      []nodeJSON     `json:"nodes"`
	ArgNodes   []int          `json:"arg_nodes"`
	NodeRowPtr []int          `json:"node_row_ptr"`
	Heads      [][]int        `json:"heads"`
	Attrs      map[string]any `json:"attrs,omitempty"`
}

type nodeJSON struct {
	Op        string              `json:"op"`
	Name      string              `json:"name"`
	Attrs     map[string]attrText `json:"attrs,omitempty"`
	Attr      map[string]attrText `json:"attr,omitempty"`  // until 0.12
	Param     map[string]attrText `json:"param,omitempty"` // until 0.8
	Inputs    [][]int             `json:"inputs"`
	Subgraphs []symbolJSON        `json:"subgraphs,omitempty"`
}

// attrText is an attribute value. MXNet writes strings, but edited files also contain 3, true and [3, 3].
type attrText string

func (t *attrText) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(t))
	}
	*t = attrText(strings.Join(strings.Fields(strings.ReplaceAll(string(raw), "null", "None")), " "))
	return nil
}

// ReadSymbol parses a -symbol.json file; name is used in error locations. An operator that registry lacks becomes a
// placeholder, so that the graph can still be drawn and saved.
func ReadSymbol(name string, content []byte, registry *graph.Registry) (*graph.Graph, error) {
	text, err := textencoding.Decode(content)
	if err != nil {
		return nil, diag.InFile(name, err)
	}
	var symbol symbolJSON
	if err := json.Unmarshal(text, &symbol); err != nil {
		return nil, newJSONError(name, text, err)
	}
	if versionAttr, _ := symbol.Attrs[versionKey].([]any); len(versionAttr) == 2 {
		if release, _ := versionAttr[1].(float64); release < 10000 {
			delete(symbol.Attrs, versionKey) // upgradeAttrs converts a pre-1.0 file to the current layout
		}
	}
	g, err := symbolReader{registry, diag.Location{File: name}, symbol.Attrs}.readGraph(symbol, 0)
	return g, diag.InFile(name, err)
}

func newJSONError(name string, text []byte, err error) error {
	offset, jsonErr := len(text), diag.New("bad-file", "not a symbol file: %w", err)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if offset = int(syntax.Offset); strings.HasPrefix(syntax.Error(), "unexpected end") {
			jsonErr = diag.New("bad-file", "unexpected end of JSON: the file is empty or truncated")
		}
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = int(mismatch.Offset)
		jsonErr = diag.New("bad-file", "not a symbol file: %s cannot be a JSON %s",
			cmp.Or(mismatch.Field, "the top-level value"), mismatch.Value)
	}
	before := text[:min(offset, len(text))]
	return jsonErr.At(diag.Location{File: name, Line: 1 + bytes.Count(before, []byte("\n"))})
}

type symbolReader struct {
	registry  *graph.Registry
	location  diag.Location
	fileAttrs map[string]any
}

func (r symbolReader) readGraph(symbol symbolJSON, depth int) (*graph.Graph, error) {
	switch {
	case len(symbol.Nodes) == 0 || len(symbol.Heads) == 0:
		return nil, diag.New("bad-file", `not a symbol file: "nodes" or "heads" is missing or empty`)
	case depth > MaxSubgraphDepth:
		return nil, diag.New("too-large", "subgraphs are nested more than %d deep", MaxSubgraphDepth)
	}
	attrs := upgradeAttrs(symbol.Nodes)
	outputCounts := countReferencedOutputs(symbol)
	var nodes []*graph.Node
	variables := map[string]*graph.Node{}
	for i, raw := range symbol.Nodes {
		draft := graph.Draft{
			Name: raw.Name, Attrs: attrs[i], Location: r.location,
			Provenance: &graph.Provenance{FileAttrs: r.fileAttrs, OpName: raw.Op},
		}
		if raw.Op == "null" {
			// A .params file has one array per name, so variables with equal names are merged.
			if variables[raw.Name] == nil {
				variables[raw.Name] = graph.NewVariable(draft)
			}
			nodes = append(nodes, variables[raw.Name])
			continue
		}
		n, err := r.readOperator(raw, draft, nodes, outputCounts[i], depth)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	heads, err := resolveReferences(symbol.Heads, nodes, `"heads"`)
	if err != nil {
		return nil, err
	}
	return graph.New(heads...), nil
}

func (r symbolReader) readOperator(raw nodeJSON, draft graph.Draft, precedingNodes []*graph.Node, outputCount, depth int) (*graph.Node, error) {
	var err error
	if draft.Inputs, err = resolveReferences(raw.Inputs, precedingNodes, "the node "+raw.Name); err != nil {
		return nil, err
	}
	for _, inner := range raw.Subgraphs {
		subgraph, err := r.readGraph(inner, depth+1)
		if err != nil {
			return nil, err
		}
		draft.Subgraphs = append(draft.Subgraphs, subgraph)
	}
	op := r.registry.Lookup(raw.Op)
	if op == nil {
		op = graph.NewUnknownOp(raw.Op, max(outputCount, 1))
	}
	for key, value := range maps.Clone(draft.Attrs) {
		// User annotations: MXNet accepts them on an operator without attributes, and until 0.8 stored them in "attr",
		// separately from "param".
		_, isLegacyAttr := raw.Attr[key]
		if !op.IsUnknown() && (op.Attrs == nil || isLegacyAttr && raw.Param != nil) && !graph.IsAnnotation(key) &&
			key != graph.CountAttr {
			delete(draft.Attrs, key)
			draft.Attrs["__"+key+"__"] = value
		}
	}
	return op.New(draft)
}

// resolveReferences converts [node, output, version] references to values. nodes holds only the preceding nodes, which
// rules out cycles.
func resolveReferences(references [][]int, nodes []*graph.Node, owner string) ([]graph.Value, error) {
	values := make([]graph.Value, len(references))
	for i, reference := range references {
		switch {
		case len(reference) < 2:
			return nil, diag.New("bad-file", "%s has the reference %v, which is not [node, output]", owner, reference)
		case reference[0] < 0 || reference[0] >= len(nodes):
			return nil, diag.New("bad-file", "%s refers to node %d, but only nodes 0 to %d come before it",
				owner, reference[0], len(nodes)-1).WithNote("nodes must be listed after their inputs, and form no cycle")
		case reference[1] < 0 || reference[1] >= nodes[reference[0]].NumOutputs():
			n := nodes[reference[0]]
			return nil, diag.New("bad-file", "%s refers to output %d of %v, which has %s",
				owner, reference[1], n, diag.FormatCount(n.NumOutputs(), "output"))
		}
		values[i] = nodes[reference[0]].Out(reference[1])
	}
	return values, nil
}

// countReferencedOutputs returns, by node index, the highest referenced output index plus one.
func countReferencedOutputs(symbol symbolJSON) map[int]int {
	counts := map[int]int{}
	addReferences := func(references [][]int) {
		for _, reference := range references {
			if len(reference) >= 2 && reference[1] < maxOutputs {
				counts[reference[0]] = max(counts[reference[0]], reference[1]+1)
			}
		}
	}
	for _, n := range symbol.Nodes {
		addReferences(n.Inputs)
	}
	addReferences(symbol.Heads)
	return counts
}
