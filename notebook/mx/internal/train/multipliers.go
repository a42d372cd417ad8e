package train

import (
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
)

// ParameterKey identifies a parameter to an optimizer. It is an int index or a string name.
type ParameterKey any

// Multipliers scale an optimizer's learning rate and weight decay by parameter.
type Multipliers struct {
	// Names is MXNet's param_idx2name. Through it, a multiplier that is set by name applies to an index.
	Names map[ParameterKey]string

	// rates and decays take precedence over the variables' annotations.
	rates, decays                   map[ParameterKey]float64
	annotatedRates, annotatedDecays map[ParameterKey]float64
	// decayExemptions holds 0 for each name that does not decay by default.
	decayExemptions map[ParameterKey]float64
}

// SetRateMultipliers replaces the learning rate multipliers that were set before.
func (m *Multipliers) SetRateMultipliers(multipliers map[ParameterKey]float64) { m.rates = multipliers }

// SetDecayMultipliers replaces the weight decay multipliers that were set before. As in MXNet, it also sets the
// default for each of the current Names: only one that ends in _weight or _gamma decays.
func (m *Multipliers) SetDecayMultipliers(multipliers map[ParameterKey]float64) {
	m.decays, m.decayExemptions = multipliers, map[ParameterKey]float64{}
	for _, name := range m.Names {
		if !hasAnySuffix(name, "_weight", "_gamma") {
			m.decayExemptions[name] = 0
		}
	}
}

// ReadMultipliers adds the variables' lr_mult and wd_mult annotations.
func (m *Multipliers) ReadMultipliers(variables []*graph.Node) error {
	if m.annotatedRates == nil {
		m.annotatedRates, m.annotatedDecays = map[ParameterKey]float64{}, map[ParameterKey]float64{}
	}
	for _, n := range variables {
		if err := readMultiplier(n, "__lr_mult__", m.annotatedRates); err != nil {
			return err
		} else if err := readMultiplier(n, "__wd_mult__", m.annotatedDecays); err != nil {
			return err
		}
	}
	return nil
}

func readMultiplier(n *graph.Node, annotation string, multipliers map[ParameterKey]float64) (err error) {
	if text, annotated := n.Attrs[annotation]; annotated {
		if multipliers[n.Name], err = strconv.ParseFloat(text, 64); err != nil {
			return n.WrapError(diag.New("bad-attribute", "%s is %q, which is not a number", annotation, text))
		}
	}
	return nil
}

func (m *Multipliers) resolveName(key ParameterKey) ParameterKey {
	if name, known := m.Names[key]; known {
		return name
	}
	return key
}

func (m *Multipliers) findRateMultiplier(key ParameterKey) float64 {
	return m.findMultiplier(key, m.rates, m.annotatedRates)
}

func (m *Multipliers) findDecayMultiplier(key ParameterKey) float64 {
	return m.findMultiplier(key, m.decays, m.annotatedDecays, m.decayExemptions)
}

// findMultiplier returns the first entry for the key or for its name, or 1.
func (m *Multipliers) findMultiplier(key ParameterKey, tables ...map[ParameterKey]float64) float64 {
	for _, table := range tables {
		for _, candidate := range [...]ParameterKey{key, m.resolveName(key)} {
			if multiplier, found := table[candidate]; found {
				return multiplier
			}
		}
	}
	return 1
}
