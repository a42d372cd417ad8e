package sym

import (
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) applyByName(name string, attrs graph.Attrs, inputs ...*Symbol) (python.Value, error) {
	op, err := ns.env.FindOp(name)
	if err != nil {
		return nil, err
	}
	return ns.newNode(ns.scope.resolveName("", name), opcall.Call[*Symbol]{Op: op, Inputs: inputs, Attrs: attrs}, nil)
}

func (ns *Namespace) applyOperator(entry opcall.EntryPoint, args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
	var name string
	var annotations map[string]string
	if err := ns.env.TakeKeywords(&keywords, map[string]any{"attr": &annotations}); err != nil {
		return nil, err
	}
	// As in MXNet, attr may hold the operator's own attributes too.
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if opcall.HasAttribute(entry.Op, key) {
			keywords = slices.Insert(slices.Clip(keywords), 0, python.Keyword{Name: key, Value: starlark.String(annotations[key])})
			delete(annotations, key)
		} else if !graph.IsAnnotation(key) && (strings.HasSuffix(key, "_lr_mult") || strings.HasSuffix(key, "_wd_mult")) {
			return nil, diag.New(python.ValueError, "attr: %s is not supported",
				key).WithHint("pass lr_mult or wd_mult to the weight's own Variable")
		}
	}
	call, err := ns.operators.ParseArguments(entry, args, keywords, map[string]any{"name": &name})
	if err != nil {
		return nil, err
	}
	return ns.newNode(ns.scope.resolveName(name, entry.Name), call, annotations)
}

func (ns *Namespace) newNode(name string, call opcall.Call[*Symbol], annotations map[string]string) (python.Value, error) {
	inherited := mergeAnnotations(ns.scope.annotations, annotations)
	for key, text := range call.Attrs {
		if graph.IsAnnotation(key) {
			inherited[key] = text
		}
	}
	draft := graph.Draft{Name: name, Attrs: mergeAnnotations(call.Attrs, inherited), Location: ns.env.Machine.Location()}
	if call.Op.Variadic && len(call.Inputs) == 0 {
		call.Inputs = []*Symbol{nil} // so that a variable is created for the missing input, as for other operators
	}
	for _, input := range call.Inputs {
		v, err := input.toInput()
		if draft.Inputs = append(draft.Inputs, v); err != nil {
			return nil, err
		}
	}
	n, err := call.Op.New(draft)
	if err != nil {
		return nil, err
	}
	// As in MXNet, implicitly created weight variables inherit the layer's annotations, such as lr_mult.
	inputs := slices.Clone(n.Inputs)
	for i, input := range inputs {
		if len(inherited) > 0 && !slices.Contains(draft.Inputs, input) {
			inputs[i] = graph.NewVariable(graph.Draft{Name: input.Name(), Attrs: inherited, Location: n.Location}).Out(0)
		}
	}
	return ns.publishNode(n.WithInputs(inputs, nil)), nil
}

func (ns *Namespace) publishNode(n *graph.Node) *Symbol {
	if ns.OnNewNode != nil {
		ns.OnNewNode(n)
	}
	return ns.NewSymbol(n.Visible()...)
}

func (ns *Namespace) newVariable(name string, annotations map[string]string, shape base.Dims, rate, decay python.Value,
	t base.DType, init python.Value, storage base.StorageType,
	kwargs python.Keywords,
) (*Symbol, error) {
	attrs := mergeAnnotations(ns.scope.annotations, nil)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		attrs[opcall.ToAnnotationKey(key)] = annotations[key]
	}
	maps.Copy(attrs, graph.Declare(ndarray.Spec{Shape: graph.ShapeFromMXNet1(shape), DType: t.DType, Storage: ndarray.Storage(storage)}))
	for _, keyword := range append(base.NewRecord("", "__lr_mult__", rate, "__wd_mult__", decay, "__init__", init).Keywords(), kwargs...) {
		if !graph.IsAnnotation(keyword.Name) {
			return nil, diag.New(python.TypeError, "Variable has no parameter %s",
				keyword.Name).WithHint("pass custom annotations in attr={...}")
		} else if keyword.Value != python.None {
			text, err := opcall.FormatAttribute(ns.env.Machine, keyword.Value)
			if attrs[keyword.Name] = text; err != nil {
				return nil, err
			}
		}
	}
	n := graph.NewVariable(graph.Draft{Name: name, Attrs: attrs, Location: ns.env.Machine.Location()})
	_, err := n.Declared()
	return ns.publishNode(n), err
}
