package exec

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Executor is MXNet's Executor.
type Executor struct {
	python.Object
	*executor.Executor
	ns        *Namespace
	overrides Overrides
	// wrappers caches the NDArray of each array, so that the "is" operator holds between accesses.
	wrappers  map[*ndarray.Array]*nd.Array
	isRunning bool
	// ranInference means that the last forward had is_train=False.
	ranInference bool
}

// Description names the type in error messages.
func (*Executor) Description() string { return "an Executor" }

// Render implements base.Displayable.
func (b *Executor) Render() (output.Output, error) { return output.Plan{Plan: b.Plan()}, nil }

// NewExecutor returns the Python value for e. Overrides are those that e was bound with.
func (ns *Namespace) NewExecutor(e *executor.Executor, overrides Overrides) *Executor {
	return &Executor{Object: python.Object{Class: ns.executorClass}, Executor: e, ns: ns, overrides: overrides,
		wrappers: map[*ndarray.Array]*nd.Array{}}
}

func (b *Executor) wrap(a *ndarray.Array) *nd.Array {
	if a != nil && b.wrappers[a] == nil {
		b.wrappers[a] = b.ns.nd.Wrap(a)
	}
	return b.wrappers[a]
}

func (ns *Namespace) defineExecutors(mx *python.Module) {
	class := python.NewClass("Executor", "A plan bound to its arrays. Create one with a symbol's bind or simple_bind.")
	for _, role := range []struct {
		name, doc string
		nodes     func(*graph.Graph) []*graph.Node
		find      func(e *executor.Executor, name string) *ndarray.Array
	}{
		{"arg", "The arguments' arrays", (*graph.Graph).Arguments, (*executor.Executor).Array},
		{"grad", "The arguments' gradients, or None", (*graph.Graph).Arguments, (*executor.Executor).Grad},
		{"aux", "The auxiliary states", (*graph.Graph).AuxiliaryStates, (*executor.Executor).Array},
	} {
		arrays := func(b *Executor) []*nd.Array {
			return sliceutil.Map(role.nodes(b.Plan().Source), func(n *graph.Node) *nd.Array { return b.wrap(role.find(b.Executor, n.Name)) })
		}
		class.AddProperty(role.name+"_arrays", role.doc+", in order.", arrays).
			AddProperty(role.name+"_dict", role.doc+", by name.", func(b *Executor) python.Keywords {
				return zipNames(graph.NamesOf(role.nodes(b.Plan().Source)), arrays(b))
			})
	}
	ns.executorClass = class.
		AddProperty("outputs", "The outputs' arrays, which each forward overwrites.", (*Executor).wrapOutputs).
		AddProperty("output_dict", "The outputs' arrays, by name.", func(b *Executor) python.Keywords {
			return zipNames(b.Plan().Source.OutputNames(), b.wrapOutputs())
		}).
		AddProperty("plan", "The plan that it runs.", func(b *Executor) *planObject { return ns.newPlan(b.Plan()) }).
		AddProperty("operations", "The engine's operations: each bulk segment's nodes, and the operations that it depends on.", (*Executor).listOperations).
		AddMethod("forward(is_train=False, **inputs)", "Copies the inputs in, and computes the outputs.", (*Executor).forward).
		AddMethod("backward(out_grads=None, is_train=True)", "Computes the gradients. The head gradients default to ones.",
			func(b *Executor, headGradients base.OneOrMany[np.ArrayLike], training bool) error {
				if !training && !b.ranInference {
					return diag.New(python.ValueError, "backward(is_train=False) needs forward(is_train=False) before it").
						WithNote("backward uses the is_train mode of the last forward pass")
				}
				return b.runExclusively(func() error { return b.Backward(ns.env.Machine.Context(), np.CollectData(headGradients)...) })
			}).
		AddMethod("copy_params_from(arg_params, aux_params=None, allow_extra_params=False)", "Copies arrays in by name.",
			(*Executor).copyParams).
		AddMethod("adopt(*sources)", "Copies the arrays with matching names and shapes from executors, modules or dicts, and initializes the other weights.",
			(*Executor).adoptWeights).
		AddMethod("reshape(partial_shaping=False, allow_up_sizing=False, **shapes)",
			"An executor for other shapes that shares the weights and the memory.", (*Executor).reshapeInputs).
		AddMethod("debug_str()", "The plan as text, one operator per line.", func(b *Executor) string { return b.Plan().String() }).
		AddMethod("set_monitor_callback(callback, monitor_all=False)", "Calls callback(name, array) on each value as it is computed.",
			func(b *Executor, callback python.Value, _ base.Unsupported) {
				b.SetMonitor(func(name string, a *ndarray.Array) error {
					_, err := ns.env.Machine.Call(callback, starlark.String(name), ns.nd.Wrap(a))
					return err
				})
				if callback == python.None {
					b.SetMonitor(nil)
				}
			})
	mx.Set("executor", python.NewModule("mx.executor", "").AddClasses(class))
}

func (b *Executor) listOperations() (operations []*python.Record) {
	p := b.Plan()
	for i, dependencies := range b.SegmentDependencies() {
		var nodes []string
		for _, step := range p.Steps[p.Segments[i].From:p.Segments[i].To] {
			if step.Runs() {
				nodes = append(nodes, step.Node.Name)
			}
		}
		operations = append(operations, base.NewRecord("Operation", "nodes", nodes, "after", dependencies))
	}
	return operations
}

func zipNames[T any](names []string, items []T) python.Keywords {
	keywords := make(python.Keywords, len(items))
	for i, item := range items {
		keywords[i] = python.Keyword{Name: names[i], Value: python.ToValue(item)}
	}
	return keywords
}

func (b *Executor) wrapOutputs() []*nd.Array { return sliceutil.Map(b.Outputs(), b.wrap) }

// runExclusively calls run, and rejects reentrant calls from a monitor callback.
func (b *Executor) runExclusively(run func() error) error {
	if b.isRunning {
		return diag.New(python.ValueError, "an executor cannot be run from its own monitor callback")
	}
	b.isRunning = true
	defer func() { b.isRunning = false }()
	return run()
}

func (b *Executor) forward(train bool, inputs python.Keywords) ([]*nd.Array, error) {
	err := b.copyParams(inputs, nil, false)
	if err == nil {
		b.ranInference = !train
		err = b.runExclusively(func() error { return b.Forward(b.ns.env.Machine.Context(), train) })
	}
	return b.wrapOutputs(), err
}

func (b *Executor) copyParams(arguments, states python.Keywords, allowExtra bool) error {
	for _, keyword := range slices.Concat(arguments, states) {
		destination := b.Array(keyword.Name)
		if destination == nil && allowExtra {
			continue
		}
		var source np.ArrayLike
		err := b.ns.env.Machine.Convert(keyword.Value, &source)
		if err != nil {
			return python.PrefixError(keyword.Name, err)
		}
		if destination != nil && destination.Storage() != source.Data.Storage() && destination.Shape().Equal(source.Data.Shape()) {
			err = b.ns.env.CopyInto(destination, source.Data) // so that the conversion is logged
		} else {
			err = b.Set(keyword.Name, source.Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Executor) reshapeInputs(allowPartial, allowUpSizing bool, shapes map[string]base.Dims) (*Executor, error) {
	e, err := b.Reshape(executor.ReshapeOptions{Shapes: sym.NewSpecOptions(shapes, nil).Shapes,
		PartialShaping: allowPartial, AllowUpSizing: allowUpSizing})
	if err != nil {
		return nil, err
	}
	return b.ns.NewExecutor(e, b.overrides), b.ns.reportPlan(e.Plan(), e, b.overrides, nil)
}
