// Package notebook parses and edits notebook files, and runs their cells.
//
// A notebook is one text file in the percent format, and that text is its entire state: pass settings and sliders are
// calls in its cells, and changing one edits the source. Cells use Python syntax on the Starlark interpreter (package
// python), with MXNet's API (package mx).
package notebook

import (
	"io"
	"regexp"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/textencoding"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/python"
)

// Kind is the type of a cell.
type Kind string

// The cell kinds.
const (
	Code     Kind = "code"
	Markdown Kind = "markdown"
)

// Cell is one cell of a notebook.
type Cell struct {
	Kind  Kind
	Title string
	// Source has "\n" line endings and no trailing blank lines. For Markdown, it excludes the file's "# " prefixes.
	Source string
	// Line is the line number of the start of Source. File is the file name in the locations of the cell's errors and
	// nodes.
	Line int
	File string

	original *originalCell
}

// originalCell is a cell as parsed. It lets an unchanged cell be serialized byte for byte.
type originalCell struct {
	kind          Kind
	title, source string
	marker, body  string
}

// File is a notebook. After modifying Cells, call Renumber to update their Line fields.
type File struct {
	Cells []Cell

	// preamble is the byte order mark and the blank lines before the first marker.
	preamble, newline string
}

const byteOrderMark = "\ufeff"

var (
	markerPattern      = regexp.MustCompile(`^#[ \t]*%%(?:[ \t\[].*)?$`)
	markdownTagPattern = regexp.MustCompile(`(?i)\[(?:markdown|md|raw)\]`)
	linePattern        = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)
	// A source line that matches markerPattern is escaped with a backslash before its percent signs.
	unescapedMarkerPattern = regexp.MustCompile(`(?m)^(#[ \t]*)(\\*%%)`)
	escapedMarkerPattern   = regexp.MustCompile(`(?m)^(#[ \t]*)\\(\\*%%)`)
	commentPrefixPattern   = regexp.MustCompile(`(?m)^# ?`)
	newlineNormalizer      = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Parse reads a notebook. Text before the first "# %%" marker is a code cell, so a plain script is a notebook too.
func Parse(text string) (*File, error) {
	decoded, err := textencoding.DecodeStrict([]byte(text))
	if err != nil {
		return nil, err
	}
	f := &File{newline: "\n"}
	if strings.HasPrefix(text, byteOrderMark) {
		f.preamble = byteOrderMark
	}
	if text = string(decoded); strings.ContainsRune(text, 0) {
		return nil, diag.New("bad-file", "cannot parse a binary file as a notebook")
	} else if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	marker, start := "", 0
	for _, lineRange := range linePattern.FindAllStringIndex(text, -1) {
		if line := text[lineRange[0]:lineRange[1]]; markerPattern.MatchString(strings.TrimRight(line, "\r\n")) {
			f.appendCell(marker, text[start:lineRange[0]])
			marker, start = line, lineRange[1]
		}
	}
	f.appendCell(marker, text[start:])
	f.Renumber()
	return f, nil
}

// Read parses an open file.
func Read(file files.File) (*File, error) {
	if file.Size() > python.MaxStringBytes {
		return nil, diag.New(python.LimitError, "notebook size exceeds the limit of %s", diag.Bytes(python.MaxStringBytes))
	}
	text, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	return Parse(string(text))
}

func (f *File) appendCell(marker, body string) {
	if marker == "" && strings.TrimSpace(body) == "" {
		f.preamble += body
		return
	}
	_, title, _ := strings.Cut(marker, "%%")
	c := Cell{Kind: Code, Title: strings.TrimSpace(markdownTagPattern.ReplaceAllString(title, ""))}
	c.Source = escapedMarkerPattern.ReplaceAllString(newlineNormalizer.Replace(body), "$1$2")
	if markdownTagPattern.MatchString(title) {
		c.Kind, c.Source = Markdown, commentPrefixPattern.ReplaceAllString(c.Source, "")
	}
	c.Source = strings.TrimRight(c.Source, "\n")
	c.original = &originalCell{c.Kind, c.Title, c.Source, marker, body}
	f.Cells = append(f.Cells, c)
}

// String serializes the notebook. Unchanged cells keep their original bytes.
func (f *File) String() string {
	if len(f.Cells) == 0 {
		return f.preamble
	}
	var text strings.Builder
	// Trailing spaces in the preamble would indent the first marker, which would then not match markerPattern.
	text.WriteString(strings.TrimRightFunc(f.preamble, func(r rune) bool { return !strings.ContainsRune("\r\n"+byteOrderMark, r) }))
	for i := range f.Cells {
		marker, body := f.formatCell(i)
		text.WriteString(marker + body)
	}
	return text.String()
}

// Renumber sets each cell's Line to its position in the output of String.
func (f *File) Renumber() {
	countLines := func(text string) int { return strings.Count(newlineNormalizer.Replace(text), "\n") }
	nextLine := 1 + countLines(f.preamble)
	for i := range f.Cells {
		marker, body := f.formatCell(i)
		f.Cells[i].Line = nextLine + countLines(marker)
		nextLine = f.Cells[i].Line + countLines(body)
	}
}

func (f *File) formatCell(i int) (marker, body string) {
	c, isLast, newline := f.Cells[i], i == len(f.Cells)-1, f.newline
	if newline == "" {
		newline = "\n"
	}
	if original := c.original; original != nil && original.kind == c.Kind && original.source == c.Source {
		body = original.body
	} else {
		body = strings.ReplaceAll(c.formatBody(isLast), "\n", newline)
	}
	canOmitMarker := i == 0 && strings.TrimSpace(body) != ""
	if original := c.original; original != nil && original.kind == c.Kind && original.title == c.Title &&
		(original.marker != "" || canOmitMarker) {
		marker = original.marker
	} else {
		marker = c.formatMarker() + newline
	}
	terminateLine := func(text string) string {
		if text != "" && !strings.ContainsAny(text[len(text)-1:], "\r\n") {
			return text + newline
		}
		return text
	}
	if body != "" || !isLast {
		marker = terminateLine(marker)
	}
	if !isLast {
		body = terminateLine(body)
	}
	return marker, body
}

func (c Cell) formatMarker() string {
	fields := append([]string{"# %%"}, strings.Fields(markdownTagPattern.ReplaceAllString(c.Title, ""))...)
	if c.Kind == Markdown {
		fields = append(fields, "[markdown]")
	}
	return strings.Join(fields, " ")
}

func (c Cell) formatBody(isLast bool) string {
	var text strings.Builder
	for line := range strings.Lines(strings.TrimRight(newlineNormalizer.Replace(c.Source), "\n")) {
		if line = strings.TrimSuffix(line, "\n"); c.Kind == Markdown && line == "" {
			line = "#"
		} else if c.Kind == Markdown {
			line = "# " + line
		}
		text.WriteString(unescapedMarkerPattern.ReplaceAllString(line, `$1\$2`) + "\n")
	}
	if !isLast {
		text.WriteString("\n")
	}
	return text.String()
}

func (c Cell) startLocation() diag.Location {
	return diag.Location{File: c.File, Line: max(c.Line, 1), Column: 1}
}

// IsScript reports whether f was parsed from text without a cell marker.
func (f *File) IsScript() bool {
	return len(f.Cells) == 1 && f.Cells[0].original != nil && f.Cells[0].original.marker == ""
}
