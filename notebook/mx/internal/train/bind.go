package train

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Bind creates an executor for the inputs. Parameters keep their values.
func (m *Module) Bind(data, labels []Input, gradMode GradMode) error {
	data, labels, err := m.matchInputs(data, labels, gradMode)
	if err != nil {
		return err
	}
	binding := executor.Binding{MakeMissing: true, Share: m.Executor, Arrays: maps.Clone(m.arrays), Options: plan.Options{
		Device: m.Device, Shapes: map[string]ndarray.Shape{}, DTypes: map[string]ndarray.DType{},
		Storages: map[string]ndarray.Storage{}, Grads: map[string]graph.Request{},
	}}
	inputs := slices.Concat(data, labels)
	for _, n := range m.Graph.Arguments() {
		if i := slices.IndexFunc(inputs, func(in Input) bool { return in.Name == n.Name }); i >= 0 {
			declareInput(&binding.Options, n, inputs[i].Spec)
		}
	}
	if !gradMode.InputGrads {
		m.declareIntegerInputs(binding.Options, data)
	}
	for _, n := range m.Parameters() {
		if gradMode.Training && !n.IsFrozen() && !slices.Contains(m.FixedNames, n.Name) {
			binding.Grads[n.Name] = gradMode.Request
		}
	}
	for _, in := range data {
		if gradMode.InputGrads {
			binding.Grads[in.Name] = gradMode.Request
		}
	}
	if err := m.bindExecutor(binding); err != nil {
		return err
	}
	m.data, m.labels, m.gradMode = data, labels, gradMode
	return nil
}

// declareInput sets variable n's shape from spec, and also its float dtype and sparse storage type unless n declares them.
func declareInput(options *plan.Options, n *graph.Node, spec ndarray.Spec) {
	options.Shapes[n.Name] = spec.Shape
	if _, declared := n.Attrs[graph.DTypeKey]; !declared && spec.DType.IsFloat() {
		options.DTypes[n.Name] = spec.DType
	}
	if _, declared := n.Attrs[graph.StorageKey]; !declared && spec.Storage.IsSparse() {
		options.Storages[n.Name] = spec.Storage
	}
}

// declareIntegerInputs keeps each integer input's dtype unless type inference rejects it or propagates it to a parameter.
// Such an input, for example uint8 pixels before a convolution, is converted when it is copied in.
func (m *Module) declareIntegerInputs(options plan.Options, inputs []Input) {
	options.Registry, options.Machine = m.Runtime.Registry(), m.Runtime.Machine()
	parameters := graph.NamesOf(m.Parameters())
	isIntegerParameter := func(v plan.Variable) bool { return !v.Spec.DType.IsFloat() && slices.Contains(parameters, v.Name) }
	for _, in := range inputs {
		if in.Spec.DType.IsFloat() || in.Spec.DType == ndarray.UnknownDType {
			continue
		}
		options.DTypes[in.Name] = in.Spec.DType
		if graphPlan, err := passes.Infer(m.Graph, options); err != nil || slices.ContainsFunc(graphPlan.Variables, isIntegerParameter) {
			delete(options.DTypes, in.Name)
		}
	}
}

func (m *Module) bindExecutor(binding executor.Binding) error {
	e, err := m.BindGraph(m.Graph, binding)
	if err != nil {
		return err
	}
	if m.Executor = e; m.arrays == nil {
		m.arrays = map[string]*ndarray.Array{}
	}
	for _, n := range m.listPersistentVariables() {
		m.arrays[n.Name] = e.Array(n.Name)
	}
	return nil
}

// matchInputs checks the input counts. If a list has a name that the module lacks, its inputs are renamed by position.
func (m *Module) matchInputs(data, labels []Input, gradMode GradMode) (_, _ []Input, err error) {
	labelNames := m.LabelNames
	if len(labelNames) == 0 {
		labelNames = graph.NamesOf(m.Graph.Labels())
	}
	if len(labelNames) == 0 {
		labels = nil
	}
	if len(data) != len(m.DataNames) || len(labels) != len(labelNames) && (len(labels) > 0 || gradMode.Training) {
		return nil, nil, diag.New("bad-data", "the module takes the data [%s] and the labels [%s], but got %d and %d arrays for them",
			diag.FormatList(m.DataNames), diag.FormatList(labelNames), len(data), len(labels)).WithHint("check data_names and label_names")
	}
	assignNames := func(inputs []Input, names []string) []Input {
		inputs = slices.Clone(inputs)
		if slices.ContainsFunc(inputs, func(in Input) bool { return !slices.Contains(names, in.Name) }) {
			for i := range inputs {
				inputs[i].Name = names[i]
			}
		}
		return inputs
	}
	return assignNames(data, m.DataNames), assignNames(labels, labelNames), nil
}

func (m *Module) rebindForBatch(batch *Batch) error {
	if len(batch.Data) != len(m.data) {
		return diag.New("bad-data", "the module takes %s, but the batch has %d", diag.FormatCount(len(m.data), "data array"), len(batch.Data))
	}
	changed := false
	resize := func(inputs []Input, arrays []*ndarray.Array) []Input {
		inputs = slices.Clone(inputs)
		for i, array := range arrays[:min(len(arrays), len(inputs))] {
			changed = changed || !array.Shape().Equal(inputs[i].Spec.Shape)
			inputs[i].Spec.Shape = array.Shape()
		}
		return inputs
	}
	data, labels := resize(m.data, batch.Data), resize(m.labels, batch.Labels)
	if !changed {
		return nil
	}
	for i := len(batch.Labels); i < len(labels); i++ {
		if axis := labels[i].BatchAxis(); axis >= 0 {
			labels[i].Spec.Shape = labels[i].Spec.Shape.With(axis, findBatchSize(data))
		}
	}
	return m.Bind(data, labels, m.gradMode)
}
