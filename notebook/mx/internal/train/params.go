package train

import (
	"cmp"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
)

// Preload sets the parameters of an unbound module from a checkpoint.
func (m *Module) Preload(values map[string]*ndarray.Array) {
	m.arrays, m.preloaded, m.Initialized = map[string]*ndarray.Array{}, values, true
	for _, n := range m.listPersistentVariables() {
		if m.arrays[n.Name] = values[n.Name]; values[n.Name] == nil {
			delete(m.arrays, n.Name)
			m.Initialized = false
		}
	}
}

// InitConfig specifies the initial values of parameters.
type InitConfig struct {
	// Arguments and States are copied. Initializer fills the variables of a nil map and, with AllowMissing, those that
	// a map lacks. With AllowMissing and no Initializer, they keep their values.
	Arguments, States map[string]*ndarray.Array
	Initializer       *Initializer
	AllowMissing      bool
	// RejectExtra makes a name that is not one of the graph's variables an error.
	RejectExtra bool
}

func (s InitConfig) findArray(name string) *ndarray.Array {
	return cmp.Or(s.Arguments[name], s.States[name])
}

// InitParams initializes the parameters and auxiliary states. A frozen weight keeps its value unless config supplies one.
// If the supplied arrays are invalid, no parameter changes.
func (m *Module) InitParams(config InitConfig) error {
	if m.Executor == nil {
		return newCallOrderError("bind")
	}
	if err := m.validateInitConfig(config); err != nil {
		return err
	}
	initializers := m.Graph.Initializers()
	for _, n := range m.listPersistentVariables() {
		array := m.arrays[n.Name]
		err := m.Runtime.Wait(array)
		if supplied := config.findArray(n.Name); err == nil && supplied != nil {
			err = m.Executor.Set(n.Name, supplied)
		} else if err == nil && config.Initializer != nil && !n.IsFrozenWeight() {
			err = config.Initializer.Fill(m.Random, n.Name, initializers[n], array)
		}
		if err != nil {
			return err
		}
	}
	m.Initialized = true
	return nil
}

func (m *Module) validateInitConfig(config InitConfig) error {
	var missing, missingConstants []string
	states := m.Graph.AuxiliaryStates()
	for _, n := range m.listPersistentVariables() {
		arrays := config.Arguments
		if slices.Contains(states, n) {
			arrays = config.States
		}
		switch supplied, current := config.findArray(n.Name), m.arrays[n.Name]; {
		case supplied == nil && n.IsFrozenWeight():
			if n.Contents == nil && !m.Initialized && m.preloaded[n.Name] == nil {
				missingConstants = append(missingConstants, n.Name)
			}
		case supplied == nil && (arrays != nil || config.Initializer == nil):
			missing = append(missing, n.Name)
		case supplied != nil && !supplied.Shape().Equal(current.Shape()):
			return diag.New("shape-mismatch", "%s has shape %v, but was given %v", n.Name, current.Shape(), supplied.Shape())
		}
	}
	if len(missingConstants) > 0 {
		return diag.New("missing-array", "no value for %s: an initializer does not apply to a frozen constant",
			diag.FormatList(missingConstants)).WithHint("pass the checkpoint's arg_params and aux_params")
	}
	if len(missing) > 0 && !config.AllowMissing {
		return diag.New("missing-array", "no value for %s", diag.FormatList(missing)).WithHint("pass allow_missing=True to initialize them")
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(config.Arguments)), slices.Sorted(maps.Keys(config.States))) {
		if config.RejectExtra && m.Executor.Array(name) == nil {
			return diag.From("", passes.NewUnknownVariableError(m.Graph, name)).WithNote("allow_extra=True ignores such names")
		}
	}
	return nil
}

// Params returns the module's parameter arrays, not copies.
func (m *Module) Params() (arguments, auxiliary []ndarray.NamedArray, err error) {
	if !m.Initialized {
		return nil, nil, newCallOrderError("bind and init_params")
	}
	collectArrays := func(nodes []*graph.Node) (list []ndarray.NamedArray) {
		for _, n := range nodes {
			list = append(list, ndarray.NamedArray{Name: n.Name, Array: m.arrays[n.Name]})
		}
		return list
	}
	return collectArrays(m.Parameters()), collectArrays(m.Graph.AuxiliaryStates()), nil
}
