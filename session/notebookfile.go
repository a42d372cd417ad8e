package session

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook"
)

func checkNotebookSize(size int) error {
	if size > MaxNotebookBytes {
		return diag.New("too-large", "notebook size must be at most %s, got %s", diag.Bytes(MaxNotebookBytes), diag.Bytes(size))
	}
	return nil
}

type parseResult struct {
	// Text is the file's content, decoded to UTF-8.
	Text  string     `json:"text"`
	Cells []pageCell `json:"cells"`
}

// parseNotebook splits a notebook file into cells.
func parseNotebook(text string) (*parseResult, error) {
	if err := checkNotebookSize(len(text)); err != nil {
		return nil, err
	}
	f, err := notebook.Parse(text)
	if err != nil {
		return nil, err
	}
	cells := []pageCell{}
	for i, c := range f.Cells {
		cells = append(cells, pageCell{ID: i + 1, Kind: c.Kind, Source: &c.Source, Origin: i + 1})
	}
	return &parseResult{f.String(), cells}, checkCells(cells)
}

// formatNotebook serializes cells. Unchanged cells keep their bytes from originalText.
func formatNotebook(originalText string, cells []pageCell) (string, error) {
	if err := checkCells(cells); err != nil {
		return "", err
	}
	f, err := notebook.Parse(originalText)
	if err != nil {
		return "", err
	}
	originals := f.Cells
	f.Cells = make([]notebook.Cell, len(cells))
	for i, c := range cells {
		if c.Source == nil {
			return "", diag.New("bad-message", "cell %d has no source", c.ID)
		}
		if c.Origin > 0 && c.Origin <= len(originals) {
			f.Cells[i] = originals[c.Origin-1]
		}
		f.Cells[i].Kind, f.Cells[i].Source = c.Kind, *c.Source
	}
	text := f.String()
	return text, checkNotebookSize(len(text))
}
