// Package mx installs MXNet's Python API, and the subset of NumPy that its tutorials use, in a notebook's interpreter.
//
// Each part of the API is a package under internal, and Install connects them. Every operator comes from the runtime's
// registry, in mx.sym and mx.nd alike.
package mx

import (
	"embed"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/exec"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/model"
	"github.com/glassnet/glassnet/notebook/mx/internal/module"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/mx/internal/viz"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Library is the host's interface to one notebook's mx and np.
type Library struct {
	env       *base.Env
	symbols   *sym.Namespace
	executors *exec.Namespace
}

// Install adds the modules mxnet and numpy to m, and imports them as mx and np.
func Install(m *python.Machine, runtime *executor.Runtime, fileSystem files.FileSystem, emit func(output.Output) error) *Library {
	env := base.NewEnv(m, runtime, fileSystem, emit)
	mx := python.NewModule("mxnet", "Symbols, arrays, executors and training, under MXNet's names.").
		Set("__version__", starlark.String("1.5.1")).Set("MXNetError", python.EngineError).
		Set("base", python.NewModule("mx.base", "").Set("MXNetError", python.EngineError))
	env.DefineDevices(mx)
	numpy := np.New(env)
	arrays := nd.Install(mx, env, numpy)
	symbols := sym.Install(mx, env, numpy)
	executors := exec.Install(mx, env, arrays, symbols)
	module.Install(mx, env, module.Dependencies{
		NumPy: numpy, Arrays: arrays, Executors: executors,
		Iterators: io.Install(mx, env, arrays), Models: model.Install(mx, env, arrays, symbols),
	})
	viz.Install(mx, env)

	m.InstallModule(mx, "mx")
	m.InstallModule(numpy.Module, "np")
	m.AddBuiltin(python.NewFunction("display(value)", "Displays a value as if it were the cell's last expression.", env.Display))
	m.AddLibrary(pythonLibrary)
	for _, api := range unsupportedAPIs {
		m.RegisterUnsupported(api.owner, api.names, api.alternative)
	}
	return &Library{env: env, symbols: symbols, executors: executors}
}

// Settings returns the pass settings for subsequent plans.
func (l *Library) Settings() plan.Settings { return l.executors.Settings }

// SetSettings has the effect of a call of mx.passes.
func (l *Library) SetSettings(settings plan.Settings) { l.executors.Settings = settings }

// SetNodeListener sets the function that is called with each node that a cell creates. Nil removes it.
func (l *Library) SetNodeListener(listener func(*graph.Node)) { l.symbols.OnNewNode = listener }

// Display emits the output for v, unless v is None.
func (l *Library) Display(v python.Value) error { return l.env.Display(v) }

// SampleAttrs returns a minimal set of attributes with which op can create a node.
func SampleAttrs(op *graph.Op) graph.Attrs { return opcall.SampleAttrs(op) }

// SampleInputs returns the names of op's inputs under SampleAttrs.
func SampleInputs(op *graph.Op) []string { return opcall.SampleInputs(op) }

// pythonLibrary holds the functions that are implemented in Python, on top of the others.
//
//go:embed library/*.py
var pythonLibrary embed.FS
