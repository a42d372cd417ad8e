// Package memoryview renders the arena by address and time, the step scrubber, and the tables of the Memory tab.
package memoryview

import (
	"fmt"
	"strconv"

	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// State is the scrubber's position. The zero value follows the column with the most live bytes.
type State struct {
	// HasColumn is set once the user has selected column.
	HasColumn bool
	column    int
}

// SelectStep moves the scrubber. value is a column of w's timeline, or "peak".
func (s *State) SelectStep(w *model.Network, value string) error {
	if value == "peak" {
		*s = State{}
		return nil
	}
	column, err := strconv.Atoi(value)
	if err != nil || column < 0 || !w.IsComplete || column >= len(w.Timeline().Steps) {
		return action.Errorf("the plan has no step %q", format.ShortenName(value))
	}
	*s = State{true, column}
	return nil
}

// FindColumn returns the scrubber's column in t.
func (s *State) FindColumn(t *model.Timeline) int {
	if !s.HasColumn || s.column >= len(t.Steps) {
		return t.PeakColumn
	}
	return s.column
}

// View renders the memory of one network.
type View struct {
	widgets.Context
	State State
}

func formatColumn(t *model.Timeline, column int) string {
	if column == t.PeakColumn {
		return "the peak"
	}
	return fmt.Sprint("step ", column+1)
}
