package analysis

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/output"
)

// Stage is one step in the sequence of settings from MXNet's plan to the default one.
type Stage struct {
	Name, Doc string
	// Settings accumulates the changes of this stage and the earlier ones.
	Settings   plan.Settings
	ArenaBytes int

	// preset, if set, resets the settings of the earlier stages. overrides holds pairs of a setting and its value.
	preset         string
	overrides      [][2]string
	isTrainingOnly bool
}

func enableSettings(names ...string) [][2]string {
	return sliceutil.Map(names, func(name string) [2]string { return [2]string{name, "on"} })
}

// StageDefinitions lists every stage, without Settings and ArenaBytes.
var StageDefinitions = []Stage{
	{Name: "MXNet's plan", Doc: "Pools of whole buffers, plus one temp space", preset: passes.MXNetPreset},
	{
		Name: "Offsets, largest first", Doc: "A value may take any address that is free throughout its live range",
		overrides: [][2]string{{"planner", string(plan.Greedy)}},
	},
	{
		Name: "Offsets, searched", Doc: "A heuristic and an exact search close the gap to the lower bound",
		overrides: [][2]string{{"planner", string(plan.Search)}},
	},
	{
		Name: "Fusion and layouts", Doc: "Values inside a fused operator are never materialized",
		overrides: enableSettings("fuse", "layout", "cse", "constants"),
	},
	{Name: "Ordering", Doc: "Branches are scheduled to minimize peak memory", overrides: enableSettings("ordering")},
	{
		Name: "Rematerialization (lean)", Doc: "Cheap activations are recomputed instead of saved",
		overrides: enableSettings("lean"), isTrainingOnly: true,
	},
	{
		Name: "Micro-batching (slicing)", Doc: "Independent samples are processed a few at a time",
		overrides: enableSettings("slicing"),
	},
	{Name: "The default plan", Doc: "Adds Winograd, and drops the remaining MXNet compatibility settings", preset: passes.DefaultPreset},
}

func planStages(g *graph.Graph, options plan.Options) ([]Stage, error) {
	var stages []Stage
	var settings plan.Settings
	for _, s := range StageDefinitions {
		if s.isTrainingOnly && len(options.Grads) == 0 {
			continue
		}
		var err error
		if settings, err = (output.SettingOverrides{Preset: s.preset, Values: s.overrides}).Apply(settings); err != nil {
			return nil, err
		}
		options.Settings = &settings
		p, err := passes.Build(g, options)
		if err != nil {
			return nil, err
		}
		s.Settings, s.ArenaBytes = settings, p.Bytes.Arena
		stages = append(stages, s)
	}
	return stages, nil
}

// compareMXNetSettings returns the memory of MXNet's plan for each combination of inplace and sharing.
func compareMXNetSettings(g *graph.Graph, options plan.Options) ([]passes.Comparison, error) {
	settings, err := passes.Preset(passes.MXNetPreset)
	if err != nil {
		return nil, err
	}
	options.Settings = &settings
	rows, err := passes.Compare(g, options)
	if err == nil && len(options.Grads) == 0 {
		rows = rows[:len(rows)-1] // without gradients, the forward-only row is redundant
	}
	return rows, err
}
