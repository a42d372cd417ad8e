package mxnet

import (
	"encoding/json"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
)

const (
	// writtenVersion is the MXNet release whose layout WriteSymbol produces: 1.5.1.
	writtenVersion = 10501
	versionKey     = "mxnet_version"
	numpyKey       = "is_np_shape"
)

// collectFileAttrs returns the top-level attributes to write for g, preserving those of its source file.
func collectFileAttrs(g *graph.Graph) map[string]any {
	attrs := map[string]any{versionKey: []any{"int", writtenVersion}}
	for _, n := range g.Nodes {
		if n.Provenance != nil {
			maps.Copy(attrs, n.Provenance.FileAttrs)
		} else if strings.HasPrefix(n.OpName(), "_np") {
			attrs[numpyKey] = []any{"int", 1}
		}
	}
	return attrs
}

// getSerializedOpName preserves the source file's operator name for NumPy-mode operators, whose names vary by release.
func getSerializedOpName(n *graph.Node) string {
	if n.Provenance != nil && (strings.HasPrefix(n.Provenance.OpName, "_np") || n.Provenance.OpName == "_rnn_param_concat") {
		return n.Provenance.OpName
	}
	return n.OpName()
}

// WriteSymbol writes g as a -symbol.json file, or returns the error of CheckWritable.
func WriteSymbol(w io.Writer, g *graph.Graph) error {
	if err := CheckWritable(g); err != nil {
		return err
	}
	symbol := encodeSymbol(g)
	symbol.Attrs = collectFileAttrs(g)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(symbol)
}

func encodeSymbol(g *graph.Graph) symbolJSON {
	symbol := symbolJSON{ArgNodes: []int{}, NodeRowPtr: []int{0}}
	index := make(map[*graph.Node]int, len(g.Nodes))
	encodeReferences := func(values []graph.Value) [][]int {
		arrays := make([][]int, len(values))
		for i, v := range values {
			arrays[i] = []int{index[v.Node], v.Index, 0}
		}
		return arrays
	}
	initializers := g.Initializers()
	for i, n := range g.Nodes {
		index[n] = i
		raw := nodeJSON{Op: getSerializedOpName(n), Name: n.Name, Attrs: map[string]attrText{}, Inputs: encodeReferences(n.Inputs)}
		for key, value := range n.Attrs {
			raw.Attrs[key] = attrText(value)
		}
		// MXNet applies an operator's default initializers when it composes a symbol, and not when it loads one.
		if text := initializers[n]; text != "" && n.Provenance == nil {
			raw.Attrs[graph.InitKey] = attrText(text)
		}
		if n.IsVariable() {
			symbol.ArgNodes = append(symbol.ArgNodes, i)
		} else if n.Op.Variadic && len(n.Subgraphs) == 0 && n.Attrs[graph.CountAttr] == "" {
			raw.Attrs[graph.CountAttr] = attrText(strconv.Itoa(len(n.Inputs)))
		}
		for _, subgraph := range n.Subgraphs {
			raw.Subgraphs = append(raw.Subgraphs, encodeSymbol(subgraph))
		}
		symbol.Nodes = append(symbol.Nodes, raw)
		symbol.NodeRowPtr = append(symbol.NodeRowPtr, symbol.NodeRowPtr[i]+n.NumOutputs())
	}
	symbol.Heads = encodeReferences(g.Outputs)
	return symbol
}
