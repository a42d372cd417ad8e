package inspector

import (
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/budgetview"
	"github.com/glassnet/glassnet/web/inspector/internal/compareview"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/passview"
	"github.com/glassnet/glassnet/web/inspector/internal/settingsview"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// Apply performs an action from the page, and returns a request for the session or nil.
// The next call of Changes also shows a returned error.
func (in *Inspector) Apply(message []byte) (request Request, err error) {
	defer func() {
		if err != nil {
			request = nil
			in.ShowError(err)
		}
	}()
	defer diag.Recover(&err)
	a, err := action.Parse(message)
	if err != nil {
		return nil, err
	}
	in.actionError = nil
	return in.applyAction(a)
}

// applyAction handles the actions that need not start a new epoch, and passes the others to applyViewAction.
func (in *Inspector) applyAction(a action.Action) (Request, error) {
	switch a.Do {
	case "select":
		return in.selectPort(a.Value, a.Name)
	case "move":
		return in.moveSelection(a)
	case "search":
		in.graph.Query = a.Value
		return nil, nil
	case "find":
		return in.selectBestMatch()
	case "step":
		return nil, in.memory.SelectStep(in.current, a.Value)
	case "reveal":
		line, err := strconv.Atoi(a.Value)
		if err != nil || line < 1 {
			return nil, action.Errorf("invalid line number %q", format.ShortenName(a.Value))
		}
		return Reveal{diag.Location{File: a.Name, Line: line}}, nil
	case "switch", "preset", "stage", "budget":
		return in.applySettingsAction(a)
	case "save":
		return in.saveFile(a.Value)
	case "fold":
		if err := in.graph.ToggleScope(in.scene(), a.Value); err != nil {
			return nil, err
		}
		in.epoch++
		return nil, nil
	case "dismiss":
		return nil, nil
	case "add", "filter", "choose", "connect", "delete", "rename", "set", "undo", "redo", "train":
		return in.applyEditAction(a)
	}
	in.epoch++
	return in.applyViewAction(a)
}

func (in *Inspector) applySettingsAction(a action.Action) (Request, error) {
	switch a.Do {
	case "preset":
		settings, err := passes.Preset(a.Value)
		return SetSwitches{output.SettingOverrides{Preset: settings.Preset}}, err
	case "stage":
		settings, err := compareview.FindStageSettings(in.findAnalysis(analysis.Savings), a.Value)
		return SetSwitches{output.SettingOverrides{Preset: settings.Preset, Values: settingsview.ListOverrides(settings)}}, err
	case "budget":
		budget, err := budgetview.ParseSliderPosition(in.findAnalysis(analysis.TradeOff), a.Value)
		return newSettingRequest("budget", format.ExactSize(budget)), err
	}
	if in.current.FindReport(a.Name) != nil {
		in.passes.Pass = a.Name // the Passes tab follows the last changed setting
	}
	settings := in.current.Plan.Settings // a copy, on which ApplySetting validates the value
	return newSettingRequest(a.Name, a.Value), passes.ApplySetting(&settings, a.Name, a.Value)
}

func (in *Inspector) applyEditAction(a action.Action) (Request, error) {
	if !in.isOnCanvas() {
		return nil, action.Errorf("cannot apply action %s: the graph is not being edited", a.Do)
	}
	var edit graphcell.Edit
	var err error
	switch e := in.newEditor(); a.Do {
	case "add":
		in.editor.IsAdding = true
		return nil, nil
	case "filter":
		in.editor.Filter = a.Value
		return nil, nil
	case "undo", "redo":
		return Undo{Redo: a.Do == "redo"}, nil
	case "train":
		return Train{}, nil
	case "choose":
		edit, err = e.AddNode(a.Value)
	case "connect":
		edit, err = e.ConnectPorts(a.Value, a.Name)
	case "rename":
		edit, err = e.RenameNode(a.Name, a.Value)
	case "set":
		edit, err = e.SetAttribute(a.Name, a.Value)
	case "delete":
		if edit, err = e.DeleteSelection(); err == nil {
			in.setSelection(model.Selection{})
		}
	}
	return Edit{edit}, err
}

func (in *Inspector) applyViewAction(a action.Action) (Request, error) {
	switch a.Do {
	case "tab":
		in.rowLimit = widgets.InitialRowLimit
		return nil, a.StoreChoice(&in.tab, allTabs)
	case "colour":
		err := a.StoreChoice(&in.graph.Coloring, graphview.Colorings)
		if err != nil || a.Value != graphview.ByTime || in.current.Measurement != nil {
			return nil, err
		}
		return in.startMeasurement(false)
	case "edit":
		in.isEditing, in.tab, in.selection.ConsumerKey = !in.isOnCanvas(), graphTab, ""
		if in.current.Target.Canvas == nil {
			return MakeEditable{}, nil
		}
	case "backward":
		in.graph.ShowBackward = !in.graph.ShowBackward
	case "verbose":
		in.graph.ShowEdgeDetails = !in.graph.ShowEdgeDetails
	case "fold-all":
		in.graph.ResetFolding(graphview.Folded)
	case "unfold-all":
		in.graph.Folding = graphview.Flat
	case "explain":
		in.tab = passesTab
		fallthrough
	case "pass":
		return nil, a.StoreChoice(&in.passes.Pass, in.current.PassNames())
	case "verdict":
		return nil, a.StoreChoice(&in.passes.Filter, passview.Filters)
	case "more":
		in.rowLimit = min(4*in.rowLimit, widgets.MaxRowLimit)
	case "profile":
		return in.startMeasurement(false)
	case "race":
		return in.startEngineComparison()
	case "end-race":
		in.ShowPeerTiming(nil, nil)
		return EndEngineComparison{}, nil
	case "pin":
		if !in.current.IsComplete {
			return nil, action.Errorf("cannot pin an incomplete plan")
		}
		in.comparison = compareview.State{Pinned: in.current}
	case "unpin":
		in.comparison = compareview.State{}
	case "compare":
		return in.startMeasurement(true)
	default:
		return nil, action.Errorf("unknown inspector action %q", format.ShortenName(a.Do))
	}
	return nil, nil
}
