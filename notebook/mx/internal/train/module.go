package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
)

// Module is a graph with its parameters, its executor and its optimizer.
type Module struct {
	Graph                 *graph.Graph
	DataNames, LabelNames []string
	// FixedNames lists the parameters that training does not update.
	FixedNames []string
	Device     ndarray.Device

	Runtime *executor.Runtime
	Random  *rand.Rand
	// BindGraph replaces Runtime.Bind, so that the caller can apply its settings and observe each plan.
	BindGraph func(*graph.Graph, executor.Binding) (*executor.Executor, error)

	// Executor is nil until Bind, and Optimizer until SetOptimizer.
	Executor    *executor.Executor
	Optimizer   *Optimizer
	Initialized bool

	gradMode     GradMode
	data, labels []Input
	// arrays holds the parameters and auxiliary states, which persist when the module is bound again.
	arrays          map[string]*ndarray.Array
	optimizerStates map[string][]*ndarray.Array
	// preloaded is the argument of Preload.
	preloaded map[string]*ndarray.Array
	// parameterNames is in the order of the optimizer's indices.
	parameterNames []string
}

// GradMode specifies which gradients a module computes.
type GradMode struct {
	Training, InputGrads bool
	Request              graph.Request
}

// ValidateNames rejects data and fixed names that are not arguments of Graph. It drops unknown label names, because
// inference needs no labels.
func (m *Module) ValidateNames() error {
	names := graph.NamesOf(m.Graph.Arguments())
	for _, name := range slices.Concat(m.DataNames, m.FixedNames) {
		if !slices.Contains(names, name) {
			return passes.NewUnknownVariableError(m.Graph, name)
		}
	}
	m.LabelNames = slices.DeleteFunc(slices.Clone(m.LabelNames), func(name string) bool { return !slices.Contains(names, name) })
	return nil
}

// Parameters returns the arguments that are neither data nor labels.
func (m *Module) Parameters() []*graph.Node {
	inputs := slices.Concat(m.DataNames, m.LabelNames, graph.NamesOf(m.Graph.Labels()))
	return slices.DeleteFunc(m.Graph.Arguments(), func(n *graph.Node) bool { return slices.Contains(inputs, n.Name) })
}

func (m *Module) listPersistentVariables() []*graph.Node {
	return slices.Concat(m.Parameters(), m.Graph.AuxiliaryStates())
}

// GradMode returns the mode of the last Bind.
func (m *Module) GradMode() GradMode { return m.gradMode }

// Inputs returns the data and labels of the last Bind.
func (m *Module) Inputs() (data, labels []Input) { return m.data, m.labels }

// IsBoundFor reports whether the module is bound and computes the gradients that gradMode requires.
func (m *Module) IsBoundFor(gradMode GradMode) bool {
	return m.Executor != nil && (m.gradMode.Training || !gradMode.Training) && (m.gradMode.InputGrads || !gradMode.InputGrads)
}

func newCallOrderError(prerequisites string) error {
	return diag.New("module-order", "call %s first", prerequisites)
}

// BatchSize is the length of the batch axis of the first data input that has one. The module must be bound.
func (m *Module) BatchSize() int { return findBatchSize(m.data) }

func findBatchSize(inputs []Input) int {
	for _, in := range inputs {
		if axis := in.BatchAxis(); axis >= 0 {
			return in.Spec.Shape[axis]
		}
	}
	return 1
}

// SetOptimizer sets the optimizer and discards all optimizer states.
func (m *Module) SetOptimizer(o *Optimizer) error {
	if m.Executor == nil || !m.Initialized {
		return newCallOrderError("bind and init_params")
	}
	m.Optimizer, m.optimizerStates, m.parameterNames = o, map[string][]*ndarray.Array{}, graph.NamesOf(m.Parameters())
	if len(o.Names) == 0 {
		o.Names = m.ParameterNames()
	}
	return o.ReadMultipliers(m.Parameters())
}

// ParameterNames maps each parameter's optimizer index to its name.
func (m *Module) ParameterNames() map[ParameterKey]string {
	names := map[ParameterKey]string{}
	for i, n := range m.Parameters() {
		names[i] = n.Name
	}
	return names
}

// Forward runs one batch, and binds again if its shapes are new.
func (m *Module) Forward(ctx context.Context, batch *Batch, training bool) error {
	if m.Executor == nil || !m.Initialized {
		return newCallOrderError("bind and init_params")
	}
	if err := m.rebindForBatch(batch); err != nil {
		return err
	}
	for i, in := range m.data {
		if err := m.copyInput(in.Name, batch.Data[i]); err != nil {
			return err
		}
	}
	for i, in := range m.labels[:min(len(m.labels), len(batch.Labels))] {
		if err := m.copyInput(in.Name, batch.Labels[i]); err != nil {
			return err
		}
	}
	return m.Executor.Forward(ctx, training)
}

// copyInput copies through the runtime, so that a storage conversion is logged.
func (m *Module) copyInput(name string, value *ndarray.Array) error {
	return m.Runtime.Copy(m.Executor.Array(name), value, diag.Location{})
}

// Update starts a step of the optimizer on each parameter that has a gradient.
func (m *Module) Update(location diag.Location) (err error) {
	if m.Optimizer == nil {
		return newCallOrderError("init_optimizer")
	}
	for i, name := range m.parameterNames {
		weight, grad := m.arrays[name], m.Executor.Grad(name)
		if grad == nil {
			continue
		}
		if m.optimizerStates[name] == nil {
			if m.optimizerStates[name], err = m.Optimizer.NewStates(m.Runtime, weight); err != nil {
				return err
			}
		}
		if err := m.Optimizer.Update(m.Runtime, i, weight, grad, m.optimizerStates[name], location); err != nil {
			return err
		}
	}
	return nil
}
