package session

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/transcript"
)

type cell struct {
	id     int
	kind   notebook.Kind
	source string

	// lastRun is nil if the cell has never run.
	lastRun *cellRun
	// plan is the cell's latest plan, or nil. A run that fails before planning leaves it unchanged.
	plan     *cellPlan
	isQueued bool
	isStale  bool

	// sentStatus and renderedSource are the status and the Markdown source last sent to the page.
	sentStatus     cellStatus
	renderedSource *string
}

// cellPlan is a plan with the data to reproduce it: the source that ran, and the plan's 1-based ordinal in that run.
type cellPlan struct {
	output.PlanEvent
	source  string
	ordinal int
}

// cellRun is the state and output of one execution of a cell.
type cellRun struct {
	source string
	// fingerprint hashes source and the fingerprint of the preceding cell's run.
	fingerprint uint64
	state       runState
	duration    time.Duration
	err         *cellError
	transcript  transcript.Transcript
	// hasExecutor is set if the run bound an executor.
	hasExecutor bool
	// isFastRerun is set if this is an automatic rerun of a cell that was not slow.
	isFastRerun bool
}

const cellFilePrefix = "cell "

// fileName is the File of locations in the cell. Their line numbers are relative to the cell.
func (c *cell) fileName() string { return cellFilePrefix + strconv.Itoa(c.id) }

// findCellAt returns the cell that contains location, or nil.
func (s *session) findCellAt(location diag.Location) *cell {
	idText, hasPrefix := strings.CutPrefix(location.File, cellFilePrefix)
	if id, err := strconv.Atoi(idText); hasPrefix && err == nil {
		return s.cellsByID[id]
	}
	return nil
}

func (s *session) getCodeCell(id int) (*cell, error) {
	if c := s.cellsByID[id]; c != nil && c.kind == notebook.Code {
		return c, nil
	}
	return nil, diag.New("bad-message", "no code cell with id %d", id)
}

func checkCells(cells []pageCell) error {
	if len(cells) > maxCells {
		return diag.New("too-large", "a notebook may have at most %d cells, got %d", maxCells, len(cells))
	}
	seen, totalBytes := map[int]bool{}, 0
	for _, c := range cells {
		if c.ID <= 0 || seen[c.ID] || (c.Kind != notebook.Code && c.Kind != notebook.Markdown) {
			return diag.New("bad-message", "invalid cell (id %d, kind %q): id must be positive and unique, and kind must be code or markdown",
				c.ID, c.Kind)
		}
		if seen[c.ID] = true; c.Source != nil {
			totalBytes += len(*c.Source)
		}
	}
	return checkNotebookSize(totalBytes)
}

func (s *session) setCells(pageCells []pageCell) error {
	previousCells := s.cellsByID
	for i, incoming := range pageCells {
		if c := previousCells[incoming.ID]; c != nil && incoming.Source == nil {
			pageCells[i].Source = &c.source
		}
	}
	if err := checkCells(pageCells); err != nil {
		return err
	}
	s.cells, s.cellsByID = nil, map[int]*cell{}
	for _, incoming := range pageCells {
		c := previousCells[incoming.ID]
		if c == nil || c.kind != incoming.Kind {
			c = &cell{id: incoming.ID, kind: incoming.Kind}
		}
		if incoming.Source != nil {
			c.source = *incoming.Source
		}
		s.cells, s.cellsByID[c.id] = append(s.cells, c), c
	}
	s.removeCellJobs(func(j *job) bool { return s.cellsByID[j.cell.id] != j.cell })
	if s.inspectedCell != nil && s.cellsByID[s.inspectedCell.id] != s.inspectedCell {
		s.inspectCell(nil)
	}
	s.markStaleCells()
	return nil
}

var hashSeed = maphash.MakeSeed()

func computeFingerprint(previous uint64, source string) uint64 {
	return maphash.Comparable(hashSeed, [2]uint64{previous, maphash.String(hashSeed, strings.TrimSpace(source))})
}

// markStaleCells sets isStale on each cell whose last run's fingerprint does not match the current sources.
func (s *session) markStaleCells() {
	var expected uint64
	for _, c := range s.cells {
		if c.lastRun != nil {
			expected = computeFingerprint(expected, c.source)
			c.isStale = c.lastRun.fingerprint != expected
		}
	}
}

func hasRun(c *cell) bool { return c.lastRun != nil }

// findExecutedCellAbove returns the nearest cell above c that has run, or nil.
func (s *session) findExecutedCellAbove(c *cell) *cell {
	for _, other := range slices.Backward(s.cells[:slices.Index(s.cells, c)]) {
		if hasRun(other) {
			return other
		}
	}
	return nil
}

// listCellsBelow returns the cells after c, or nil if c was deleted.
func (s *session) listCellsBelow(c *cell) []*cell {
	if i := slices.Index(s.cells, c); i >= 0 {
		return s.cells[i+1:]
	}
	return nil
}

// buildNotebookFile returns the cells as a notebook.File with line numbers assigned.
func (s *session) buildNotebookFile() *notebook.File {
	f := &notebook.File{}
	for _, c := range s.cells {
		f.Cells = append(f.Cells, notebook.Cell{Kind: c.kind, Source: c.source, File: c.fileName()})
	}
	f.Renumber()
	return f
}

func (s *session) collectCellChanges() []cellFrame {
	var changes []cellFrame
	for _, c := range s.cells {
		f := cellFrame{ID: c.id, cellStatus: cellStatus{State: stateNew, Stale: c.isStale, Inspected: c == s.inspectedCell}}
		if r := c.lastRun; r != nil {
			f.State, f.Error, f.DurationMS = r.state, r.err, float64(r.duration.Microseconds())/1000
			f.BlockCount, f.Blocks = r.transcript.TakeChanges(s.sendFullFrame)
		}
		if c.isQueued && f.State != stateRunning {
			f.State = stateQueued
		}
		if c.kind == notebook.Markdown {
			if f.BlockCount = 1; s.sendFullFrame || c.renderedSource == nil || *c.renderedSource != c.source {
				f.Blocks, c.renderedSource = map[int]string{0: transcript.RenderToString(transcript.RenderMarkdown(c.source))}, new(c.source)
			}
		}
		if s.sendFullFrame || f.cellStatus != c.sentStatus || len(f.Blocks) > 0 {
			changes, c.sentStatus = append(changes, f), f.cellStatus
		}
	}
	return changes
}
