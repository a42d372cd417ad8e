package python

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

//go:embed library/*.py
var standardLibrary embed.FS

// AddLibrary registers functions written in Python. The file library/a.b.py extends module a.b, which is created if
// necessary. The file is loaded on the first lookup of a name that Go does not define.
func (m *Machine) AddLibrary(library fs.FS) {
	files, _ := fs.Glob(library, "library/*.py") // the pattern is well formed
	for _, file := range files {
		module := m.getOrCreateModule(strings.TrimSuffix(path.Base(file), ".py"))
		module.loadLibrary = func() {
			text, _ := fs.ReadFile(library, file)
			if err := m.loadLibrarySource(module, Source{string(text),
				diag.Location{File: path.Base(file), Line: 1, Column: 1}}); err != nil {
				panic(err)
			}
		}
	}
}

func (m *Machine) getOrCreateModule(modulePath string) *Module {
	parent, name := path.Split(strings.ReplaceAll(modulePath, ".", "/"))
	if parent == "" {
		if m.modules[name] == nil {
			m.InstallModule(NewModule(name, "A subset of the standard module."))
		}
		return m.modules[name]
	}
	parentModule := m.getOrCreateModule(strings.TrimSuffix(modulePath, "."+name))
	if parentModule.Get(name) == nil {
		parentModule.Set(name, NewModule(modulePath, "A subset of the standard module."))
	}
	return parentModule.Get(name).(*Module)
}

// loadLibrarySource uses a separate thread: completion may call it while no cell runs, and cancellation must not leave
// the module partially loaded.
func (m *Machine) loadLibrarySource(module *Module, source Source) error {
	program, err := m.compileSource(source.Text, source.Start)
	if err != nil {
		return err
	}
	thread, globals := &starlark.Thread{}, &scope{values: map[string]Value{}, builtins: m.globals.builtins}
	thread.SetLocal(machineKey, m)
	_, err = program.Init(thread, m.defineIntrinsics(globals))
	for name, value := range globals.values {
		if !strings.HasPrefix(name, "_") {
			module.Set(name, value)
		}
	}
	return err
}

// RegisterUnsupported records alternative as the hint for the space-separated attribute names of the module or class
// owner.
func (m *Machine) RegisterUnsupported(owner, names, alternative string) {
	for name := range strings.FieldsSeq(names) {
		m.unsupportedHints[[2]string{owner, name}] = alternative
	}
}

// newUnsupportedError returns nil unless the attribute was passed to RegisterUnsupported.
func (m *Machine) newUnsupportedError(value Value, name string) error {
	var owners []string
	if module, ok := value.(*Module); ok {
		owners = append(owners, module.Name)
	}
	for class := ClassOf(value); class != nil; class = class.Base {
		owners = append(owners, class.name)
	}
	for _, owner := range owners {
		if alternative, known := m.unsupportedHints[[2]string{owner, name}]; known {
			return diag.New(AttributeError, "%s.%s is not available", owner, name).WithHint("%s", alternative)
		}
	}
	return nil
}

func (m *Machine) installStandardModules() {
	for _, module := range newStandardModules() {
		m.InstallModule(module)
	}
	m.AddLibrary(standardLibrary)
	m.RegisterUnsupported("collections", "defaultdict Counter", "use a dict, with get or setdefault")
	m.RegisterUnsupported("os", "environ getenv putenv", "use mx.passes settings instead of MXNet's environment variables; see also mx.strict")
	m.RegisterUnsupported("os", "getcwd chdir listdir makedirs mkdir remove system",
		"cells only load and save files, by paths relative to the notebook's directory")
	m.RegisterUnsupported("os.path", "exists isfile isdir", "load the file within try, and catch FileNotFoundError")
}
