package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
)

// replaceControlChars prevents text from untrusted files from sending escape sequences to the terminal.
func replaceControlChars(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (h *host) printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(h.stderr, "glassnet: note:", replaceControlChars(note))
	}
}

func (h *host) printJSON(value any) error {
	encoder := json.NewEncoder(h.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// table aligns columns of text. Call Flush after the last row.
type table struct{ *tabwriter.Writer }

func (h *host) newTable() table { return table{tabwriter.NewWriter(h.stdout, 0, 0, 2, ' ', 0)} }

func (t table) writeRow(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = replaceControlChars(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}
