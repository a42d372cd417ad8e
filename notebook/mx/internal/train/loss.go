package train

import (
	"cmp"
	"math"
	"strconv"

	"github.com/glassnet/glassnet/core/graph"
)

// computeLoss returns the sum of the outputs' losses, or NaN for labels that it does not support, such as soft labels.
func (m *Module) computeLoss(batch *Batch) (total float64) {
	labels := batch.Labels
	for i, output := range m.Executor.Outputs() {
		n := m.Graph.Outputs[i].Node
		measure := selectLossMeasure(n)
		if measure == nil {
			continue
		}
		label := output
		if n.Op != nil && len(n.Op.Labels) > 0 && len(labels) > 0 {
			// batch.Labels is in the iterator's order, so prefer the array bound to the label variable.
			label, labels = cmp.Or(m.Executor.Array(n.Inputs[n.Op.Labels[0]].Name()), labels[0]), labels[1:]
		}
		sum, count, err := measure(label, output)
		if total += sum / count; err != nil {
			return math.NaN()
		}
	}
	return total
}

// selectLossMeasure returns the loss that the gradient of output node n minimizes, or nil if n has no gradient. A loss
// layer outputs its prediction, so the loss must be recomputed.
func selectLossMeasure(n *graph.Node) Measure {
	switch n.OpName() {
	case "SoftmaxOutput":
		options := MetricOptions{Axis: -1}
		if isMultiOutput, _ := strconv.ParseBool(n.Attrs["multi_output"]); isMultiOutput {
			options.Axis = 1
		}
		if useIgnore, _ := strconv.ParseBool(n.Attrs["use_ignore"]); useIgnore {
			label, _ := strconv.ParseFloat(cmp.Or(n.Attrs["ignore_label"], "-1"), 64)
			options.IgnoreLabel = &label
		}
		return options.newClassMeasure(computeLogLoss)
	case "LinearRegressionOutput":
		return newElementwiseMeasure(func(y, p float64) float64 { return computeSquaredError(y, p) / 2 }, nil)
	case "MAERegressionOutput":
		return newElementwiseMeasure(computeAbsoluteError, nil)
	case "LogisticRegressionOutput":
		return newElementwiseMeasure(func(y, p float64) float64 { return y*computeNegativeLog(p) + (1-y)*computeNegativeLog(1-p) }, nil)
	case "BlockGrad":
		return nil
	}
	return measureMeanOutput
}

// computeNegativeLog returns -log(p), with MXNet's epsilon to keep it finite, and clamped to be non-negative.
func computeNegativeLog(p float64) float64 { return max(0, -math.Log(p+1e-12)) }

func computeLogLoss(scores []float64, class int) float64 { return computeNegativeLog(scores[class]) }
