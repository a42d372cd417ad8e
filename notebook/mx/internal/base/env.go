// Package base holds what all parts of mx share: the environment (runtime, files and cell output), devices, dtypes,
// and the parameter types that convert Python arguments.
package base

import (
	"fmt"
	"math/rand/v2"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Env is the state that all of one notebook's namespaces share.
type Env struct {
	Machine *python.Machine
	Runtime *executor.Runtime
	Files   files.FileSystem
	// Emit appends an output to the running cell.
	Emit func(output.Output) error
	// RandomSource serves initializers and shuffles. Operators and np.random have their own generators.
	RandomSource *rand.PCG

	defaultDevice ndarray.Device
}

// NewEnv returns an environment with seed 0 and cpu(0) as the default device.
func NewEnv(m *python.Machine, runtime *executor.Runtime, fileSystem files.FileSystem, emit func(output.Output) error) *Env {
	return &Env{Machine: m, Runtime: runtime, Files: fileSystem, Emit: emit, RandomSource: rand.NewPCG(0, 0)}
}

// RegisterNamespace makes namespace available to FindNamespace.
func RegisterNamespace(m *python.Machine, namespace any) {
	registered, _ := m.Host.([]any)
	registered = append(registered, namespace)
	m.Host = registered
}

// FindNamespace returns the registered namespace of type T. It is for Unpack methods, which receive only the machine.
func FindNamespace[T any](m *python.Machine) T {
	for _, candidate := range m.Host.([]any) {
		if namespace, ok := candidate.(T); ok {
			return namespace
		}
	}
	panic(fmt.Sprintf("namespace %T is not registered", *new(T)))
}

// FindOp returns the named operator of the runtime's registry.
func (env *Env) FindOp(name string) (*graph.Op, error) { return env.Runtime.Registry().Find(name) }

// Invoke starts call asynchronously at the current source location, unless the cell has been canceled.
func (env *Env) Invoke(call executor.Invocation) ([]*ndarray.Array, error) {
	if err := env.Machine.Context().Err(); err != nil {
		return nil, err
	}
	call.Location = env.Machine.Location()
	return env.Runtime.Invoke(call)
}

// InvokeByName starts a single-output operator. It allocates the output if out is nil.
func (env *Env) InvokeByName(name string, attrs graph.Attrs, out *ndarray.Array, in ...*ndarray.Array) (*ndarray.Array, error) {
	op, err := env.FindOp(name)
	if err != nil {
		return nil, err
	}
	call := executor.Invocation{Op: op, Attrs: attrs, In: in}
	if out != nil {
		call.Out = []*ndarray.Array{out}
	}
	results, err := env.Invoke(call)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// CopyInto starts an asynchronous copy. The runtime logs any storage conversion at the current source location.
func (env *Env) CopyInto(dst, src *ndarray.Array) error {
	return env.Runtime.Copy(dst, src, env.Machine.Location())
}
