// Package examples embeds the bundled notebooks: the lessons and the model zoo.
//
// Each notebook starts with a heading and a one-line paragraph, which the gallery shows. A lesson's file name starts
// with its number.
package examples

import (
	"embed"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// Welcome is the name of the playground's default notebook.
const Welcome = "welcome"

// The groups of examples.
const (
	Lessons = "Lessons"
	Zoo     = "Model zoo"
)

//go:embed *.py zoo/*.py
var notebooks embed.FS

// Example describes one notebook.
type Example struct {
	Name, Title, Summary string
	Group                string
	// Number is the 1-based lesson number, or 0 for a zoo notebook.
	Number int

	text string
}

// List returns the lessons in order, and then the zoo by name.
func List() []Example {
	lessons, _ := fs.Glob(notebooks, "*.py") // the patterns are well formed
	zoo, _ := fs.Glob(notebooks, "zoo/*.py")
	var list []Example
	for _, file := range append(lessons, zoo...) {
		list = append(list, parseExample(file))
	}
	return list
}

func parseExample(file string) Example {
	text, _ := notebooks.ReadFile(file)
	e := Example{Name: strings.TrimSuffix(path.Base(file), ".py"), Group: Zoo, text: string(text)}
	if number, name, hasNumber := strings.Cut(e.Name, "-"); hasNumber {
		e.Number, _ = strconv.Atoi(number)
		e.Name, e.Group = name, Lessons
	}
	_, rest, _ := strings.Cut(e.text, "\n# # ")
	e.Title, rest, _ = strings.Cut(rest, "\n#\n# ")
	e.Summary, _, _ = strings.Cut(rest, "\n")
	return e
}

// Read returns an example's text.
func Read(name string) (string, error) {
	var names []string
	for _, e := range List() {
		if names = append(names, e.Name); e.Name == name {
			return e.text, nil
		}
	}
	return "", diag.New("missing-file", "unknown example %q", name).Suggest(name, names)
}

// Networks returns the zoo's notebooks as a file system from which cells import.
func Networks() fs.FS {
	zoo, _ := fs.Sub(notebooks, "zoo") // the name is well formed
	return zoo
}
