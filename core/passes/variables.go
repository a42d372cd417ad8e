package passes

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// seedSpecs sets the specs of source's variables and constants from their declarations and from options.
func seedSpecs(source *graph.Graph, specs graph.Specs, options *plan.Options) error {
	variables := map[string]*graph.Node{}
	for _, n := range source.Variables() {
		if variables[n.Name] != nil {
			return n.WrapError(diag.New("duplicate-name", "two different variables have this name")).
				WithHint("to share one, make it once and use it twice; otherwise rename one, or the layer that made it")
		}
		variables[n.Name] = n
		spec, err := n.Declared()
		if err != nil {
			return err
		}
		applyOverride(&spec.Shape, options.Shapes, n.Name)
		applyOverride(&spec.DType, options.DTypes, n.Name)
		applyOverride(&spec.Storage, options.Storages, n.Name)
		if err := spec.Shape.CheckLimits(); err != nil {
			return n.WrapError(err)
		}
		*specs.Of(n.Out(0)) = spec
	}
	for _, n := range source.Nodes {
		if n.IsConstant() {
			*specs.Of(n.Out(0)) = n.Contents.Spec()
		}
	}
	dimNames := ListDimNames(source)
	shapeNames := slices.DeleteFunc(listSortedKeys(options.Shapes), func(name string) bool { return slices.Contains(dimNames, name) })
	for _, name := range slices.Concat(shapeNames, listSortedKeys(options.DTypes), listSortedKeys(options.Storages),
		listSortedKeys(options.Grads)) {
		if variables[name] == nil {
			return NewUnknownVariableError(source, name)
		}
	}
	dimShapes := maps.Clone(options.Shapes)
	maps.DeleteFunc(dimShapes, func(name string, _ ndarray.Shape) bool { return variables[name] != nil })
	return resolveNamedDims(source, specs, dimShapes)
}

func applyOverride[T any](target *T, overrides map[string]T, name string) {
	if value, ok := overrides[name]; ok {
		*target = value
	}
}

func listSortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// NewUnknownVariableError returns the error for a name that is not a variable of g.
func NewUnknownVariableError(g *graph.Graph, name string) error {
	return diag.New("unknown-variable", "the graph has no variable %q", name).Suggest(name, graph.NamesOf(g.Variables()))
}

// ListDimNames returns the sorted names of the named dimensions of g's variables.
func ListDimNames(g *graph.Graph) []string {
	var names []string
	for _, n := range g.Variables() {
		names = slices.AppendSeq(names, maps.Values(n.NamedDims()))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// resolveNamedDims sets each unknown named dimension to the size that dimShapes, or else another variable, gives it.
func resolveNamedDims(source *graph.Graph, specs graph.Specs, dimShapes map[string]ndarray.Shape) error {
	type namedAxis struct {
		shape *ndarray.Shape
		index int
		name  string
	}
	var axes []namedAxis
	sizes := map[string]int{}
	for _, n := range source.Variables() {
		shape, names := &specs.Of(n.Out(0)).Shape, n.NamedDims()
		for _, index := range slices.Sorted(maps.Keys(names)) {
			if len(*shape) != len(n.Dims()) {
				break // an override has changed the declared rank
			}
			if axes = append(axes, namedAxis{shape, index, names[index]}); (*shape)[index] >= 0 {
				sizes[names[index]] = (*shape)[index]
			}
		}
	}
	for _, name := range listSortedKeys(dimShapes) {
		shape := dimShapes[name]
		if len(shape) != 1 {
			return diag.New("bad-shape", "%s is a dimension, so it takes one size and not %v", name, shape)
		}
		sizes[name] = shape[0]
	}
	for _, axis := range axes {
		if size, ok := sizes[axis.name]; ok && (*axis.shape)[axis.index] == ndarray.Unknown {
			*axis.shape = axis.shape.With(axis.index, size)
			if err := axis.shape.CheckLimits(); err != nil {
				return err
			}
		}
	}
	return nil
}

// describeInterface sets p.Variables and p.Outputs. It also runs after a failed pass, when specs may be incomplete.
func describeInterface(p *plan.Plan, forwardOutputs []graph.Value, gradArguments []*graph.Node) {
	auxiliaryStates, labels := newNodeSet(p.Source.AuxiliaryStates()), newNodeSet(p.Source.Labels())
	for _, n := range p.Graph.AuxiliaryStates() { // a subgraph's mutations are visible only after expansion
		auxiliaryStates[n.ID] = true
	}
	grads := map[graph.NodeID]*plan.Value{}
	if len(p.Steps) > 0 {
		for i, v := range getGradients(p.Graph, gradArguments) {
			grads[gradArguments[i].ID] = p.Value(v)
		}
	}
	for _, n := range p.Source.Variables() {
		spec := *p.Specs.Of(n.Out(0))
		if spec.Storage == ndarray.UnknownStorage {
			spec.Storage = ndarray.Dense
		}
		p.Variables = append(p.Variables, plan.Variable{
			Name: n.Name, Spec: spec, Auxiliary: auxiliaryStates[n.ID], Label: labels[n.ID], Grad: grads[n.ID],
			Input: n.Attrs[graph.InputKey] != "", Weight: n.Attrs[graph.WeightKey] != "",
		})
	}
	for i, v := range forwardOutputs {
		spec := *p.Specs.Of(v)
		spec.Layout = ndarray.ChannelsFirst
		p.Outputs = append(p.Outputs, plan.Output{Name: p.Source.Outputs[i].Name(), Spec: spec})
	}
}
