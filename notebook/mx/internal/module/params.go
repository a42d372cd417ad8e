package module

import (
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// optionalInitializer is a parameter that accepts an initializer or None. Its zero value means that the argument is absent.
type optionalInitializer struct {
	initializer *initializer
	isNone      bool
}

func (c *optionalInitializer) Unpack(m *python.Machine, v python.Value) error {
	if c.isNone = v == python.None; c.isNone {
		return nil
	}
	return m.Convert(v, &c.initializer)
}

func (m *module) initParams(in optionalInitializer, arguments, states *np.ArraySet, allowMissing, force bool) error {
	if m.Initialized && !force {
		return m.logInitialized()
	}
	config := train.InitConfig{Arguments: arguments.ToMap(), States: states.ToMap(), AllowMissing: allowMissing}
	// As in MXNet, with initializer=None the parameters missing from the dicts keep their values.
	if in.initializer != nil {
		config.Initializer = in.initializer.Initializer
	} else if !in.isNone || arguments == nil || states == nil && len(m.Graph.AuxiliaryStates()) > 0 {
		config.Initializer = &train.Initializer{Kind: "uniform", Scale: 0.01}
	}
	return m.InitParams(config)
}

func (m *module) logInitialized() error {
	return m.ns.env.Machine.Log("the parameters are already initialized and keep their values; force_init=True reinitializes them")
}

func (m *module) getParams() (_, _ python.Keywords, err error) {
	arguments, states, err := m.Params()
	return m.ns.nd.WrapNamed(arguments), m.ns.nd.WrapNamed(states), err
}

func (m *module) saveParams(name string) error {
	arguments, states, err := m.Params()
	if err != nil {
		return err
	}
	return m.ns.model.WriteParams(name, arguments, states)
}
