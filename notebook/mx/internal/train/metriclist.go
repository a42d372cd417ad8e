package train

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Metrics is a list of metrics that are updated and reset together.
type Metrics []*Metric

// Update adds one batch to each metric.
func (metrics Metrics) Update(labels, predictions []*ndarray.Array) error {
	for _, metric := range metrics {
		if err := metric.Update(labels, predictions); err != nil {
			return err
		}
	}
	return nil
}

// UpdateMetrics updates each metric with the labels and outputs that its Selection names.
func (m *Module) UpdateMetrics(metrics Metrics, labels, outputs []*ndarray.Array) error {
	labelNames := m.LabelNames
	if len(m.labels) > 0 {
		labelNames = make([]string, len(m.labels))
		for i, in := range m.labels {
			labelNames[i] = in.Name
		}
	}
	for _, metric := range metrics {
		selectedLabels, labelErr := selectByName("label_names", metric.LabelNames, labelNames, labels)
		selectedOutputs, outputErr := selectByName("output_names", metric.OutputNames, m.Graph.OutputNames(), outputs)
		if err := cmp.Or(labelErr, outputErr); err != nil {
			return err
		} else if err := metric.Update(selectedLabels, selectedOutputs); err != nil {
			return err
		}
	}
	return nil
}

func selectByName(parameter string, selected, names []string, arrays []*ndarray.Array) ([]*ndarray.Array, error) {
	if selected == nil {
		return arrays, nil
	}
	names = names[:min(len(names), len(arrays))]
	result := make([]*ndarray.Array, len(selected))
	for i, name := range selected {
		index := slices.Index(names, name)
		if index < 0 {
			return nil, diag.New("bad-metric", "%s has %q, but the module has only [%s]", parameter, name,
				diag.FormatList(names)).Suggest(name, names)
		}
		result[i] = arrays[index]
	}
	return result, nil
}

// Reset resets each metric.
func (metrics Metrics) Reset() {
	for _, metric := range metrics {
		metric.Reset()
	}
}

// ResetLocal resets each metric's Value, and keeps its GlobalValue.
func (metrics Metrics) ResetLocal() {
	for _, metric := range metrics {
		metric.local = accumulator{}
	}
}
