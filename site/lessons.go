package site

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/session"
	"github.com/glassnet/glassnet/web/gallery"
)

// lesson is a notebook in the gallery.
type lesson struct {
	examples.Example
	text string
	// isUserProvided is false for the bundled notebooks, which the engine embeds.
	isUserProvided bool
}

// partitionInputs splits inputs into notebooks and data files. It appends the zoo to the notebooks, and also the
// bundled lessons if inputs contains no notebook.
func partitionInputs(inputs []File) (lessons []lesson, data []File, err error) {
	seenNames := map[string]bool{}
	for _, file := range inputs {
		if seenNames[file.Name] {
			return nil, nil, diag.New("same-name", "duplicate input file name %s", file.Name).
				WithHint("rename one file, or pass a directory that contains both")
		}
		seenNames[file.Name] = true
		if extension := strings.ToLower(path.Ext(file.Name)); extension != ".py" && extension != ".star" {
			data = append(data, file)
			continue
		}
		l, err := parseLesson(file)
		if err != nil {
			return nil, nil, diag.InFile(file.Name, err)
		}
		l.Number = len(lessons) + 1
		lessons = append(lessons, l)
	}
	hasUserLessons := len(lessons) > 0
	for _, example := range examples.List() {
		if hasUserLessons && example.Group == examples.Lessons {
			continue
		}
		text, err := examples.Read(example.Name)
		if err != nil {
			return nil, nil, err
		}
		lessons = append(lessons, lesson{Example: example, text: text})
	}
	return lessons, data, nil
}

// parseLesson takes the title and the summary from the first heading and the first paragraph.
func parseLesson(file File) (lesson, error) {
	if len(file.Content) > session.MaxNotebookBytes {
		return lesson{}, diag.New("too-large", "the notebook exceeds the size limit of %s", diag.Bytes(session.MaxNotebookBytes))
	}
	parsed, err := notebook.Parse(string(file.Content))
	if err != nil {
		return lesson{}, err
	}
	var title, summary string
	if i := slices.IndexFunc(parsed.Cells, func(c notebook.Cell) bool { return c.Kind == notebook.Markdown }); i >= 0 {
		title, summary = extractTitleAndSummary(parsed.Cells[i].Source)
	}
	example := examples.Example{Name: file.Name, Title: cmp.Or(title, file.Name), Summary: summary, Group: examples.Lessons}
	return lesson{example, parsed.String(), true}, nil
}

var (
	introPattern        = regexp.MustCompile(`^\s*(?:#+ +(.*)\s*)?((?:[^#\s].*\n?)*)`)
	inlineMarkupPattern = regexp.MustCompile("[*`]|\\[([^]]*)]\\([^)]*\\)")
)

func extractTitleAndSummary(markdown string) (title, summary string) {
	parts := introPattern.FindStringSubmatch(inlineMarkupPattern.ReplaceAllString(markdown, "$1"))
	summary = strings.Join(strings.Fields(parts[2]), " ")
	if sentence, _, found := strings.Cut(summary, ". "); found {
		summary = sentence + "."
	}
	return strings.TrimSpace(parts[1]), summary
}

func (l lesson) renderThumbnail(ctx context.Context, data []File) ([]byte, error) {
	thumbnail, err := gallery.RenderThumbnail(ctx, l.text, newMemoryFileSystem(data))
	return thumbnail, cmp.Or(ctx.Err(), err)
}

// newMemoryFileSystem copies data into memory, so that a notebook's writes do not reach the disk.
func newMemoryFileSystem(data []File) files.FileSystem {
	fileSystem := &files.Memory{}
	for _, file := range data {
		fileSystem.Put(file.Name, file.Content)
	}
	return fileSystem
}
