package examples_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

// lessonDriver applies the same edits to a lesson as the page does. Each action runs one cell. In conditions, `shown`
// is the last result of mx.plan, `before` is the previous result, and `printed` is the cell's output.
type lessonDriver struct {
	*notebooktest.Notebook
	t    *testing.T
	file *notebook.File
	// currentCell is the index of the last cell that ran.
	currentCell int
	// uncheckedAnswers holds the answer blocks that no checkClaim call has matched yet.
	uncheckedAnswers []string
}

const prelude = `MiB, GiB, shown = 2**20, 2**30, None
def record_plan(*args, **kwargs):
    global before, shown
    before, shown = shown, mx.plan(*args, **kwargs)
    return shown`

var (
	answerPattern    = regexp.MustCompile(`(?m)^> \*\*Answer\*\*\n(?:>.*\n?)+`)
	lineBreakPattern = regexp.MustCompile(`\n[>\n ]*`)
)

// openLesson runs all cells of a notebook. The test fails if an answer block is unchecked when it ends.
func openLesson(t *testing.T, name string) *lessonDriver {
	t.Parallel()
	text, err := examples.Read(name)
	require.NoError(t, err)
	s := &lessonDriver{Notebook: notebooktest.NewWithZoo(t, examples.Networks()), t: t}
	s.file, err = notebook.Parse(text)
	require.NoError(t, err)
	s.MustRun(prelude)
	for i, cell := range s.file.Cells {
		for _, text := range answerPattern.FindAllString(cell.Source, -1) {
			s.uncheckedAnswers = append(s.uncheckedAnswers, joinLines(text))
		}
		s.runCell(i)
	}
	t.Cleanup(func() {
		assert.True(t, t.Failed() || len(s.uncheckedAnswers) == 0, "unchecked answers: %q", s.uncheckedAnswers)
	})
	return s
}

func joinLines(markdown string) string { return lineBreakPattern.ReplaceAllString(markdown, " ") }

func (s *lessonDriver) runCell(i int) *lessonDriver {
	s.t.Helper()
	s.file.Renumber()
	cell := s.file.Cells[i]
	if cell.Kind != notebook.Code {
		return s
	}
	settings, err := s.file.Settings(cell.Line)
	require.NoError(s.t, err)
	s.SetSettings(settings)
	s.currentCell = i
	s.MustRun("printed = " + strconv.Quote(s.MustRun(strings.ReplaceAll(cell.Source, "mx.plan(", "record_plan("))))
	return s
}

// findCell returns the index of the only code cell that contains text.
func (s *lessonDriver) findCell(text string) int {
	s.t.Helper()
	var found []int
	for i, cell := range s.file.Cells {
		if cell.Kind == notebook.Code && strings.Contains(cell.Source, text) {
			found = append(found, i)
		}
	}
	require.Len(s.t, found, 1, "cells with %q", text)
	return found[0]
}

func (s *lessonDriver) runCellContaining(text string) *lessonDriver {
	s.t.Helper()
	return s.runCell(s.findCell(text))
}

func (s *lessonDriver) replaceSource(old, replacement string) *lessonDriver {
	s.t.Helper()
	i := s.findCell(old)
	s.file.Cells[i].Source = strings.Replace(s.file.Cells[i].Source, old, replacement, 1)
	return s.runCell(i)
}

// editGraph applies edit to the lesson's graph cell, as the graph editor does.
func (s *lessonDriver) editGraph(edit graphcell.Edit) *lessonDriver {
	s.t.Helper()
	i := s.findCell(`name="` + edit.Node + `"`)
	source, _, err := graphcell.ApplyEdit(s.file.Cells[i].Source, s.Runtime.Registry(), edit)
	require.NoError(s.t, err)
	s.file.Cells[i].Source = source
	return s.runCell(i)
}

// setControl sets the value of a slider or a drop-down list.
func (s *lessonDriver) setControl(label, value string) *lessonDriver {
	s.t.Helper()
	i := s.findCell(`("` + label + `",`)
	source, err := notebook.SetControl(s.file.Cells[i].Source, label, value)
	require.NoError(s.t, err)
	s.file.Cells[i].Source = source
	return s.runCell(i)
}

// setPassSetting changes a pass setting for the current cell, as the inspector does.
func (s *lessonDriver) setPassSetting(name, value string) *lessonDriver {
	s.t.Helper()
	cell := s.file.Cells[s.currentCell]
	_, err := s.file.SetPassSetting(cell.Line+strings.Count(cell.Source, "\n"), name, value)
	require.NoError(s.t, err)
	return s.runCell(s.currentCell)
}

// checkClaim asserts that the lesson contains claim and that each Python condition is true.
func (s *lessonDriver) checkClaim(claim string, conditions ...string) *lessonDriver {
	s.t.Helper()
	containsClaim := func(text string) bool { return strings.Contains(text, claim) }
	assert.True(s.t, slices.ContainsFunc(s.file.Cells, func(c notebook.Cell) bool { return containsClaim(joinLines(c.Source)) }),
		"the lesson does not contain %q", claim)
	s.uncheckedAnswers = slices.DeleteFunc(s.uncheckedAnswers, containsClaim)
	for _, condition := range conditions {
		if s.MustRun("bool("+condition+")") != "True\n" {
			s.t.Errorf("%q does not hold: %s\n%s", claim, condition, s.MustRun("print(printed, shown and shown.bytes)"))
		}
	}
	return s
}
