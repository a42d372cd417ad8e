package train

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Measure evaluates one output against its label. The metric's value is sum / count.
type Measure func(label, prediction *ndarray.Array) (sum, count float64, err error)

// Metric is the running mean of a measure.
type Metric struct {
	Name    string
	Measure Measure
	// AllowExtraOutputs permits more outputs than labels. The extra outputs are ignored.
	AllowExtraOutputs bool
	Selection

	finalize      func(mean float64) float64
	ignoresLabels bool
	// local accumulates since the last Reset or ResetLocal, and global since the last Reset.
	local, global accumulator
}

// Selection names the labels and the outputs of a module that a metric scores. A nil list selects all of them.
type Selection struct{ LabelNames, OutputNames []string }

type accumulator struct {
	sum, count float64
	batchCount int
}

func (t *accumulator) add(sum, count float64) {
	*t = accumulator{t.sum + sum, t.count + count, t.batchCount + 1}
}

// measureCrossEntropy adds Epsilon in the prediction's precision, as MXNet does, so a float32 probability of 1 scores 0.
func (o MetricOptions) measureCrossEntropy(label, prediction *ndarray.Array) (sum, count float64, err error) {
	isFloat64 := prediction.DType() == ndarray.Float64
	return o.newClassMeasure(func(scores []float64, class int) float64 {
		probability := scores[class] + o.Epsilon
		if !isFloat64 {
			probability = float64(float32(probability))
		}
		return -math.Log(probability)
	})(label, prediction)
}

// measureF1 computes the binary F1 score of class 1: 2 * true positives / (actual positives + predicted positives).
func (o MetricOptions) measureF1(label, prediction *ndarray.Array) (sum, count float64, err error) {
	labels := label.Float64s()
	if classes := slices.Compact(slices.Sorted(slices.Values(labels))); len(classes) > 2 {
		return 0, 0, diag.New("bad-label", "F1 supports two classes, but the labels have %d", len(classes))
	}
	var positives float64
	truePositives, _, err := o.newClassMeasure(func(scores []float64, class int) float64 {
		var actual, predicted float64
		if class == 1 {
			actual = 1
		}
		if len(scores) > 1 {
			predicted = newTopKScorer(1)(scores, 1)
		}
		positives += actual + predicted
		return actual * predicted
	})(label, prediction)
	if o.Average == "micro" {
		return 2 * truePositives, positives, err
	}
	return replaceNaNWithZero(2 * truePositives / positives), 1, err
}

func replaceNaNWithZero(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}

