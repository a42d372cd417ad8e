// Package sym implements mx.sym: building, composing, inspecting and saving graphs. Package exec binds them.
package sym

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace is one notebook's mx.sym.
type Namespace struct {
	// SymbolClass is exported so that the packages that bind and translate symbols can add methods to it.
	SymbolClass *python.Class
	// OnNewNode, if set, is called with each node that a cell creates.
	OnNewNode func(*graph.Node)

	env       *base.Env
	operators *opcall.Frontend[*Symbol]
	scope     nodeScope
}

// Install adds sym, name and AttrScope to the module mx.
func Install(mx *python.Module, env *base.Env, numpy *np.Namespace) *Namespace {
	ns := &Namespace{SymbolClass: newSymbolClass(), env: env, scope: nodeScope{counts: map[string]int{}}}
	ns.operators = opcall.NewFrontend[*Symbol](env, opcall.Config{
		InputDescription: "a Symbol", ExtraParameter: "name", Apply: ns.applyOperator,
	})
	defineFreezing(ns.SymbolClass)
	module := ns.newModule()
	numpy.DefineArithmetic(module)
	mx.Set("sym symbol", module)
	ns.defineScopes(mx)
	return ns
}

func (ns *Namespace) newModule() *python.Module {
	variable := python.NewFunction("Variable(name, attr=None, shape=None, lr_mult=None, wd_mult=None, dtype=None, init=None, stype=None, **kwargs)",
		"A named input of a graph: data, a label or a weight.", ns.newVariable)
	module := ns.operators.NewModule("mx.sym", "Builds graphs.").AddClasses(ns.SymbolClass).Set("Variable var", variable).
		AddFunction("Group(symbols)", "One symbol that has the outputs of all.", func(symbols []*Symbol) *Symbol {
			return ns.NewSymbol(slices.Concat(sliceutil.Map(symbols, func(s *Symbol) []graph.Value { return s.outputs })...)...)
		}).
		AddFunction("load(fname)", "Reads a graph from a file.", ns.LoadSymbol).
		AddFunction("load_json(json_str)", "Reads a graph from a JSON string.", func(text string) (*Symbol, error) {
			return ns.wrapGraph(mxnet.ReadSymbol("the JSON text", []byte(text), ns.env.Runtime.Registry()))
		}).
		AddFunction("stand_in(op, *inputs, outputs=1, name=None, attrs=None)",
			"A placeholder node for an operator that glassnet lacks. It can be drawn and saved.",
			func(op string, inputs []*Symbol, outputs int, name string, attrs map[string]string) (python.Value, error) {
				if outputs < 1 || outputs > python.MaxCallDepth || ns.env.Runtime.Registry().Lookup(op) != nil {
					return nil, diag.New(python.ValueError,
						"stand_in needs an unregistered op and from 1 to %d outputs, got op=%q and outputs=%d",
						python.MaxCallDepth, op, outputs)
				}
				return ns.newNode(ns.scope.resolveName(name, op),
					opcall.Call[*Symbol]{Op: graph.NewUnknownOp(op, outputs), Inputs: inputs, Attrs: attrs}, nil)
			}).
		AddFunction("full(shape, val, dtype=None, **kwargs)", "A constant array.",
			func(shape, x, t python.Value, kwargs python.Keywords) (python.Value, error) {
				return ns.createConstant("_full", kwargs, "shape", shape, "value", x, "dtype", t)
			}).
		AddFunction("eye(N, M=0, k=0, dtype=None, **kwargs)", "A matrix with ones on one diagonal.",
			func(rows, columns, diagonal, t python.Value, kwargs python.Keywords) (python.Value, error) {
				return ns.createConstant("_eye", kwargs, "N", rows, "M", columns, "k", diagonal, "dtype", t)
			}).
		AddFunction("arange(start, stop=None, step=1, repeat=1, infer_range=False, name=None, dtype=None)", "Evenly spaced numbers.",
			func(start, stop, step, repeat, inferRange, name, t python.Value) (python.Value, error) {
				return ns.createConstant("_arange", nil,
					"start", start, "stop", stop, "step", step, "repeat", repeat, "infer_range", inferRange, "name", name, "dtype", t)
			})
	for _, name := range []string{"zeros", "ones"} {
		module.AddFunction(name+"(shape=None, dtype=None, **kwargs)",
			"An array of "+name+". A size of 0 is inferred from the rest of the graph.",
			func(shape, t python.Value, kwargs python.Keywords) (python.Value, error) {
				return ns.createConstant("_"+name, kwargs, "shape", shape, "dtype", t)
			})
	}
	return module
}

// createConstant creates a node without inputs. Fields alternates keyword names and values.
func (ns *Namespace) createConstant(op string, kwargs python.Keywords, fields ...any) (python.Value, error) {
	return ns.operators.CallByName(op, python.NewRecord("", append(base.NewRecord("", fields...).Keywords(), kwargs...)))
}

func (ns *Namespace) wrapGraph(g *graph.Graph, err error) (*Symbol, error) {
	if err != nil {
		return nil, err
	}
	return ns.NewSymbol(g.Outputs...), nil
}

// LoadSymbol reads the graph of an MXNet or ONNX model file.
func (ns *Namespace) LoadSymbol(name string) (*Symbol, error) {
	loaded, err := ns.env.ReadModel(name)
	if err != nil {
		return nil, err
	}
	return ns.NewSymbol(loaded.Graph.Outputs...), nil
}
