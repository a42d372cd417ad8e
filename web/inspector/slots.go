package inspector

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/budgetview"
	"github.com/glassnet/glassnet/web/inspector/internal/compareview"
	"github.com/glassnet/glassnet/web/inspector/internal/detailsview"
	"github.com/glassnet/glassnet/web/inspector/internal/editor"
	"github.com/glassnet/glassnet/web/inspector/internal/frame"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/logview"
	"github.com/glassnet/glassnet/web/inspector/internal/memoryview"
	"github.com/glassnet/glassnet/web/inspector/internal/metricview"
	"github.com/glassnet/glassnet/web/inspector/internal/passview"
	"github.com/glassnet/glassnet/web/inspector/internal/profileview"
	"github.com/glassnet/glassnet/web/inspector/internal/settingsview"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

const (
	overviewTab = "Overview"
	graphTab    = "Graph"
	memoryTab   = "Memory"
	budgetTab   = "Budget"
	passesTab   = "Passes"
	logTab      = "Log"
	profileTab  = "Profile"
	compareTab  = "Compare"
)

var (
	allTabs       = []string{overviewTab, graphTab, memoryTab, budgetTab, passesTab, logTab, profileTab, compareTab}
	graphPaneTabs = []string{overviewTab, graphTab, passesTab}
	memoryMapTabs = []string{overviewTab, memoryTab, budgetTab}
)

// slot is a named region of the page, with the function that passes its view the inspector's state.
type slot struct {
	name string
	tabs []string // on which the slot is visible
	// isCacheable is set if the content changes only with Inspector.epoch, so it is rendered once per epoch.
	isCacheable    bool
	buildComponent func(*Inspector, widgets.Context) templ.Component
}

var slots = []slot{
	{"frame", allTabs, true, func(*Inspector, widgets.Context) templ.Component { return frame.Skeleton() }},
	{"figures", allTabs, true, func(in *Inspector, c widgets.Context) templ.Component {
		return metricview.Bar(c, in.baseline, in.current.IsDraft() && in.findAnalysis(analysis.ExactSearch) == nil)
	}},
	{"switches", allTabs, true, func(in *Inspector, _ widgets.Context) templ.Component {
		return settingsview.Bar(in.current.Plan, in.isStatic || in.current.Target.Plan == nil)
	}},
	{"tabs", allTabs, false, func(in *Inspector, c widgets.Context) templ.Component {
		fallbacks := logview.View{Context: c, State: in.log}.ListFallbacks()
		return frame.TabBar(in.current, in.listTabs(), in.tab, map[string]int{logTab: len(fallbacks)})
	}},
	{"notice", allTabs, false, func(in *Inspector, c widgets.Context) templ.Component {
		return frame.Notice(c, in.actionError, in.isOnCanvas(), in.tab != logTab)
	}},
	{"tools", graphPaneTabs, true, func(in *Inspector, _ widgets.Context) templ.Component {
		if in.isStatic {
			return graphview.StaticToolbar(in.scene(), &in.graph)
		}
		return graphview.Toolbar(in.scene(), &in.graph, in.tab == graphTab, editor.Controls(in.current, in.isOnCanvas()))
	}},
	{"matches", graphPaneTabs, false, func(in *Inspector, _ widgets.Context) templ.Component {
		return in.scene().SearchResults(in.graph.Query)
	}},
	{"graph", graphPaneTabs, true, func(in *Inspector, _ widgets.Context) templ.Component {
		return in.scene().Pane(in.generation, in.isStatic)
	}},
	{"map", memoryMapTabs, true, func(in *Inspector, c widgets.Context) templ.Component {
		return memoryview.View{Context: c, State: in.memory}.Map(in.generation)
	}},
	{"scrubber", memoryMapTabs, false, func(in *Inspector, c widgets.Context) templ.Component {
		return memoryview.View{Context: c, State: in.memory}.Scrubber()
	}},
	{"brief", []string{overviewTab}, false, func(in *Inspector, c widgets.Context) templ.Component {
		return logview.View{Context: c, State: in.log}.Summary(logTab)
	}},
	{"memory", []string{memoryTab}, false, func(in *Inspector, c widgets.Context) templ.Component {
		return memoryview.View{Context: c, State: in.memory}.Tables()
	}},
	{"budget", []string{budgetTab}, true, func(in *Inspector, c widgets.Context) templ.Component {
		return budgetview.Page(c, in.findAnalysis(analysis.TradeOff))
	}},
	{"pass-list", []string{passesTab}, true, func(in *Inspector, c widgets.Context) templ.Component {
		return passview.View{Context: c, State: in.passes}.List()
	}},
	{"passes", []string{passesTab}, true, func(in *Inspector, c widgets.Context) templ.Component {
		return passview.View{Context: c, State: in.passes}.Page()
	}},
	{"log", []string{logTab}, false, func(in *Inspector, c widgets.Context) templ.Component {
		return logview.View{Context: c, State: in.log}.Page()
	}},
	{"profile", []string{profileTab}, true, func(in *Inspector, c widgets.Context) templ.Component {
		return profileview.View{Context: c, Engines: in.engines}.Page(in.generation)
	}},
	{"compare", []string{compareTab}, true, func(in *Inspector, c widgets.Context) templ.Component {
		return compareview.View{Context: c, State: in.comparison, Savings: in.findAnalysis(analysis.Savings)}.Page()
	}},
	{"details", allTabs, false, (*Inspector).buildDetails},
	{"marks", allTabs, false, func(in *Inspector, _ widgets.Context) templ.Component {
		return frame.Markers(in.computeHighlights(), in.selectedNode())
	}},
}

func (in *Inspector) viewContext() widgets.Context {
	return widgets.Context{Network: in.current, IsStatic: in.isStatic, IsMeasuring: in.isMeasuring, RowLimit: in.rowLimit}
}

func (in *Inspector) newEditor() editor.Editor {
	return editor.Editor{Context: in.viewContext(), State: &in.editor, Selection: in.selection}
}

func (in *Inspector) buildDetails(c widgets.Context) templ.Component {
	if in.isOnCanvas() {
		return in.newEditor().Panel()
	}
	view := detailsview.View{Context: c, Selection: in.selection}
	if n := in.selectedNode(); n != nil {
		return view.NodePanel(n)
	}
	if it := in.scene().FindItem(in.selection.Key); it != nil && it.Scope != nil {
		return view.ScopePanel(it, in.scene().ListNodes(it))
	}
	return templ.NopComponent
}

// A report omits the tabs that need replanning if the plan has more than maxReplannedSteps steps.
const maxReplannedSteps = 3000

// listTabs omits from a report the tabs that would be empty, or slow to compute.
func (in *Inspector) listTabs() []string {
	if !in.isStatic {
		return allTabs
	}
	w := in.current
	canReplan := w.IsComplete && len(w.Plan.Steps) <= maxReplannedSteps
	isOmitted := map[string]bool{
		profileTab: w.Measurement == nil,
		budgetTab:  !canReplan || !w.Plan.ComputesGradients(),
		compareTab: !w.IsComplete || in.comparison.Pinned == nil && !canReplan,
	}
	return slices.DeleteFunc(slices.Clone(allTabs), func(name string) bool { return isOmitted[name] })
}
