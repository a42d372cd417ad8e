package exec

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// Owner is a value that may hold an executor: an Executor or a Module.
type Owner interface {
	// BoundExecutor returns nil for an unbound module.
	BoundExecutor() *executor.Executor
}

// BoundExecutor implements Owner.
func (b *Executor) BoundExecutor() *executor.Executor { return b.Executor }

// FindExecutor returns the executor of an Executor or a bound Module, and nil for any other value.
func FindExecutor(v python.Value) *executor.Executor {
	if owner, ok := v.(Owner); ok {
		return owner.BoundExecutor()
	}
	return nil
}

// CollectExecutorArrays returns the array of each of e's variables, by name.
func CollectExecutorArrays(e *executor.Executor) map[string]*ndarray.Array {
	arrays := map[string]*ndarray.Array{}
	for _, variable := range e.Plan().Variables {
		arrays[variable.Name] = e.Array(variable.Name)
	}
	return arrays
}

// CollectArrays returns the arrays of an executor, a module or a dict, keyed by variable name.
func CollectArrays(v python.Value) map[string]*ndarray.Array {
	if e := FindExecutor(v); e != nil {
		return CollectExecutorArrays(e)
	}
	arrays := map[string]*ndarray.Array{}
	if dict, ok := v.(*starlark.Dict); ok {
		for key, item := range dict.Entries() {
			name, named := starlark.AsString(key)
			if a, ok := item.(array.Value); ok && named {
				arrays[mxnet.TrimKindPrefix(name)] = a.AsHandle().Data
			}
		}
	}
	return arrays
}

func (b *Executor) adoptWeights(sources []python.Value) error {
	ns, g, supplied := b.ns, b.Plan().Source, map[string]*ndarray.Array{}
	for _, source := range sources {
		if _, isDict := source.(*starlark.Dict); !isDict && FindExecutor(source) == nil {
			return python.NewTypeMismatch("an executor, a bound module or a dict", source)
		}
		maps.Copy(supplied, CollectArrays(source))
	}
	var initializedNames []string
	initializers := g.Initializers()
	inputs := slices.Concat(g.Inputs(graph.RoleHints{}), g.Labels())
	for _, n := range g.Variables() {
		var err error
		if destination, previous := b.Array(n.Name), supplied[n.Name]; previous != nil && previous.Shape().Equal(destination.Shape()) {
			err = b.Set(n.Name, previous)
		} else if !slices.Contains(inputs, n) && (!n.IsFrozen() || n.Contents == nil) {
			in, _ := train.ParseInitializer("uniform")
			initializedNames, err = append(initializedNames, n.Name), ns.env.Runtime.Wait(destination)
			err = cmp.Or(err, in.Fill(rand.New(ns.env.RandomSource), n.Name, initializers[n], destination))
		}
		if err != nil {
			return err
		}
	}
	if len(initializedNames) == 0 {
		return nil
	}
	return ns.env.Machine.Write("initialized the weights that are new or changed shape: "+diag.FormatList(initializedNames)+"\n", true)
}
