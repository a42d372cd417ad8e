package sym

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// MatchVariables converts arguments to T and keys them by variable name: args follow order, and keywords name variables of
// g. It skips None.
func MatchVariables[T any](m *python.Machine, g *graph.Graph, order []*graph.Node, args []python.Value, keywords python.Keywords) (map[string]T, error) {
	if len(args) > len(order) {
		return nil, diag.New(python.ValueError, "got %d values for %s: %s", len(args),
			diag.FormatCount(len(order), "variable"), diag.FormatList(graph.NamesOf(order)))
	}
	for i, arg := range args {
		if arg != python.None && slices.Contains(keywords.Names(), order[i].Name) {
			return nil, diag.New(python.TypeError, "%s is given both by position and by name", order[i].Name)
		}
		keywords = append(slices.Clip(keywords), python.Keyword{Name: order[i].Name, Value: arg})
	}
	matched, known := map[string]T{}, CollectVariableNames(g)
	for _, keyword := range keywords {
		var item T
		if !known[keyword.Name] {
			return nil, passes.NewUnknownVariableError(g, keyword.Name)
		} else if keyword.Value == python.None {
			continue
		} else if err := m.Convert(keyword.Value, &item); err != nil {
			return nil, python.PrefixError(keyword.Name, err)
		}
		matched[keyword.Name] = item
	}
	return matched, nil
}

// CollectVariableNames returns the set of g's variable names.
func CollectVariableNames(g *graph.Graph) map[string]bool {
	known := map[string]bool{}
	for _, n := range g.Variables() {
		known[n.Name] = true
	}
	return known
}

// NewSpecOptions returns plan options with the given shapes and dtypes of variables. A size of 0 means unknown.
func NewSpecOptions(shapes map[string]base.Dims, dtypes map[string]base.DType) plan.Options {
	options := plan.Options{Shapes: map[string]ndarray.Shape{}, DTypes: map[string]ndarray.DType{}}
	for name, shape := range shapes {
		options.Shapes[name] = graph.ShapeFromMXNet1(shape)
	}
	for name, t := range dtypes {
		options.DTypes[name] = t.DType
	}
	return options
}

// InferGraph infers g's shapes and dtypes. On failure, it returns the partial result with the error.
func (ns *Namespace) InferGraph(g *graph.Graph, options plan.Options) (*plan.Plan, error) {
	options.Registry, options.Machine = ns.env.Runtime.Registry(), ns.env.Runtime.Machine()
	return passes.Infer(g, options)
}

// Infer is InferGraph for s, with the given shapes and dtypes of variables.
func (s *Symbol) Infer(shapes map[string]base.Dims, dtypes map[string]base.DType) (*plan.Plan, error) {
	return s.ns.InferGraph(s.Graph(), NewSpecOptions(shapes, dtypes))
}

// groupByRole returns a tuple of three lists: the results of describe for the arguments, outputs and auxiliary states.
func groupByRole(inferred *plan.Plan, describe func(name string, spec ndarray.Spec) python.Value) python.Value {
	var arguments, outputs, states []python.Value
	for _, v := range inferred.Variables {
		if v.Auxiliary {
			states = append(states, describe(v.Name, v.Spec))
		} else {
			arguments = append(arguments, describe(v.Name, v.Spec))
		}
	}
	for _, out := range inferred.Outputs {
		outputs = append(outputs, describe(out.Name, out.Spec))
	}
	return python.NewTuple(arguments, outputs, states)
}

func (s *Symbol) inferShape(args starlark.Tuple, keywords python.Keywords, partial bool) (python.Value, error) {
	shapes, err := MatchVariables[base.Dims](s.ns.env.Machine, s.Graph(), s.Graph().Arguments(), args, keywords)
	if err != nil {
		return nil, err
	}
	inferred, err := s.Infer(shapes, nil)
	if err != nil {
		return nil, err
	}
	var unknown []string
	result := groupByRole(inferred, func(name string, spec ndarray.Spec) python.Value {
		if !spec.Shape.Known() {
			unknown = append(unknown, name)
		}
		return base.NewShapeTuple(spec.Shape)
	})
	if len(unknown) == 0 || partial {
		return result, nil
	}
	return python.NewTuple[any](nil, nil, nil), s.ns.env.Machine.Write("infer_shape cannot infer the shapes of "+diag.FormatList(unknown)+"\n", true)
}

func (s *Symbol) inferType(args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
	dtypes, err := MatchVariables[base.DType](s.ns.env.Machine, s.Graph(), s.Graph().Arguments(), args, keywords)
	if err != nil {
		return nil, err
	}
	inferred, err := s.Infer(nil, dtypes)
	if err != nil {
		return nil, err
	}
	return groupByRole(inferred, func(_ string, spec ndarray.Spec) python.Value { return base.NewDType(spec.DType) }), nil
}
