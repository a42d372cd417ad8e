// Package inspector shows a plan: its graph, memory, passes, log and profile.
//
// This package holds the state, applies the page's actions, and passes each view in internal/ its inputs.
// Apply takes an action, and Changes returns the HTML fragments that the page must update.
// Every fragment has a bounded size, regardless of the size of the graph.
package inspector

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/compareview"
	"github.com/glassnet/glassnet/web/inspector/internal/editor"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/logview"
	"github.com/glassnet/glassnet/web/inspector/internal/measure"
	"github.com/glassnet/glassnet/web/inspector/internal/memoryview"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/passview"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
	"github.com/glassnet/glassnet/web/internal/layout"
)

// Target is a network to inspect.
type Target = model.Target

// Inspector holds the inspected network and the state of each view. Create one with New.
// It is not safe for concurrent use.
type Inspector struct {
	history
	viewState
	log        logview.State
	comparison compareview.State
	engines    *measure.EngineComparison
	analyses   analysis.Cache

	actionError *diag.Error
	isMeasuring bool
	// isStatic is set while exporting, since no session handles the actions of a saved file.
	isStatic bool

	// epoch increases with each change that invalidates the scene and the cacheable fragments.
	epoch       int
	rendered    map[string]renderedFragment
	layouts     layout.Cache
	cachedScene *graphview.Scene
	sceneEpoch  int
}

// viewState holds the user's choices.
type viewState struct {
	tab       string
	rowLimit  int
	selection model.Selection
	isEditing bool

	graph  graphview.State
	memory memoryview.State
	passes passview.State
	editor editor.State
}

// New returns an inspector without a network.
func New() *Inspector {
	return &Inspector{
		history: history{current: model.NewNetwork(Target{})},
		viewState: viewState{
			tab: overviewTab, rowLimit: widgets.InitialRowLimit, graph: graphview.NewState(), passes: passview.NewState(),
		},
		analyses: analysis.Cache{},
		rendered: map[string]renderedFragment{},
	}
}

// Show replaces the target. If it differs from the previous one only by settings or a few edits, the view state is
// preserved and the metrics show their change.
func (in *Inspector) Show(target Target) {
	shown := in.current.Target
	if target.Plan != nil && target.Plan == shown.Plan && target.Canvas == shown.Canvas && target.Title == shown.Title {
		return
	}
	next := model.NewNetwork(target)
	in.current, in.actionError = next, nil
	in.epoch++
	if next.IsEmpty() {
		return // the view state survives a cell that fails temporarily
	}
	isEditResult := in.editor.PendingName != "" && target.Canvas != nil
	if in.lastNonEmpty == nil || !next.IsRelatedTo(in.lastNonEmpty) && !isEditResult {
		in.startGeneration()
		in.comparison.Differences, in.selection, in.memory = nil, model.Selection{}, memoryview.State{}
		in.graph.ResetFolding(graphview.AutoFold)
	}
	if n := next.FindByName(in.editor.PendingName); in.editor.PendingName != "" && n != nil {
		in.setSelection(model.Selection{Key: next.Key(n)})
	}
	if isNewPlan := in.recordCurrent(); isNewPlan {
		in.comparison.Differences, in.memory = nil, memoryview.State{}
	}
}

// ShowLog replaces the runtime's events and its primitive cache, which may be nil.
func (in *Inspector) ShowLog(events []executor.Event, cache *dispatch.Cache) {
	in.log = logview.State{Events: events, Cache: cache}
}

// ShowError shows why a request failed, until the next action.
func (in *Inspector) ShowError(err error) {
	in.actionError, in.editor.PendingName = diag.From("failed", err), ""
}

// isOnCanvas reports whether the graph pane shows the graph cell for editing.
func (in *Inspector) isOnCanvas() bool {
	return in.isEditing && in.tab == graphTab && in.current.Target.Canvas != nil
}

// scene returns the contents of the graph pane, which it builds once per epoch.
func (in *Inspector) scene() *graphview.Scene {
	if in.cachedScene == nil || in.sceneEpoch != in.epoch {
		source := graphview.Source{Network: in.current, OnCanvas: in.isOnCanvas(), OnPassesTab: in.tab == passesTab}
		if source.OnPassesTab {
			source.PassDiff = in.passes.FindDiff(in.current)
		}
		in.cachedScene, in.sceneEpoch = graphview.NewScene(source, &in.graph, &in.layouts), in.epoch
	}
	return in.cachedScene
}
