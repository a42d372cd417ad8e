package module

import (
	"math/rand/v2"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/exec"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// module is MXNet's Module.
type module struct {
	python.Object
	*train.Module
	ns     *namespace
	symbol *sym.Symbol
}

func (ns *namespace) defineModuleClass(mx *python.Module) {
	class := python.NewClass("Module", "A symbol with its parameters, its executor and its optimizer.")
	create := func(s *sym.Symbol, data, labels base.OneOrMany[string], _ base.Ignored[python.Value], ctx base.Device,
		_ base.Ignored[[]float64], fixedNames []string,
		_, _, _ base.Unsupported, overrides exec.Overrides,
	) (*module, error) {
		m := &module{python.Object{Class: class}, &train.Module{
			Graph: s.Graph(), DataNames: data, LabelNames: labels, FixedNames: fixedNames, Device: ns.env.ResolveDevice(ctx),
			Runtime: ns.env.Runtime, Random: rand.New(ns.env.RandomSource),
			BindGraph: func(g *graph.Graph, b executor.Binding) (*executor.Executor, error) {
				return ns.exec.BindGraph(g, b, overrides)
			},
		}, ns, s}
		return m, m.ValidateNames()
	}
	class.SetConstructor("(symbol, data_names='data', label_names='softmax_label', logger=None, context=None, work_load_list=None, "+
		"fixed_param_names=None, state_names=None, group2ctxs=None, compression_params=None, passes=None)", create)
	class.Statics = python.NewModule("Module", "").AddFunction("load(prefix, epoch, load_optimizer_states=False, **options)",
		"A module from a checkpoint.",
		func(prefix string, epoch int, _ base.Unsupported, options python.Keywords) (python.Value, error) {
			s, arguments, states, err := ns.model.ReadCheckpoint(prefix, epoch)
			if err != nil {
				return nil, err
			}
			m, err := ns.env.Machine.CallWithKeywords(class, starlark.Tuple{s}, options)
			if err == nil {
				m.(*module).Preload(np.IndexByName(arguments, states))
			}
			return m, err
		})
	ns.defineModuleState(class)
	ns.defineModuleSteps(class)
	mx.Set("mod module", python.NewModule("mx.mod", "Training and prediction.").AddClasses(class))
}

func (ns *namespace) defineModuleState(class *python.Class) {
	class.AddProperty("symbol", "The network.", func(m *module) *sym.Symbol { return m.symbol }).
		AddProperty("data_names", "The data's names.", func(m *module) []string { return m.DataNames }).
		AddProperty("label_names", "The labels' names.", func(m *module) []string { return m.LabelNames }).
		AddProperty("output_names", "The outputs' names.", func(m *module) []string { return m.Graph.OutputNames() }).
		AddProperty("binded", "Whether bind has been called.", func(m *module) bool { return m.Executor != nil }).
		AddProperty("params_initialized", "Whether the parameters have values.", func(m *module) bool { return m.Initialized }).
		AddProperty("data_shapes", "Describes the data.", func(m *module) []*io.DataDesc { data, _ := m.Inputs(); return sliceutil.Map(data, io.WrapInput) }).
		AddProperty("label_shapes", "Describes the labels.", (*module).describeLabels).
		AddProperty("_label_shapes", "Describes the labels.", (*module).describeLabels).
		AddProperty("output_shapes", "The name and the shape of each output.", func(m *module) ([]starlark.Tuple, error) {
			e, err := m.requireExecutor()
			if err != nil {
				return nil, err
			}
			return sliceutil.Map(e.Plan().Outputs, func(o plan.Output) starlark.Tuple {
				return python.NewTuple[any](o.Name, base.NewShapeTuple(o.Spec.Shape))
			}), nil
		}).
		AddProperty("executor", "The executor, or None.", func(m *module) *exec.Executor {
			if m.Executor == nil {
				return nil
			}
			return ns.exec.NewExecutor(m.Executor, exec.Overrides{})
		}).
		AddMethod("bind(data_shapes, label_shapes=None, for_training=True, inputs_need_grad=False, force_rebind=False, shared_module=None, "+
			"grad_req='write')", "Creates an executor for the inputs; binding again needs force_rebind. Parameters keep their values.",
			(*module).bind).
		AddMethod("reshape(data_shapes, label_shapes=None)", "Binds again for other shapes.",
			func(m *module, data, labels []*io.DataDesc) error {
				if _, err := m.requireExecutor(); err != nil {
					return err
				}
				return m.Bind(io.UnwrapInputs(data), io.UnwrapInputs(labels), m.GradMode())
			}).
		AddMethod("init_params(initializer=..., arg_params=None, aux_params=None, allow_missing=False, force_init=False, allow_extra=False)",
			"Initializes the parameters; Uniform(0.01) by default. Names that the symbol lacks are always allowed.",
			func(m *module, in optionalInitializer, arguments, states *np.ArraySet, allowMissing, force bool, _ base.Ignored[bool]) error {
				return m.initParams(in, arguments, states, allowMissing, force)
			}).
		AddMethod("set_params(arg_params, aux_params=None, allow_missing=False, force_init=True, allow_extra=False)",
			"Copies parameters in. With allow_missing, a name that the symbol lacks needs allow_extra.",
			func(m *module, arguments, states *np.ArraySet, allowMissing, force, allowExtra bool) error {
				if m.Initialized && !force {
					return m.logInitialized()
				}
				return m.InitParams(train.InitConfig{
					Arguments: arguments.ToMap(), States: states.ToMap(), AllowMissing: allowMissing,
					RejectExtra: allowMissing && !allowExtra,
				})
			}).
		AddMethod("get_params()", "Dicts of the parameters and of the auxiliary states.", (*module).getParams).
		AddMethod("init_optimizer(kvstore='local', optimizer='sgd', optimizer_params=None, force_init=False)",
			"Sets the optimizer. One given by name divides gradients by the batch size.",
			func(m *module, _ base.Ignored[localKVStore], o python.Value, options optionList, force bool) error {
				return m.initOptimizer(o, options, force)
			}).
		AddMethod("save_checkpoint(prefix, epoch, save_optimizer_states=False)", "Writes PREFIX-symbol.json and PREFIX-NNNN.params.",
			func(m *module, prefix string, epoch int, states bool) error {
				if states {
					return diag.New(python.ValueError, "save_optimizer_states=True is not supported").WithHint("omit the argument; a checkpoint holds only the parameters")
				}
				arguments, auxiliary, err := m.Params()
				if err != nil {
					return err
				}
				return ns.model.WriteCheckpoint(prefix, epoch, m.symbol, arguments, auxiliary)
			}).
		AddMethod("save_params(fname)", "Writes the parameters.", (*module).saveParams).
		AddMethod("load_params(fname)", "Reads the parameters.", func(m *module, name string) error {
			arguments, states, err := ns.model.ReadParams(name, m.Graph)
			if err != nil {
				return err
			}
			return m.InitParams(train.InitConfig{Arguments: np.IndexByName(arguments), States: np.IndexByName(states)})
		})
}

func (m *module) describeLabels() any {
	if _, labels := m.Inputs(); len(labels) > 0 {
		return sliceutil.Map(labels, io.WrapInput)
	}
	return nil
}

func (m *module) bind(data, labels []*io.DataDesc, training, inputGrads, force bool, _ base.Unsupported, r base.GradRequest) error {
	gradMode := train.GradMode{Training: training, InputGrads: inputGrads, Request: graph.Request(r)}
	if !force && m.IsBoundFor(gradMode) {
		return m.ns.env.Machine.Log("the module is already bound and keeps its executor; force_rebind=True replaces it")
	}
	return m.Bind(io.UnwrapInputs(data), io.UnwrapInputs(labels), gradMode)
}

func (m *module) requireExecutor() (*executor.Executor, error) {
	if m.Executor == nil {
		return nil, diag.New("module-order", "call bind first")
	}
	return m.Executor, nil
}

// BoundExecutor implements exec.Owner.
func (m *module) BoundExecutor() *executor.Executor { return m.Executor }
