package notebook

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/python"
)

// findModule searches the notebook's directory for a .py file or a package directory, and the zoo for a network.
func (in *Interpreter) findModule(modulePath string) (*python.Source, error) {
	name := strings.ReplaceAll(modulePath, ".", "/")
	siblings, _ := in.config.Files.List(path.Dir(name)) // an unreadable directory is treated as empty
	switch network, inZoo := strings.CutPrefix(modulePath, "zoo."); {
	case slices.Contains(siblings, path.Base(name)+".py"):
		return in.loadFileModule(name + ".py")
	case inZoo && in.config.Zoo != nil:
		return in.loadZooModule(network)
	case modulePath == "zoo" || slices.Contains(siblings, path.Base(name)):
		return &python.Source{}, nil
	}
	return nil, nil
}

func (in *Interpreter) loadFileModule(name string) (*python.Source, error) {
	file, err := files.Read(in.config.Files, name, Read)
	if err != nil {
		return nil, diag.InFile(name, err)
	}
	text := newlineNormalizer.Replace(strings.TrimPrefix(file.String(), byteOrderMark))
	return &python.Source{Text: text, Start: diag.Location{File: name, Line: 1, Column: 1}}, nil
}

// loadZooModule returns only the first code cell of a zoo notebook, which defines the network.
func (in *Interpreter) loadZooModule(name string) (*python.Source, error) {
	text, err := fs.ReadFile(in.config.Zoo, name+".py")
	if err != nil {
		names, _ := fs.Glob(in.config.Zoo, "*.py") // the pattern is well formed
		for i := range names {
			names[i] = strings.TrimSuffix(names[i], ".py")
		}
		return nil, diag.New(python.AttributeError, "the zoo has no network %s", name).Suggest(name, names)
	}
	file, err := Parse(string(text))
	if err != nil {
		return nil, err
	}
	for _, cell := range file.Cells {
		if cell.File = "zoo/" + name + ".py"; cell.Kind == Code {
			return &python.Source{Text: cell.Source, Start: cell.startLocation()}, nil
		}
	}
	return nil, nil
}
