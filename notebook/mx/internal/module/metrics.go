package module

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// metric is a single or composite EvalMetric. As a parameter it also accepts a name, a function, or a list of any of these.
type metric struct {
	python.Object
	train.Metrics
	// compositeName is empty unless the metric is a composite.
	compositeName string
}

const defaultCompositeName = "composite"

func (ns *namespace) newMetric(compositeName string, metrics ...*train.Metric) *metric {
	return &metric{python.Object{Class: ns.metricClass}, metrics, compositeName}
}

func (c *metric) Unpack(m *python.Machine, v python.Value) error {
	created, err := base.FindNamespace[*namespace](m).createMetric(v, nil, nil)
	if err == nil {
		*c = *created
	}
	return err
}

func (ns *namespace) composeMetrics(children []*metric, name string) *metric {
	return ns.newMetric(name, slices.Concat(sliceutil.Map(children, func(child *metric) train.Metrics { return child.Metrics })...)...)
}

// createMetric implements mx.metric.create. It passes args and keywords to the constructor, or to each item's for a list.
func (ns *namespace) createMetric(kind python.Value, args starlark.Tuple, keywords python.Keywords) (*metric, error) {
	var constructor *python.Function
	switch x := kind.(type) {
	case *metric:
		if len(args)+len(keywords) > 0 {
			return nil, diag.New(python.TypeError, "%v is already constructed, so it takes no arguments", x)
		}
		return x, nil
	case starlark.String:
		found, err := train.FindMetricKind(string(x))
		if err != nil {
			return nil, err
		}
		constructor = ns.newMetricConstructor(found)
	case starlark.Callable:
		constructor, args = ns.newCustomMetricConstructor("CustomMetric", "feval"), append(starlark.Tuple{x}, args...)
	default:
		return ns.createComposite(kind, args, keywords)
	}
	created, err := ns.env.Machine.CallWithKeywords(constructor, args, keywords)
	if err != nil {
		return nil, err
	}
	return created.(*metric), nil
}

func (ns *namespace) createComposite(list python.Value, args starlark.Tuple, keywords python.Keywords) (*metric, error) {
	items, isSequence := python.AsSequence(list)
	if !isSequence {
		return nil, python.NewTypeMismatch(`a metric, a name such as "acc", or a list of them`, list)
	}
	children := make([]*metric, len(items))
	for i, item := range items {
		// Convert limits the nesting depth, which a list that contains itself would exceed.
		child := metricCall{args: args, keywords: keywords}
		if err := ns.env.Machine.Convert(item, &child); err != nil {
			return nil, err
		}
		children[i] = child.result
	}
	return ns.composeMetrics(children, defaultCompositeName), nil
}

// metricCall creates a metric, with the given arguments, from the value that it unpacks.
type metricCall struct {
	args     starlark.Tuple
	keywords python.Keywords
	result   *metric
}

func (c *metricCall) Unpack(m *python.Machine, v python.Value) (err error) {
	c.result, err = base.FindNamespace[*namespace](m).createMetric(v, c.args, c.keywords)
	return err
}

func (ns *namespace) newMetricConstructor(kind train.MetricKind) *python.Function {
	return python.NewOptionalArgsFunction(kind.Class, kind.Parameters, "The metric "+kind.Class+".",
		func(keywords python.Keywords) (python.Value, error) {
			options := kind.Defaults
			if err := ns.env.TakeKeywords(&keywords, map[string]any{
				"name": &options.Name, "axis": &options.Axis, "top_k": &options.TopK, "ignore_label": &options.IgnoreLabel,
				"eps":     &options.Epsilon,
				"average": &options.Average, "output_names": &options.OutputNames, "label_names": &options.LabelNames,
			}); err != nil {
				return nil, python.PrefixError(kind.Class, err)
			}
			single, err := kind.New(options)
			return ns.newMetric("", single), err
		})
}

func (ns *namespace) newCustomMetricConstructor(class, functionParameter string) *python.Function {
	return python.NewFunction(class+"("+functionParameter+", name=None, allow_extra_outputs=False, output_names=None, label_names=None)",
		"The mean of a function of (label, prediction) as NumPy arrays.",
		func(f starlark.Callable, name string, allowExtraOutputs bool, outputNames, labelNames []string) *metric {
			single := ns.newCustomMetric(f, name)
			single.AllowExtraOutputs, single.OutputNames, single.LabelNames = allowExtraOutputs, outputNames, labelNames
			return ns.newMetric("", single)
		})
}

