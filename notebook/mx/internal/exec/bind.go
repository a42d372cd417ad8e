package exec

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineBindMethods(symbolClass *python.Class) {
	symbolClass.
		AddMethod("bind(ctx, args, args_grad=None, grad_req='write', aux_states=None, group2ctx=None, shared_exec=None, passes=None)",
			"An executor that runs on the given arrays, in lists or in dicts.", ns.bindArrays).
		AddMethod("simple_bind(ctx=None, grad_req='write', type_dict=None, stype_dict=None, group2ctx=None, shared_arg_names=None, "+
			"shared_exec=None, shared_buffer=None, passes=None, **shapes)",
			"An executor with new arrays, whose shapes follow from the given ones.", ns.simpleBind).
		AddMethod("eval(ctx=None, **arrays)", "Binds the arrays, runs once and returns the outputs.", ns.evalSymbol)
}

// BindGraph binds g under the notebook's settings with overrides applied. It emits the plan even if binding fails.
func (ns *Namespace) BindGraph(g *graph.Graph, binding executor.Binding, overrides Overrides) (*executor.Executor, error) {
	settings, err := output.SettingOverrides(overrides).Apply(ns.Settings)
	if err == nil {
		err = ns.env.Machine.Context().Err()
	}
	if err != nil {
		return nil, err
	}
	binding.Settings = &settings
	e, err := ns.env.Runtime.Bind(g, binding)
	if err == nil {
		return e, ns.reportPlan(e.Plan(), e, overrides, nil)
	}
	inferred, _ := ns.env.Runtime.Plan(g, binding.PlanOptions())
	return nil, ns.reportPlan(inferred, nil, overrides, err)
}

func (ns *Namespace) bindSymbol(s *sym.Symbol, binding executor.Binding, shared *Executor, overrides Overrides,
	suppliedArrays ...*nd.Array,
) (*Executor, error) {
	if shared != nil {
		binding.Share = shared.Executor
	}
	e, err := ns.BindGraph(s.Graph(), binding, overrides)
	if err != nil {
		return nil, err
	}
	b := ns.NewExecutor(e, overrides)
	for _, a := range suppliedArrays {
		b.wrappers[a.Data] = a
	}
	return b, nil
}

// matchListOrDict matches a list to variables by position, or a dict by name. It ignores dict keys that name no variable.
func matchListOrDict[T any](m *python.Machine, s *sym.Symbol, parameter string, order []*graph.Node, argument python.Value) (map[string]T, error) {
	items, isSequence := python.AsSequence(argument)
	var keywords python.Keywords
	if isSequence && len(items) != len(order) {
		return nil, diag.New(python.ValueError, "%s has %d items, but needs one for each of: %s", parameter, len(items),
			diag.FormatList(graph.NamesOf(order)))
	} else if !isSequence && argument != python.None && m.Convert(argument, &keywords) != nil {
		return nil, python.PrefixError(parameter, python.NewTypeMismatch("a list or a dict", argument))
	}
	known := sym.CollectVariableNames(s.Graph())
	keywords = slices.DeleteFunc(keywords, func(k python.Keyword) bool { return !known[k.Name] })
	return sym.MatchVariables[T](m, s.Graph(), order, items, keywords)
}

// resolveGradRequests parses grad_req: a list, a dict, or one request for all differentiable arguments. A single request
// skips a frozen argument unless the caller supplied a gradient array for it.
func (ns *Namespace) resolveGradRequests(s *sym.Symbol, gradRequest python.Value, options plan.Options) (map[string]graph.Request, error) {
	requests, arguments := map[string]graph.Request{}, s.Graph().Arguments()
	if _, isUniform := gradRequest.(starlark.String); isUniform {
		var uniformRequest base.GradRequest
		if err := uniformRequest.Unpack(nil, gradRequest); err != nil || graph.Request(uniformRequest) == graph.Null {
			return requests, err
		}
		inferred, _ := ns.sym.InferGraph(s.Graph(), options) // planning reports the error later, with the partial plan
		roles := s.Graph().Roles(graph.RoleHints{})
		for _, v := range inferred.Variables {
			if workload.IsDifferentiable(v) && (roles[v.Name] != graph.RoleFrozen || options.GradStorages[v.Name] != ndarray.UnknownStorage) {
				requests[v.Name] = graph.Request(uniformRequest)
			}
		}
		return requests, nil
	}
	if dict, ok := gradRequest.(*starlark.Dict); ok {
		if _, err := sym.MatchVariables[python.Value](ns.env.Machine, s.Graph(), nil, nil,
			python.NewKeywords(filterStringKeys(dict))); err != nil {
			return nil, err
		}
	}
	perArgument, err := matchListOrDict[base.GradRequest](ns.env.Machine, s, "grad_req", arguments, gradRequest)
	for name, r := range perArgument {
		requests[name] = graph.Request(r)
	}
	return requests, err
}

