package session

import (
	"slices"

	"github.com/glassnet/glassnet/notebook/graphcell"
)

// maxUndoSteps is the capacity of the undo stack.
const maxUndoSteps = 200

// textEdit replaces a cell's oldSource with newSource.
type textEdit struct {
	cellID               int
	oldSource, newSource string
}

// editHistory holds the undo and redo stacks of canvas edits.
type editHistory struct{ undoStack, redoStack []textEdit }

func (s *session) editGraph(edit graphcell.Edit) error {
	c := s.inspectedCell
	source, _, err := graphcell.ApplyEdit(c.source, s.runtime.Registry(), edit)
	if err != nil || source == c.source {
		return err
	}
	s.undoStack, s.redoStack = append(s.undoStack[max(0, len(s.undoStack)+1-maxUndoSteps):], textEdit{c.id, source, c.source}), nil
	return s.editAndRunCell(c, source)
}

// applyHistoryEdit pops and applies an edit from fromStack, and pushes its inverse onto toStack. A manual edit since
// then is reverted first, as a separate step.
func (s *session) applyHistoryEdit(fromStack, toStack *[]textEdit) error {
	*fromStack = slices.DeleteFunc(*fromStack, func(edit textEdit) bool {
		c := s.cellsByID[edit.cellID]
		return c == nil || !hasRun(c)
	})
	if len(*fromStack) == 0 {
		return nil
	}
	last := (*fromStack)[len(*fromStack)-1]
	c, source := s.cellsByID[last.cellID], last.oldSource
	if c.source == last.oldSource {
		*fromStack, source = (*fromStack)[:len(*fromStack)-1], last.newSource
	}
	*toStack = append(*toStack, textEdit{c.id, source, c.source})
	return s.editAndRunCell(c, source)
}
