// Package transcript renders cell output and Markdown as HTML, for the page and for exported reports.
//
// The size of a transcript is bounded, regardless of how much the cell outputs.
package transcript

import (
	"context"
	_ "embed"
	"strings"
	"sync"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/notebook/output"
)

// CSS styles transcripts and Markdown. It must follow theme.CSS.
//
//go:embed transcript.css
var CSS string

const (
	// Once a cell reaches maxBlocks or maxRenderedBytes, only text can add a block.
	maxBlocks        = 200
	maxRenderedBytes = 16 << 20
	// A long text block retains headBytes of its start and at least tailBytes of its end.
	headBytes, tailBytes = 8 << 10, 24 << 10
)

// Transcript is the output of one run of one cell, as a list of blocks. The zero value is empty. It is safe for
// concurrent use.
type Transcript struct {
	mu            sync.Mutex
	blocks        []*block
	blocksByKey   map[blockKey]*block
	renderedBytes int
	omittedCount  int
}

// blockKey identifies a block that later outputs update.
type blockKey struct{ kind, label string }

type block struct {
	render  func() templ.Component
	changed bool
	text    *textBuffer
	chart   *chart
}

// Add records o. It retains no reference to an array.
func (t *Transcript) Add(o output.Output) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch o := o.(type) {
	case output.PlanEvent:
	case output.Text:
		t.addText(o)
	case output.Point:
		if b := t.getOrAddBlock("chart", o.Chart); b != nil {
			if b.chart == nil {
				b.chart = &chart{title: o.Chart}
				b.render = b.chart.render
			}
			b.chart.addPoint(o)
		}
	case output.Progress:
		if b := t.getOrAddBlock("progress", o.Label); b != nil {
			b.render = func() templ.Component { return renderProgress(o) }
		}
	case output.Control:
		if b := t.getOrAddBlock("control", o.Label); b != nil {
			b.render = func() templ.Component { return renderControl(o) }
		}
	default:
		if t.admitBlock() {
			html := RenderToString(renderStaticOutput(o))
			t.renderedBytes += len(html)
			t.appendBlock().render = func() templ.Component { return templ.Raw(html) }
		}
	}
}

func renderStaticOutput(o output.Output) templ.Component {
	switch o := o.(type) {
	case output.Array:
		return renderArray(o)
	case output.Table:
		return renderTable(o)
	case output.Plan:
		return renderPlanCard(o.Plan)
	case output.Symbol:
		return renderSymbolCard(o)
	}
	return renderText(o.Plain(), false)
}

func (t *Transcript) appendBlock() *block {
	t.blocks = append(t.blocks, &block{changed: true})
	return t.blocks[len(t.blocks)-1]
}

func (t *Transcript) isFull() bool {
	return len(t.blocks) >= maxBlocks || t.renderedBytes >= maxRenderedBytes
}

// admitBlock reports whether another block fits. If not, it increments the count in the omitted-output note.
func (t *Transcript) admitBlock() bool {
	if !t.isFull() {
		return true
	}
	key := blockKey{kind: "omitted"}
	if t.omittedCount++; t.omittedCount == 1 {
		t.appendKeyedBlock(key).render = func() templ.Component { return renderOmittedNote(t.omittedCount) }
	}
	t.blocksByKey[key].changed = true
	return false
}

func (t *Transcript) appendKeyedBlock(key blockKey) *block {
	if t.blocksByKey == nil {
		t.blocksByKey = map[blockKey]*block{}
	}
	t.blocksByKey[key] = t.appendBlock()
	return t.blocksByKey[key]
}

// getOrAddBlock returns the block with kind and label, marked as changed, or nil if it is new and the transcript is
// full.
func (t *Transcript) getOrAddBlock(kind, label string) *block {
	key := blockKey{kind, label}
	if b := t.blocksByKey[key]; b != nil {
		b.changed = true
		return b
	}
	if !t.admitBlock() {
		return nil
	}
	return t.appendKeyedBlock(key)
}

func (t *Transcript) addText(o output.Text) {
	var last *block
	if len(t.blocks) > 0 {
		last = t.blocks[len(t.blocks)-1]
	}
	if last == nil || last.text == nil || (last.text.isLog != o.Log && !t.isFull()) {
		last = t.appendBlock()
		last.text = &textBuffer{isLog: o.Log}
		last.render = last.text.render
	}
	last.text.appendText(o.Text)
	last.changed = true
}

// TakeChanges returns the block count, and the HTML of the blocks that changed since the last call, keyed by index.
// With includeAll it returns every block.
func (t *Transcript) TakeChanges(includeAll bool) (count int, changed map[int]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed = map[int]string{}
	for i, b := range t.blocks {
		if b.changed || includeAll {
			changed[i], b.changed = RenderToString(b.render()), false
		}
	}
	return len(t.blocks), changed
}

// RenderBlocks returns the HTML of every block.
func (t *Transcript) RenderBlocks() []string {
	count, htmlByIndex := t.TakeChanges(true)
	blocks := make([]string, count)
	for i, html := range htmlByIndex {
		blocks[i] = html
	}
	return blocks
}

// RenderToString returns the HTML of view.
func RenderToString(view templ.Component) string {
	var html strings.Builder
	_ = view.Render(context.Background(), &html) // neither the views nor the builder can fail
	return html.String()
}