func filterStringKeys(dict *starlark.Dict) []starlark.Tuple {
	return slices.DeleteFunc(dict.Items(), func(item starlark.Tuple) bool { _, ok := item[0].(starlark.String); return !ok })
}

// checkGroupDevices accepts a group2ctx that has only host devices, since those share one address space.
func checkGroupDevices(groups map[string]base.Device) error {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if err := groups[name].CheckHost(); err != nil {
			return err
		}
	}
	return nil
}

func (ns *Namespace) bindArrays(s *sym.Symbol, ctx base.Device, args, grads, gradRequest, states python.Value,
	groups map[string]base.Device, shared *Executor, overrides Overrides,
) (*Executor, error) {
	if err := checkGroupDevices(groups); err != nil {
		return nil, err
	}
	binding := executor.Binding{Arrays: map[string]*ndarray.Array{}, GradArrays: map[string]*ndarray.Array{}}
	binding.Device = ns.env.ResolveDevice(ctx)
	var suppliedArrays []*nd.Array
	for _, role := range []struct {
		parameter   string
		argument    python.Value
		order       []*graph.Node
		destination map[string]*ndarray.Array
	}{
		{"args", args, s.Graph().Arguments(), binding.Arrays}, {"aux_states", states, s.Graph().AuxiliaryStates(), binding.Arrays},
		{"args_grad", grads, s.Graph().Arguments(), binding.GradArrays},
	} {
		arrays, err := matchListOrDict[nd.Operand](ns.env.Machine, s, role.parameter, role.order, role.argument)
		if err != nil {
			return nil, err
		}
		for name, a := range arrays {
			role.destination[name], suppliedArrays = a.Data, append(suppliedArrays, a.Array)
		}
	}
	if len(binding.GradArrays) > 0 {
		requests, err := ns.resolveGradRequests(s, gradRequest, binding.PlanOptions())
		if err != nil {
			return nil, err
		}
		binding.Grads = map[string]graph.Request{}
		for name := range binding.GradArrays {
			binding.Grads[name] = requests[name]
		}
	}
	return ns.bindSymbol(s, binding, shared, overrides, suppliedArrays...)
}

func (ns *Namespace) newPlanOptions(ctx base.Device, shapes map[string]base.Dims, dtypes map[string]base.DType,
	storages map[string]base.StorageType,
) plan.Options {
	options := sym.NewSpecOptions(shapes, dtypes)
	options.Device, options.Storages = ns.env.ResolveDevice(ctx), map[string]ndarray.Storage{}
	for name, storage := range storages {
		options.Storages[name] = ndarray.Storage(storage)
	}
	return options
}

func (ns *Namespace) simpleBind(s *sym.Symbol, ctx base.Device, gradRequest python.Value, dtypes map[string]base.DType, storages map[string]base.StorageType,
	groups map[string]base.Device, _ base.Unsupported, shared *Executor, _ base.Unsupported, overrides Overrides, shapes map[string]base.Dims,
) (_ *Executor, err error) {
	if err := checkGroupDevices(groups); err != nil {
		return nil, err
	}
	binding := executor.Binding{Options: ns.newPlanOptions(ctx, shapes, dtypes, storages), MakeMissing: true}
	if binding.Grads, err = ns.resolveGradRequests(s, gradRequest, binding.Options); err != nil {
		return nil, err
	}
	return ns.bindSymbol(s, binding, shared, overrides)
}

func (ns *Namespace) evalSymbol(s *sym.Symbol, ctx base.Device, arrays *starlark.Dict) ([]*nd.Array, error) {
	b, err := ns.bindArrays(s, ctx, arrays, python.None, python.None, python.None, nil, nil, Overrides{})
	if err != nil {
		return nil, err
	}
	return b.forward(false, nil)
}
