package module

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

type optimizer struct {
	python.Object
	*train.Optimizer
}

func (*optimizer) Description() string { return "an optimizer" }

// parameterKey is a parameter that accepts a weight's index or name.
type parameterKey struct{ train.ParameterKey }

func (k *parameterKey) Unpack(_ *python.Machine, v python.Value) (err error) {
	if name, isName := starlark.AsString(v); isName {
		k.ParameterKey = name
	} else if k.ParameterKey, err = python.ToInt(v); err != nil {
		return python.NewTypeMismatch("a parameter's index or name", v)
	}
	return nil
}

// parameterMap is a parameter that accepts a dict keyed by weight index or name.
type parameterMap[T any] map[train.ParameterKey]T

func (b *parameterMap[T]) Unpack(m *python.Machine, v python.Value) error {
	dict, ok := v.(*starlark.Dict)
	if !ok {
		return python.NewTypeMismatch("a dict", v)
	}
	*b = parameterMap[T]{}
	for rawKey, item := range dict.Entries() {
		var key parameterKey
		var converted T
		if err := cmp.Or(key.Unpack(m, rawKey), m.Convert(item, &converted)); err != nil {
			return err
		}
		(*b)[key.ParameterKey] = converted
	}
	return nil
}

// newOptimizer parses train.CommonOptions, and passes the remaining options to train.NewOptimizer. Rescale and names are
// the defaults of rescale_grad and param_idx2name.
func (ns *namespace) newOptimizer(kind string, options python.Keywords, rescale float64, names parameterMap[string]) (*train.Optimizer, error) {
	var rate, clip *float64
	var decay float64
	var schedule starlark.Callable
	var multiPrecision bool
	var updateCount int
	var annotated *sym.Symbol
	if err := ns.env.TakeKeywords(&options, map[string]any{
		"learning_rate": &rate, "wd": &decay, "rescale_grad": &rescale, "clip_gradient": &clip, "lr_scheduler": &schedule,
		"multi_precision": &multiPrecision, "begin_num_update": &updateCount, "param_idx2name": &names, "sym": &annotated,
	}); err != nil {
		return nil, err
	}
	attrs := graph.Attrs{}
	for _, option := range options {
		text, err := opcall.FormatAttribute(ns.env.Machine, option.Value)
		if attrs[option.Name] = text; err != nil {
			return nil, python.PrefixError(option.Name, err)
		}
	}
	o, err := train.NewOptimizer(kind, attrs)
	if err != nil {
		return nil, err
	}
	o.Rate, o.WeightDecay, o.RescaleGrad, o.ClipGradient = *cmp.Or(rate, &o.Rate), decay, rescale, *cmp.Or(clip, &o.ClipGradient)
	o.MultiPrecision, o.InitialUpdateCount, o.Names = multiPrecision, updateCount, names
	o.SetDecayMultipliers(nil)
	if annotated != nil {
		err = o.ReadMultipliers(annotated.Graph().Arguments())
	}
	if err == nil && schedule != nil {
		err = ns.setSchedule(o, schedule, rate)
	}
	return o, err
}

// setSchedule sets o.Schedule. As in MXNet, a learning_rate that the schedule overrides is logged and not rejected.
func (ns *namespace) setSchedule(o *train.Optimizer, schedule starlark.Callable, rate *float64) error {
	o.Schedule = func(updates int) (float64, error) {
		scheduled, err := ns.env.Machine.Call(schedule, starlark.MakeInt(updates))
		if err != nil {
			return 0, err
		}
		return python.ToFloat(scheduled)
	}
	builtin, isScheduler := schedule.(*scheduler)
	if isScheduler {
		builtin.OptimizerBaseRate = cmp.Or(o.ResolveScheduleBase(rate), builtin.OptimizerBaseRate)
	}
	if rate == nil || isScheduler && builtin.DecayBase() == *rate {
		return nil
	}
	return ns.env.Machine.Log(fmt.Sprintf("%s: lr_scheduler overrides learning_rate=%v; set the rate in the scheduler", o.Name, *rate))
}

