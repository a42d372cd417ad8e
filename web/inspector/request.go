package inspector

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector/internal/measure"
)

// Request asks the session to change the notebook or to use the engine. It is one of the types in this file.
type Request interface{ isRequest() }

// SetSwitches changes the notebook's pass settings.
type SetSwitches struct{ output.SettingOverrides }

func newSettingRequest(name, value string) SetSwitches {
	return SetSwitches{output.SettingOverrides{Values: [][2]string{{name, value}}}}
}

// Reveal highlights a source line.
type Reveal struct{ Location diag.Location }

// Download sends a file for the browser to save.
type Download struct {
	Name, MediaType string
	Content         []byte
}

// SaveParams downloads the graph's weights as a .params file.
type SaveParams struct{}

// MakeEditable converts the shown graph to a graph cell with the same weights. Without a graph it adds a new graph cell.
type MakeEditable struct{}

// Edit changes the graph cell, and reruns it.
type Edit struct{ graphcell.Edit }

// Train adds a cell that trains the graph cell's network.
type Train struct{}

// Undo reverts the last edit of the canvas or, if Redo is set, applies it again.
type Undo struct{ Redo bool }

// MeasureTask times the shown plan, and compares it with the pinned one if the user asked for that.
// The session calls Run, on any goroutine, and must pass the result to ApplyMeasurement.
type MeasureTask struct{ measure.Task }

// CompareEngines runs a MeasureTask, and then passes the peer engine's Timing of the same plan to ShowPeerTiming.
type CompareEngines struct{ MeasureTask }

// EndEngineComparison stops the peer engine.
type EndEngineComparison struct{}

func (SetSwitches) isRequest()         {}
func (Reveal) isRequest()              {}
func (Download) isRequest()            {}
func (SaveParams) isRequest()          {}
func (MakeEditable) isRequest()        {}
func (Edit) isRequest()                {}
func (Train) isRequest()               {}
func (Undo) isRequest()                {}
func (MeasureTask) isRequest()         {}
func (EndEngineComparison) isRequest() {}
