// Package python runs cells on the Starlark interpreter with Python semantics.
//
// Package lower compiles a cell to Starlark whose operators, indexing and loops call the intrinsics defined here. This
// package also provides Python's built-in functions, and the API through which Go code exposes modules, classes and
// functions to cells. It has no dependency on arrays.
package python

import (
	"context"
	"errors"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/lower"
)

// Value is a Python value.
type Value = starlark.Value

// None is Python's None.
const None = starlark.None

// Resource limits for cells.
const (
	// MaxCallDepth is the maximum nesting depth of calls, and of containers that are printed or compared.
	MaxCallDepth = 1000
	// MaxItems is the maximum length of a list, tuple, dict or set.
	MaxItems = 1 << 24
	// MaxStringBytes is the maximum size of a string, and of a cell's source.
	MaxStringBytes = 1 << 26
	// MaxIntBits is the maximum bit length of an int.
	MaxIntBits = 1 << 20
)

// cancelPollSteps is the number of Starlark steps between cancellation checks, about 20 calls or loop iterations.
const cancelPollSteps = 200

// Machine is an interpreter with the global variables that cells share. It is not safe for concurrent use.
type Machine struct {
	// Write receives printed text; log is set for standard error.
	Write func(text string, log bool) error
	// Host is opaque embedder state, for use by Unpacker implementations.
	Host any
	// FindModule, if set, returns the source of a module that is not installed, or nil if none exists.
	FindModule func(path string) (*Source, error)

	globals          *scope
	modules          map[string]*Module
	importedModules  map[string]*sourceModule
	unsupportedHints map[[2]string]string // keyed by owner and attribute name
	intrinsics       starlark.StringDict
	cellFiles        map[string]bool // the file names under which cells have run

	ctx    context.Context
	thread *starlark.Thread
	// nativeDepth is the recursion depth of iterators and Unpackers, which Starlark's call stack does not count.
	nativeDepth, cancelCheckCount int
}

// NewMachine returns a machine with the built-in functions and the standard modules.
func NewMachine() *Machine {
	m := &Machine{
		modules: map[string]*Module{}, importedModules: map[string]*sourceModule{},
		unsupportedHints: map[[2]string]string{}, cellFiles: map[string]bool{},
		ctx: context.Background(), thread: &starlark.Thread{},
	}
	m.globals = &scope{values: map[string]Value{}, builtins: newBuiltins()}
	m.intrinsics = m.defineIntrinsics(m.globals)
	m.installStandardModules()
	return m
}

// InstallModule makes module importable, and predefines it under each of aliases.
func (m *Machine) InstallModule(module *Module, aliases ...string) {
	m.modules[module.Name] = module
	for _, alias := range aliases {
		m.globals.builtins[alias] = module
	}
}

// AddBuiltin adds f to the built-in names.
func (m *Machine) AddBuiltin(f *Function) { m.globals.builtins[f.name] = f }

// Names lists the variables and the built-in names.
func (m *Machine) Names() []string { return m.globals.AttrNames() }

// Lookup returns a variable or a built-in name, or nil.
func (m *Machine) Lookup(name string) Value { return m.globals.lookupName(name) }

// Context returns the running cell's context.
func (m *Machine) Context() context.Context { return m.ctx }

const machineKey = "machine"

// Run runs source, which begins at start, and calls handleResult with the value of its last expression, or None. The
// error is a *diag.Error located in a cell.
func (m *Machine) Run(ctx context.Context, source string, start diag.Location, handleResult func(last Value) error) error {
	thread := &starlark.Thread{OnMaxSteps: func(thread *starlark.Thread) {
		if thread.SetMaxExecutionSteps(thread.Steps + cancelPollSteps); ctx.Err() != nil {
			thread.Cancel("stopped")
		}
	}}
	thread.SetMaxExecutionSteps(cancelPollSteps)
	thread.SetLocal(machineKey, m)
	defer context.AfterFunc(ctx, func() { thread.Cancel("stopped") })()
	m.ctx, m.thread, m.cellFiles[start.File] = ctx, thread, true
	defer func() { m.ctx = context.Background() }()
	_, err := m.runWithRecover(func() (Value, error) {
		program, err := m.compileSource(source, start)
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		results, err := program.Init(thread, m.intrinsics)
		if err != nil {
			return nil, err
		} else if results.Has(lower.Result) {
			return None, handleResult(results[lower.Result])
		}
		return None, handleResult(None)
	})
	if err != nil {
		return m.locateError(err).At(start)
	}
	return nil
}

func (m *Machine) compileSource(source string, start diag.Location) (*starlark.Program, error) {
	if len(source) > MaxStringBytes {
		return nil, diag.New(LimitError, "cell size exceeds the limit of %s", diag.Bytes(MaxStringBytes))
	}
	file, err := lower.Cell(source, start)
	if err != nil {
		return nil, err
	}
	program, err := starlark.FileProgram(file, m.intrinsics.Has)
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return nil, diag.New("syntax", "%s", list[0].Msg).At(lower.Place(list[0].Pos))
	}
	return program, err
}

// Call calls any callable value with positional arguments.
func (m *Machine) Call(function Value, args ...Value) (Value, error) {
	return starlark.Call(m.thread, function, args, nil)
}

// CallWithKeywords is Call with keywords.
func (m *Machine) CallWithKeywords(function Value, args starlark.Tuple, keywords Keywords) (Value, error) {
	return starlark.Call(m.thread, function, args, keywords.ToDict().Items())
}

// Location returns the location of the innermost stack frame in a cell, or the zero value if no cell is running.
func (m *Machine) Location() diag.Location {
	for depth := range m.thread.CallStackDepth() {
		if position := m.thread.CallFrame(depth).Pos; m.isInCell(position) {
			return lower.Place(position)
		}
	}
	return diag.Location{}
}

func (m *Machine) isInCell(position syntax.Position) bool {
	return position.Line > 0 && m.cellFiles[position.Filename()]
}