// measureCorrelation returns one batch's Pearson correlation coefficient.
func measureCorrelation(label, prediction *ndarray.Array) (coefficient, count float64, err error) {
	xs, ys := label.Float64s(), prediction.Float64s()
	if len(xs) != len(ys) {
		return 0, 0, newShapeMismatchError(label, prediction)
	}
	var meanX, meanY, xx, xy, yy float64
	for i := range xs {
		meanX, meanY = meanX+xs[i]/float64(len(xs)), meanY+ys[i]/float64(len(ys))
	}
	for i := range xs {
		x, y := xs[i]-meanX, ys[i]-meanY
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	return xy / math.Sqrt(xx) / math.Sqrt(yy), 1, nil
}

// measureAccuracy treats a prediction that has the label's shape as class indices, and any other as class scores.
func (o MetricOptions) measureAccuracy(label, prediction *ndarray.Array) (hits, count float64, err error) {
	if !label.Shape().Equal(prediction.Shape()) {
		return o.newClassMeasure(newTopKScorer(1))(label, prediction)
	}
	labels := label.Float64s()
	for i, class := range prediction.Float64s() {
		if math.Trunc(class) == math.Trunc(labels[i]) {
			hits++
		}
	}
	return hits, float64(len(labels)), nil
}

func newTopKScorer(k int) func(scores []float64, class int) float64 {
	return func(scores []float64, class int) float64 {
		rank := 0
		for i, score := range scores {
			if score > scores[class] || score == scores[class] && i < class {
				rank++
			}
		}
		if rank < k && !math.IsNaN(scores[class]) {
			return 1
		}
		return 0
	}
}

func (o MetricOptions) newClassMeasure(score func(scores []float64, class int) float64) Measure {
	return func(label, prediction *ndarray.Array) (sum, count float64, err error) {
		shape, labels, values := prediction.Shape(), label.Float64s(), prediction.Float64s()
		axis := o.Axis
		if axis < 0 {
			axis += len(shape)
		}
		if axis < 0 || axis >= len(shape) || len(labels)*shape[axis] != len(values) {
			return 0, 0, newShapeMismatchError(label, prediction)
		}
		classes, inner := shape[axis], shape[axis+1:].Size()
		scores := make([]float64, classes)
		for i, class := range labels {
			if o.IgnoreLabel != nil && class == *o.IgnoreLabel {
				continue
			} else if !(0 <= class && class < float64(classes)) {
				return 0, 0, diag.New("bad-label", "the label %v is out of range for %d classes", class, classes)
			}
			for c := range scores {
				scores[c] = values[(i/inner*classes+c)*inner+i%inner]
			}
			sum, count = sum+score(scores, int(class)), count+1
		}
		return sum, count, nil
	}
}

func newShapeMismatchError(label, prediction *ndarray.Array) error {
	return diag.New("shape-mismatch", "labels of shape %v do not match predictions of shape %v", label.Shape(), prediction.Shape())
}

// newElementwiseMeasure averages within a batch and then over batches, as MXNet does.
func newElementwiseMeasure(cost func(label, prediction float64) float64, finalize func(float64) float64) Measure {
	return func(label, prediction *ndarray.Array) (mean, count float64, err error) {
		labels, values := label.Float64s(), prediction.Float64s()
		if len(labels) != len(values) {
			return 0, 0, newShapeMismatchError(label, prediction)
		}
		for i, x := range values {
			mean += cost(labels[i], x) / float64(len(values))
		}
		if finalize != nil {
			mean = finalize(mean)
		}
		return mean, 1, nil
	}
}

func measureMeanOutput(_, prediction *ndarray.Array) (sum, count float64, err error) {
	for _, x := range prediction.Float64s() {
		sum += x
	}
	return sum, float64(prediction.Size()), nil
}

// Update adds one batch. No write to its arrays may be pending.
func (m *Metric) Update(labels, predictions []*ndarray.Array) error {
	if m.ignoresLabels {
		labels = predictions
	} else if len(labels) > len(predictions) || len(labels) < len(predictions) && !m.AllowExtraOutputs {
		return diag.New("bad-metric", "%s needs one label for each output, but got %s for %s",
			m.Name, diag.FormatCount(len(labels), "label"), diag.FormatCount(len(predictions), "output"))
	}
	for i, label := range labels {
		sum, count, err := m.Measure(label, predictions[i])
		if err != nil {
			return err
		}
		m.local.add(sum, count)
		m.global.add(sum, count)
	}
	return nil
}

// Value returns the metric since the last Reset or ResetLocal, or NaN if there has been no batch.
func (m *Metric) Value() float64 { return m.computeValue(m.local) }

// GlobalValue returns the metric since the last Reset.
func (m *Metric) GlobalValue() float64 { return m.computeValue(m.global) }

func (m *Metric) computeValue(t accumulator) float64 {
	if m.finalize != nil && t.batchCount > 0 {
		return m.finalize(t.sum / t.count)
	}
	return t.sum / t.count
}

// Reset clears both accumulators.
func (m *Metric) Reset() { m.local, m.global = accumulator{}, accumulator{} }

func computeSquaredError(label, prediction float64) float64 {
	return (label - prediction) * (label - prediction)
}
func computeAbsoluteError(label, prediction float64) float64 { return math.Abs(label - prediction) }
