package python

import (
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// Source is a module's source code. Text is empty for a package.
type Source struct {
	Text  string
	Start diag.Location
}

// sourceModule is a module imported from source. An undefined attribute is looked up as a submodule.
type sourceModule struct {
	Object
	machine *Machine
	path    string
	text    string
	globals *scope
}

func (w *sourceModule) Type() string        { return "module" }
func (w *sourceModule) String() string      { return "<module " + w.path + ">" }
func (w *sourceModule) Description() string { return "the module " + w.path }
func (w *sourceModule) AttrNames() []string { return slices.Sorted(maps.Keys(w.globals.values)) }

func (w *sourceModule) Attr(name string) (Value, error) {
	if value := w.globals.values[name]; value != nil {
		return value, nil
	}
	return w.machine.runModule(w.path + "." + name)
}

// runModule imports path, and returns nil if no such module exists. Unlike CPython, it reloads a module whose source
// has changed, since files are edited while a notebook is open.
func (m *Machine) runModule(path string) (Value, error) {
	if m.FindModule == nil {
		return nil, nil
	}
	source, err := m.FindModule(path)
	if source == nil || err != nil {
		return nil, err
	}
	if cached := m.importedModules[path]; cached != nil && cached.text == source.Text {
		return cached, nil
	}
	program, err := m.compileSource(source.Text, source.Start)
	if err != nil {
		return nil, err
	}
	globals := &scope{values: map[string]Value{"__name__": starlark.String(path)}, builtins: m.globals.builtins}
	// Register the module before running it, so that circular imports terminate.
	module := &sourceModule{machine: m, path: path, text: source.Text, globals: globals}
	m.importedModules[path] = module
	if _, err := m.runWithRecover(func() (Value, error) {
		_, err := program.Init(m.thread, m.defineIntrinsics(globals))
		return nil, err
	}); err != nil {
		delete(m.importedModules, path)
		return nil, err
	}
	return module, nil
}

var unsupportedModules = map[string]string{
	"matplotlib": `draw arrays with mx.viz.show(x, "image"), and curves with mx.viz.point`,
	"pickle":     "save arrays with mx.nd.save, and graphs with a symbol's save",
	"scipy":      "make sparse arrays with mx.nd.sparse.csr_matrix",
	"cv2":        "read and resize images with mx.image",
	"PIL":        "read and resize images with mx.image",
	"pandas":     "read a CSV file with mx.nd.load or mx.io.CSVIter",
	"json":       "read graphs with mx.sym.load, and inspect them with attr_dict and get_internals",
	"re":         "use a str's methods",
	"timeit":     "read time.time() before and after, with mx.nd.waitall(), or call a plan's measure",
	"argparse":   "set the values in a cell, or declare them with mx.slider and mx.choice",
	"urllib":     "cells have no network access: drop the file on the page, or put it in the notebook's directory",
	"requests":   "cells have no network access: drop the file on the page, or put it in the notebook's directory",
}

func (m *Machine) importTopLevel(name string) (Value, error) {
	if module := m.modules[name]; module != nil {
		return module, nil
	}
	if module, err := m.runModule(name); module != nil || err != nil {
		return module, err
	}
	err := diag.New(ImportError, "no module named %s", name)
	if hint, known := unsupportedModules[name]; known {
		return nil, err.WithHint("%s", hint)
	}
	return nil, err.WithHint("cells can import %s, and .py files in the notebook's directory",
		strings.Join(slices.Sorted(maps.Keys(m.modules)), ", "))
}

func (m *Machine) importModule(path string) (Value, error) {
	parts := strings.Split(path, ".")
	value, err := m.importTopLevel(parts[0])
	for i := 1; i < len(parts) && err == nil; i++ {
		value, err = m.GetAttribute(value, parts[i])
	}
	if diagErr, ok := err.(*diag.Error); ok && diagErr.ID == AttributeError { //nolint:errorlint // a wrapped error was raised by the module's own code
		diagErr.ID = ImportError
	}
	return value, err
}

func (m *Machine) importAll(target *scope, path string) error {
	module, err := m.importModule(path)
	if err != nil {
		return err
	}
	for _, name := range ListAttributes(module) {
		if strings.HasPrefix(name, "_") {
			continue
		}
		if target.values[name], err = m.GetAttribute(module, name); err != nil {
			return err
		}
	}
	return nil
}
