package exec

import (
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// reportPlan emits a PlanEvent. It returns planErr, or else the error from emitting.
func (ns *Namespace) reportPlan(p *plan.Plan, e *executor.Executor, overrides Overrides, planErr error) error {
	event := output.PlanEvent{Plan: p, Location: ns.env.Machine.Location(), Executor: e, Overrides: output.SettingOverrides(overrides)}
	if planErr != nil {
		event.Err = diag.From("bad-plan", planErr).At(event.Location)
	}
	if err := ns.env.Emit(event); planErr == nil {
		return err
	}
	return planErr
}

func (ns *Namespace) definePlans(mx *python.Module) {
	ns.planClass = ns.newPlanClass()
	passesFunc := python.NewFunction("passes(preset='default', **switches)",
		"Sets the passes for later plans: a preset, and any settings that override it.", ns.setPasses)
	passesFunc.Describe = func() (string, []python.Parameter) {
		return "passes(preset='default', **switches)", append(sliceutil.Map(passes.SettingInfos(),
			func(w passes.SettingInfo) python.Parameter {
				return python.Parameter{Name: strings.ReplaceAll(w.Name, "-", "_"), Doc: w.Doc}
			}), python.Parameter{Name: "preset", Detail: strings.Join(passes.Presets(), " | ")})
	}
	mx.AddClasses(ns.planClass).Set("passes", passesFunc).
		AddFunction("plan(symbol, train=False, ctx=None, grad_req=None, type_dict=None, stype_dict=None, passes=None, optimizer=None, dtype=None, **shapes)",
			"Plans a symbol without allocating it. With train, every float parameter that is not frozen gets a gradient. "+
				"An optimizer's name implies train and counts its state, and a dtype replaces every float type.", ns.planSymbol)
}

func (ns *Namespace) planSymbol(s *sym.Symbol, training bool, ctx base.Device, gradRequest python.Value,
	dtypes map[string]base.DType, storages map[string]base.StorageType,
	overrides Overrides, optimizer string, floatType base.DType, shapes map[string]base.Dims,
) (*planObject, error) {
	options := ns.newPlanOptions(ctx, shapes, dtypes, storages)
	options.Optimizer, options.FloatType = optimizer, floatType.DType
	settings, err := output.SettingOverrides(overrides).Apply(ns.Settings)
	if options.Settings, options.Grads = &settings, map[string]graph.Request{}; err != nil {
		return nil, err
	}
	if _, uniform := gradRequest.(starlark.String); (training || optimizer != "") && !uniform {
		inferred, _ := ns.sym.InferGraph(s.Graph(), options) // planning reports the error later, with the partial plan
		roles := s.Graph().Roles(graph.RoleHints{Inputs: slices.Collect(maps.Keys(shapes))})
		options.Grads = workload.RequestDefaultGradients(inferred.Variables, roles)
	}
	requested, err := ns.resolveGradRequests(s, gradRequest, options)
	if maps.Copy(options.Grads, requested); err != nil {
		return nil, err
	}
	options.Context = ns.env.Machine.Context()
	p, err := ns.env.Runtime.Plan(s.Graph(), options)
	if cancelErr := options.Context.Err(); cancelErr != nil {
		return nil, cancelErr
	}
	return ns.newPlan(p), ns.reportPlan(p, nil, overrides, err)
}
