// Package compareview renders the Compare tab: the savings of each setting, or a pinned plan beside the current one.
package compareview

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/measure"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/settingsview"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// State is the pinned plan, and its comparison with the current one.
type State struct {
	// Pinned is nil unless the user has pinned a plan.
	Pinned *model.Network
	// Differences is nil until both plans have been run.
	Differences []measure.Difference
}

// View renders the Compare tab.
type View struct {
	widgets.Context
	State State
	// Savings is nil while its analysis runs.
	Savings *analysis.Result
}

// FindStageSettings returns the settings of the stage with a name. savings may be nil.
func FindStageSettings(savings *analysis.Result, name string) (plan.Settings, error) {
	if savings != nil {
		for _, stage := range savings.Stages {
			if stage.Name == name {
				return stage.Settings, nil
			}
		}
	}
	return plan.Settings{}, action.Errorf("unknown stage %q", format.ShortenName(name))
}

// describePlan includes the title of w only if the two compared networks have different titles.
func (v View) describePlan(w *model.Network) string {
	description := settingsview.Describe(w.Plan.Settings)
	if v.State.Pinned.Target.Title != v.Network.Target.Title {
		return format.ShortenName(w.Target.Title) + ", " + description
	}
	return description
}

func summarizeDifferences(differences []measure.Difference) string {
	switch {
	case !slices.ContainsFunc(differences, func(d measure.Difference) bool { return d.IsComparable }):
		return "none has the same name and shape in both"
	case differences[0].MaxDifference == 0:
		return "equal in every element"
	}
	return fmt.Sprintf("the largest difference is %.3g", differences[0].MaxDifference)
}

// formatMXNetSize rounds down to whole MiB, as MXNet does, except below 100 MiB.
func formatMXNetSize(byteCount int) string {
	if byteCount < 100<<20 {
		return format.Size(byteCount)
	}
	return fmt.Sprintf("%d MiB", byteCount>>20)
}
