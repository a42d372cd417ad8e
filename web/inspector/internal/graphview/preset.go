package graphview

import "github.com/glassnet/glassnet/web/inspector/internal/model"

// A report draws every node only if there are at most maxReportBoxes, which bounds its size.
const maxReportBoxes = 700

// Preset is one of the fixed states in which an exported report offers the graph.
type Preset struct {
	name, coloring string
	folding        Folding
	showBackward   bool
}

// ListPresets returns the presets that apply to w, the default first.
func ListPresets(w *model.Network) []Preset {
	fitsUnfolded := len(w.Outline(w.Plan.Graph, true).Nodes) <= maxReportBoxes
	presets, folding := []Preset{{"Folded by scope", ByOperator, Folded, false}}, Folded
	if fitsUnfolded {
		presets, folding = append(presets, Preset{"Every node", ByOperator, Flat, false}), Flat
	}
	if fitsUnfolded && IsFlatByDefault(w) {
		presets = presets[1:]
	}
	if !w.IsComplete {
		return presets
	}
	if w.Plan.ComputesGradients() {
		presets = append(presets, Preset{"With backward nodes", ByOperator, folding, true})
	}
	for _, coloring := range Colorings[1:] {
		if coloring != ByTime || w.Measurement != nil {
			presets = append(presets, Preset{"Coloured by " + coloring, coloring, folding, false})
		}
	}
	return presets
}

// ApplyPreset sets Coloring, Folding and ShowBackward.
func (s *State) ApplyPreset(p Preset) {
	s.Coloring, s.Folding, s.ShowBackward = p.coloring, p.folding, p.showBackward
}

func (s *State) matchesPreset(p Preset) bool {
	return s.Coloring == p.coloring && s.Folding == p.folding && s.ShowBackward == p.showBackward
}