func (ns *namespace) newCustomMetric(f starlark.Callable, name string) *train.Metric {
	functionName := strings.TrimSuffix(f.Name(), "()")
	if functionName == "lambda" {
		functionName = "custom(<lambda>)"
	}
	return &train.Metric{Name: cmp.Or(name, functionName),
		Measure: func(label, prediction *ndarray.Array) (sum, count float64, err error) {
			var arrays [2]*np.Array
			for i, data := range []*ndarray.Array{label, prediction} {
				if arrays[i], err = ns.np.CopyFrom(ns.nd.Wrap(data).Handle); err != nil {
					return 0, 0, err
				}
			}
			result, err := ns.env.Machine.Call(f, arrays[0], arrays[1])
			var numbers base.OneOrMany[float64]
			if err == nil {
				err = numbers.Unpack(ns.env.Machine, result)
			}
			if err != nil || len(numbers) == 0 {
				return 0, 0, err
			}
			return numbers[0], append(numbers, 1)[1], nil
		}}
}

// metricReader is Metric.Value or Metric.GlobalValue.
type metricReader func(*train.Metric) float64

func (c *metric) listNameValues(read metricReader) []starlark.Tuple {
	return sliceutil.Map(c.Metrics, func(m *train.Metric) starlark.Tuple { return python.NewTuple[any](m.Name, read(m)) })
}

func (c *metric) formatSummary(prefix string, read metricReader) string {
	return strings.Join(sliceutil.Map(c.Metrics, func(m *train.Metric) string { return fmt.Sprintf("%s%s %.6g", prefix, m.Name, read(m)) }), ", ")
}

func (c *metric) String() string {
	return "<metric: " + c.formatSummary("", (*train.Metric).Value) + ">"
}

func (ns *namespace) defineMetrics(mx *python.Module) {
	ns.metricClass = python.NewClass("EvalMetric", "An accumulated evaluation metric. Create one with mx.metric.create.").
		AddProperty("name", "The metric's name.", func(c *metric) string {
			if c.compositeName != "" {
				return c.compositeName
			}
			return c.Metrics[0].Name
		}).
		AddMethod("reset()", "Clears the accumulated values.", (*metric).Reset).
		AddMethod("reset_local()", "Clears the accumulated values, except those of get_global.", (*metric).ResetLocal).
		AddMethod("update(labels, preds)", "Adds one batch.", func(c *metric, labels, predictions base.OneOrMany[np.ArrayLike]) error {
			if err := ns.env.Runtime.Wait(np.CollectData(slices.Concat(labels, predictions))...); err != nil {
				return err
			}
			return c.Update(np.CollectData(labels), np.CollectData(predictions))
		}).
		AddMethod("add(metric)", "Adds another metric to this one.", func(c, other *metric) {
			c.compositeName, c.Metrics = cmp.Or(c.compositeName, defaultCompositeName), append(c.Metrics, other.Metrics...)
		})
	for name, read := range map[string]metricReader{"get": (*train.Metric).Value, "get_global": (*train.Metric).GlobalValue} {
		ns.metricClass.AddMethod(name+"_name_value()", "A list of (name, value).", func(c *metric) []starlark.Tuple { return c.listNameValues(read) }).
			AddMethod(name+"()", "The name and the value, or lists of them if there are several.", func(c *metric) python.Value {
				if c.compositeName == "" {
					return c.listNameValues(read)[0]
				}
				return python.NewTuple[any](sliceutil.Map(c.Metrics, func(m *train.Metric) string { return m.Name }), sliceutil.Map(c.Metrics, read))
			})
	}
	module := python.NewModule("mx.metric", "Metrics.").AddClasses(ns.metricClass).
		AddFunction("create(metric, *args, **kwargs)", "A metric from a name, a function or a list, with its constructor's arguments.", ns.createMetric).
		Set("CustomMetric", ns.newCustomMetricConstructor("CustomMetric", "feval")).Set("np",
		ns.newCustomMetricConstructor("np", "numpy_feval")).
		AddFunction("CompositeEvalMetric(metrics=None, name='composite')", "Several metrics as one.",
			func(children []*metric, name string) *metric {
				return ns.composeMetrics(children, cmp.Or(name, defaultCompositeName))
			})
	for _, kind := range train.MetricKinds() {
		module.Set(kind.Class, ns.newMetricConstructor(kind))
	}
	mx.Set("metric", module)
}
