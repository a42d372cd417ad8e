package editor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
)

// VariableEntry is the palette entry that adds a variable. No operator has this name.
const VariableEntry = "Variable"

// CommonEntries start the palette, in the order in which a first network needs them.
var CommonEntries = []string{
	VariableEntry, "FullyConnected", "Activation", "SoftmaxOutput", "Convolution", "Pooling", "BatchNorm", "Flatten",
	"Dropout", "Concat", "elemwise_add", "Embedding", "LinearRegressionOutput",
}

// PaletteEntry is an operator that can be added, or VariableEntry.
type PaletteEntry struct{ Name, Doc string }

func (e Editor) registry() *graph.Registry {
	if registry := e.Network.Plan.Options.Registry; registry != nil {
		return registry
	}
	return ops.Builtin()
}

// ListPalette returns the entries whose name, alias or help text contains State.Filter, the best match first.
func (e Editor) ListPalette() []PaletteEntry {
	filter := strings.ToLower(strings.TrimSpace(e.State.Filter))
	var entries []PaletteEntry
	sortKeys := map[string]int{}
	for _, op := range append(e.registry().Ops(), &graph.Op{Name: VariableEntry, Doc: "An input of the graph."}) {
		rank := rankMatch(op, filter)
		if rank < 0 {
			continue
		}
		order := slices.Index(CommonEntries, op.Name)
		if order < 0 {
			order = len(CommonEntries) + strings.Count(op.Name[:1], "_")
		}
		sortKeys[op.Name], entries = rank*(len(CommonEntries)+2)+order, append(entries, PaletteEntry{op.Name, op.Doc})
	}
	slices.SortStableFunc(entries, func(a, b PaletteEntry) int { return cmp.Compare(sortKeys[a.Name], sortKeys[b.Name]) })
	return entries
}

// rankMatch returns 0 if filter is empty or a whole name, 1 for a prefix, 2 for a substring, 3 for the help text, or -1.
func rankMatch(op *graph.Op, filter string) int {
	names := strings.ToLower(" " + op.Name + " " + strings.Join(op.Aliases, " ") + " ")
	return slices.Index([]bool{
		filter == "" || strings.Contains(names, " "+filter+" "),
		strings.Contains(names, " "+filter),
		strings.Contains(names, filter),
		strings.Contains(strings.ToLower(op.Doc), filter),
	}, true)
}

func (e Editor) describeInsertionPoint() string {
	switch n, consumer := e.selectedNode(), e.selectedConsumer(); {
	case consumer != nil:
		return "The new node goes between " + format.ShortenName(n.Name) + " and " + format.ShortenName(consumer.Name) + "."
	case n != nil:
		return "The new node reads " + format.ShortenName(n.Name) + "."
	}
	return "Select a node to add after it, or an edge to add on it. To connect two nodes, drag from the dot under one."
}