func (ns *namespace) newOptimizerClass() *python.Class {
	update := func(o *optimizer, index parameterKey, weight, grad nd.Operand, states base.OneOrMany[nd.Operand]) error {
		arrays := sliceutil.Map(states, func(s nd.Operand) *ndarray.Array { return s.Data })
		return o.Update(ns.env.Runtime, index.ParameterKey, weight.Data, grad.Data, arrays, ns.env.Machine.Location())
	}
	return python.NewClass("Optimizer", "Updates weights from their gradients. Create one with mx.optimizer.create.").
		AddProperty("learning_rate", "The current learning rate.", (*optimizer).CurrentRate).
		AddProperty("lr", "The rate before any schedule.", func(o *optimizer) float64 { return o.Rate }).AddSetter("lr", (*optimizer).SetRate).
		AddMethod("set_learning_rate(lr)", "Changes the rate, unless there is a scheduler.", (*optimizer).SetRate).
		AddMethod("set_lr_mult(args_lr_mult)", "Replaces the multipliers of the rate, by parameter index or name.",
			func(o *optimizer, multipliers parameterMap[float64]) { o.SetRateMultipliers(multipliers) }).
		AddMethod("set_wd_mult(args_wd_mult)", "Replaces the multipliers of the weight decay, by parameter index or name.",
			func(o *optimizer, multipliers parameterMap[float64]) { o.SetDecayMultipliers(multipliers) }).
		AddMethod("create_state(index, weight)", "The optimizer state of a weight: None, an array or a tuple.",
			func(o *optimizer, _ base.Ignored[python.Value], weight nd.Operand) (python.Value, error) {
				states, err := o.NewStates(ns.env.Runtime, weight.Data)
				if err != nil || len(states) == 0 {
					return python.None, err
				} else if len(states) == 1 {
					return ns.nd.Wrap(states[0]), nil
				}
				return python.NewTuple(sliceutil.Map(states, ns.nd.Wrap)...), nil
			}).
		AddMethod("update(index, weight, grad, state=None)", "Updates a weight in place.", update)
}

func (ns *namespace) defineOptimizers(mx *python.Module) {
	baseClass := ns.newOptimizerClass()
	module := python.NewModule("mx.optimizer", "Optimizers.").AddClasses(baseClass)
	create := func(kind string, options python.Keywords) (python.Value, error) {
		o, err := ns.newOptimizer(kind, options, 1, nil)
		if err != nil {
			return nil, err
		}
		return &optimizer{python.Object{Class: module.Get(o.Name).(*python.Class)}, o}, nil
	}
	for _, kind := range train.OptimizerKinds() {
		class := python.NewClass(kind.Name, kind.Doc)
		options := slices.Concat(kind.Positional, []string{"*"},
			slices.DeleteFunc(train.CommonOptions(), func(name string) bool { return slices.Contains(kind.Positional, name) }))
		class.Base, class.New = baseClass, python.NewOptionalArgsFunction(kind.Name, options, kind.Doc,
			func(keywords python.Keywords) (python.Value, error) {
				return create(kind.Name, keywords)
			})
		module.AddClasses(class)
	}
	module.AddFunction("create(name, **options)", "An optimizer by name.", create).
		AddFunction("get_updater(optimizer)", "A function updater(index, grad, weight) that keeps the states.", ns.newUpdater)
	mx.Set("optimizer", module).Set("lr_scheduler", newSchedulerModule())
}

func (ns *namespace) newUpdater(o *optimizer) *python.Function {
	states := map[train.ParameterKey][]*ndarray.Array{}
	return python.NewFunction("updater(index, grad, weight)", "Updates a weight in place.",
		func(index parameterKey, grad, weight nd.Operand) (err error) {
			if states[index.ParameterKey] == nil {
				if states[index.ParameterKey], err = o.NewStates(ns.env.Runtime, weight.Data); err != nil {
					return err
				}
			}
			return o.Update(ns.env.Runtime, index.ParameterKey, weight.Data, grad.Data, states[index.ParameterKey], ns.env.Machine.Location())
		})
}

// localKVStore is a parameter that accepts None or a single-process kvstore type.
type localKVStore struct{}

func (*localKVStore) Unpack(_ *python.Machine, v python.Value) error {
	name, _ := starlark.AsString(v)
	if v == python.None || strings.HasPrefix(name, "local") || name == "device" || name == "nccl" {
		return nil
	}
	return diag.New(python.ValueError, `expected "local", "device" or None, got %.50s`, v).WithHint("distributed training is not supported")
}

// optionList is a parameter that accepts a dict or a sequence of (name, value) pairs.
type optionList python.Keywords

func (o *optionList) Unpack(m *python.Machine, v python.Value) error {
	dict, err := m.NewDict(v, nil)
	if err != nil {
		return err
	}
	return m.Convert(dict, (*python.Keywords)(o))
}

func (m *module) initOptimizer(optimizerOrName python.Value, options optionList, force bool) error {
	if m.Optimizer != nil && !force {
		return m.ns.env.Machine.Log("the module already has an optimizer and keeps it; force_init=True replaces it")
	}
	if o, isInstance := optimizerOrName.(*optimizer); isInstance && len(options) > 0 {
		return diag.New(python.TypeError, "optimizer_params applies only to an optimizer that is given by name").
			WithHint("pass %s to the optimizer's constructor", options[0].Name)
	} else if isInstance {
		return m.SetOptimizer(o.Optimizer)
	}
	name, isName := starlark.AsString(optimizerOrName)
	if !isName {
		return python.NewTypeMismatch(`an optimizer, or a name such as "sgd"`, optimizerOrName)
	} else if options == nil {
		options = optionList{{Name: "learning_rate", Value: starlark.Float(0.01)}}
	}
	o, err := m.ns.newOptimizer(name, python.Keywords(options), 1/float64(m.BatchSize()), m.ParameterNames())
	if err != nil {
		return err
	}
	return m.SetOptimizer(o)
}
