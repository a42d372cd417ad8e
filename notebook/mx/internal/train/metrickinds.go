package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// MetricOptions holds the constructor arguments of MXNet's metrics. MetricKind.Parameters lists those that a metric uses.
type MetricOptions struct {
	Name string
	Selection
	// Axis is the class axis; -1 is the last.
	Axis int
	TopK int
	// IgnoreLabel, if set, is a label value whose examples are excluded.
	IgnoreLabel *float64
	// Epsilon is added to a probability before its logarithm is taken.
	Epsilon float64
	// Average is "macro" for the mean of the batches' scores, or "micro" for one score over all examples.
	Average string
}

// MetricKind is one class of mx.metric.
type MetricKind struct {
	Class   string
	aliases []string
	// Parameters lists the constructor's parameters in MXNet's positional order.
	Parameters []string
	Defaults   MetricOptions
	build      func(o MetricOptions) Metric
}

// MetricKinds lists the metrics.
func MetricKinds() []MetricKind {
	define := func(names, parameters string, defaults MetricOptions, build func(MetricOptions) Metric) MetricKind {
		metrics := strings.Fields(names)
		return MetricKind{metrics[0], metrics[1:], strings.Fields(parameters), defaults, build}
	}
	fromMeasure := func(measure Measure) func(MetricOptions) Metric {
		return func(MetricOptions) Metric { return Metric{Measure: measure} }
	}
	crossEntropy := func(o MetricOptions) Metric { return Metric{Measure: o.measureCrossEntropy} }
	const common = " name output_names label_names "
	return []MetricKind{
		define("Accuracy acc", "axis"+common, MetricOptions{Name: "accuracy", Axis: 1},
			func(o MetricOptions) Metric { return Metric{Measure: o.measureAccuracy} }),
		define("TopKAccuracy top_k_accuracy top_k_acc", "top_k"+common, MetricOptions{Name: "top_k_accuracy", Axis: -1, TopK: 1},
			func(o MetricOptions) Metric {
				return Metric{Name: fmt.Sprintf("%s_%d", o.Name, o.TopK), Measure: o.newClassMeasure(newTopKScorer(o.TopK))}
			}),
		define("CrossEntropy ce cross-entropy", "eps"+common, MetricOptions{Name: "cross-entropy", Axis: -1, Epsilon: 1e-12}, crossEntropy),
		define("NegativeLogLikelihood nll_loss", "eps"+common, MetricOptions{Name: "nll-loss", Axis: -1, Epsilon: 1e-12}, crossEntropy),
		define("Perplexity", "ignore_label axis"+common, MetricOptions{Name: "perplexity", Axis: -1}, func(o MetricOptions) Metric {
			clampedLogLoss := func(scores []float64, class int) float64 { return -math.Log(max(scores[class], 1e-10)) }
			return Metric{Measure: o.newClassMeasure(clampedLogLoss), finalize: math.Exp}
		}),
		define("F1", common+"average", MetricOptions{Name: "f1", Axis: 1, Average: "macro"},
			func(o MetricOptions) Metric { return Metric{Measure: o.measureF1, finalize: replaceNaNWithZero} }),
		define("PearsonCorrelation pearsonr", common, MetricOptions{Name: "pearsonr"}, fromMeasure(measureCorrelation)),
		define("MSE", common, MetricOptions{Name: "mse"}, fromMeasure(newElementwiseMeasure(computeSquaredError, nil))),
		define("RMSE", common, MetricOptions{Name: "rmse"}, fromMeasure(newElementwiseMeasure(computeSquaredError, math.Sqrt))),
		define("MAE", common, MetricOptions{Name: "mae"}, fromMeasure(newElementwiseMeasure(computeAbsoluteError, nil))),
		define("Loss", common, MetricOptions{Name: "loss"}, func(MetricOptions) Metric { return Metric{Measure: measureMeanOutput, ignoresLabels: true} }),
	}
}

// FindMetricKind returns a metric's class by MXNet's short or long name for it.
func FindMetricKind(name string) (MetricKind, error) {
	var known []string
	for _, kind := range MetricKinds() {
		names := slices.Concat(kind.aliases, []string{strings.ToLower(kind.Class)})
		if known = append(known, names...); slices.Contains(names, strings.ToLower(name)) {
			return kind, nil
		}
	}
	return MetricKind{}, diag.New("bad-metric", "unknown metric %q", name).Suggest(name, known)
}

// New returns a metric of this kind.
func (k MetricKind) New(options MetricOptions) (*Metric, error) {
	if k.Defaults.Average != "" && options.Average != "macro" && options.Average != "micro" {
		return nil, diag.New("bad-metric", "average must be macro or micro, got %q", options.Average)
	}
	metric := k.build(options)
	metric.Name, metric.Selection = cmp.Or(metric.Name, options.Name), options.Selection
	return &metric, nil
}
