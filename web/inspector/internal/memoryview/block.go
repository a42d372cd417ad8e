package memoryview

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// kindLegend is indexed by model.BlockKind.
var kindLegend = []widgets.LegendEntry{
	model.ActivationBlock: {Color: widgets.Blue, Label: "activations"},
	model.GradientBlock:   {Color: widgets.Orange, Label: "gradients"},
	model.RecomputedBlock: {Color: widgets.Purple, Label: "recomputed"},
	model.WorkspaceBlock:  {Color: widgets.Gray, Label: "workspace"},
}

// listKinds returns the kinds that occur in t, in legend order.
func listKinds(t *model.Timeline) []model.BlockKind {
	var kinds []model.BlockKind
	for kind := range model.BlockKind(len(kindLegend)) {
		if slices.ContainsFunc(t.Blocks, func(b model.Block) bool { return b.Kind == kind }) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func buildLegend(w *model.Network) []widgets.LegendEntry {
	entries := sliceutil.Map(listKinds(w.Timeline()), func(kind model.BlockKind) widgets.LegendEntry { return kindLegend[kind] })
	if slices.ContainsFunc(w.Timeline().Blocks, func(b model.Block) bool { return b.IsInPlace }) {
		entries = append(entries, widgets.LegendEntry{Color: widgets.Blue + " gi-in-place", Label: "in place"})
	}
	if len(w.Plan.MicroBatchLoops) > 0 {
		entries = append(entries, widgets.LegendEntry{Color: "sliced", Label: "micro-batched"})
	}
	return append(entries, widgets.LegendEntry{Color: widgets.DashedLine, Label: "lower bound"})
}

func formatBlockKey(w *model.Network, b model.Block) string {
	if b.Value == nil {
		return w.Key(b.Step.Node)
	}
	return model.FormatPort(w.Key(b.Step.Node), b.Value.Index)
}

// formatBlockLabel returns "" for temp space, which the legend identifies.
func formatBlockLabel(b model.Block) string {
	if b.Value == nil {
		return ""
	}
	if forward := b.Step.Node.Forward(); forward != nil && b.Value.Index < len(forward.Inputs) {
		return "∇" + format.ShortenName(forward.Inputs[b.Value.Index].Node.Root().Name)
	}
	return format.ShortenName(strings.TrimSuffix(b.Value.Name(), "_output"))
}

func formatBlockTooltip(b model.Block) string {
	if b.Value == nil {
		return "temp space of " + format.ShortenName(b.Step.Node.Name) + ": " + format.Size(b.Bytes)
	}
	tooltip := format.ShortenName(b.Value.Name()) + ": " + format.Size(b.Bytes)
	if b.IsInPlace {
		tooltip += ", written in place"
	}
	return tooltip
}

func formatBlockClass(b model.Block) string {
	class := "gi-block " + kindLegend[b.Kind].Color.Class()
	if b.IsInPlace {
		class += " gi-in-place"
	}
	return class
}
