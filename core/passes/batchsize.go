package passes

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// FindLargestBatch returns the plan with the largest batch whose Bytes.Total is at most limit. The batch is the
// dimension whose name matches batchDimName, or else axis 0 of inputs[0]. Other axes are scaled only if the graph
// constrains them to the batch size.
func FindLargestBatch(g *graph.Graph, options plan.Options, inputs []string, limit int) (best *plan.Plan, batch int, err error) {
	const maxBatch = 1 << 24
	layout, err := findBatchAxes(g, options, inputs)
	if err != nil {
		return nil, 0, err
	}
	var smallestPlan *plan.Plan
	tryBatchSize := func(size int) bool {
		candidate, buildErr := Build(g, layout.buildOptions(size))
		if smallestPlan == nil {
			smallestPlan = candidate
		}
		var planError *diag.Error
		if buildErr != nil && (best == nil || !errors.As(buildErr, &planError) || planError.ID != overBudgetID) {
			err = buildErr
		}
		if buildErr != nil || candidate.Bytes.Total > limit {
			return false
		}
		best, batch = candidate, size
		return true
	}
	for size := 1; size <= maxBatch && tryBatchSize(size); {
		size *= 2
	}
	// Set one bit at a time, from the highest. Sizes with many factors of 2 micro-batch best, so the total is not
	// monotonic in the batch size.
	for bit := batch / 2; bit > 0 && batch < maxBatch && err == nil; bit /= 2 {
		tryBatchSize(batch + bit)
	}
	if err == nil && best == nil {
		err = diag.New("out-of-memory", "even a batch of 1 needs %s, and the limit is %s",
			diag.Bytes(smallestPlan.Bytes.Total), diag.Bytes(limit))
	}
	return best, batch, err
}

// inputAxis is one axis of a variable.
type inputAxis struct {
	variable *graph.Node
	index    int
}

// dimension is a set of axes that have one size: all those with one name, or a single unnamed one.
type dimension []inputAxis

// batchLayout records the input axes that have the batch size.
type batchLayout struct {
	graph   *graph.Graph
	options plan.Options // with the inputs' shapes, in which an axis that inference derives from the batch is unknown
	scaled  []dimension  // the first is the batch itself
}

func (b *batchLayout) buildOptions(batch int) plan.Options {
	options := b.options
	options.Shapes = maps.Clone(options.Shapes)
	for _, d := range b.scaled {
		d.resize(options.Shapes, batch)
	}
	return options
}

func (d dimension) resize(shapes map[string]ndarray.Shape, size int) {
	for _, axis := range d {
		shapes[axis.variable.Name] = shapes[axis.variable.Name].With(axis.index, size)
	}
}

var batchDimName = regexp.MustCompile(`(?i)^(n|b|bs|\w*batch\w*)$`)

func findBatchAxes(g *graph.Graph, options plan.Options, inputs []string) (*batchLayout, error) {
	inferred, err := Infer(g, options)
	if err != nil {
		return nil, err
	}
	b := &batchLayout{graph: g, options: options}
	b.options.Shapes = map[string]ndarray.Shape{}
	maps.Copy(b.options.Shapes, options.Shapes)
	variables := b.collectInputs(inferred, inputs)
	if len(variables) == 0 {
		return nil, diag.New("no-batch", "no input has a shape whose first axis could be the batch")
	}
	batchAxis := findBatchAxis(variables)
	batchSize := b.options.Shapes[batchAxis.variable.Name][batchAxis.index]
	b.scaled = []dimension{findDimension(batchAxis, variables)}
	for _, n := range variables {
		switch first := (inputAxis{n, 0}); {
		case slices.ContainsFunc(slices.Concat(b.scaled...), func(axis inputAxis) bool { return axis.variable == n }):
		case b.deferToInference(n, batchSize):
		case b.options.Shapes[n.Name][0] == batchSize:
			b.scaled = append(b.scaled, findDimension(first, variables))
		}
	}
	for i := len(b.scaled) - 1; i > 0; i-- {
		if b.isIndependent(i, batchSize) {
			b.scaled = slices.Delete(b.scaled, i, i+1)
		}
	}
	return b, nil
}

// collectInputs returns the inputs and labels whose shapes are provided or declared, those in names first, and adds
// their complete shapes to the options.
func (b *batchLayout) collectInputs(inferred *plan.Plan, names []string) []*graph.Node {
	roles := b.graph.Roles(graph.RoleHints{Inputs: names})
	var variables []*graph.Node
	for _, n := range b.graph.Variables() {
		declared, _ := n.Declared() // Infer has checked it
		_, isProvided := b.options.Shapes[n.Name]
		shape := inferred.Specs.Of(n.Out(0)).Shape
		if roles[n.Name].IsData() && (isProvided || declared.Shape.HasRank()) && shape.Known() && len(shape) > 0 {
			variables, b.options.Shapes[n.Name] = append(variables, n), shape
		}
	}
	getPriority := func(n *graph.Node) int {
		if i := slices.Index(names, n.Name); i >= 0 {
			return i
		}
		return len(names)
	}
	slices.SortStableFunc(variables, func(x, y *graph.Node) int { return cmp.Compare(getPriority(x), getPriority(y)) })
	return slices.DeleteFunc(variables, func(n *graph.Node) bool {
		return len(n.Dims()) > len(b.options.Shapes[n.Name]) // a provided shape has overridden the declared rank
	})
}

func findBatchAxis(variables []*graph.Node) inputAxis {
	for _, n := range variables {
		if index := slices.IndexFunc(n.Dims(), batchDimName.MatchString); index >= 0 {
			return inputAxis{n, index}
		}
	}
	return inputAxis{variables[0], 0}
}

func findDimension(axis inputAxis, variables []*graph.Node) dimension {
	name, isNamed := axis.variable.NamedDims()[axis.index]
	if !isNamed {
		return dimension{axis}
	}
	var d dimension
	for _, n := range variables {
		for index, dim := range n.Dims() {
			if dim == name {
				d = append(d, inputAxis{n, index})
			}
		}
	}
	return d
}

// deferToInference makes a variable's axes of size batchSize unknown if inference finds them again, as it does for
// a label, a recurrent state or a weight. It reports whether the variable's shape then needs no scaling.
func (b *batchLayout) deferToInference(n *graph.Node, batchSize int) bool {
	shape := b.options.Shapes[n.Name]
	if !slices.Contains(shape, batchSize) || len(n.Dims()) > 0 {
		return false
	}
	partial := slices.Clone(shape)
	for axis, size := range shape {
		if size == batchSize {
			partial[axis] = ndarray.Unknown
		}
	}
	b.options.Shapes[n.Name] = partial
	if inferred, err := Infer(b.graph, b.options); err == nil && inferred.Specs.Of(n.Out(0)).Shape.Equal(shape) {
		return true
	}
	b.options.Shapes[n.Name] = shape
	return false
}

// isIndependent reports whether the dimension scaled[i] equals the batch size only by coincidence.
func (b *batchLayout) isIndependent(i, batchSize int) bool {
	// A size of 1 broadcasts against any batch, so it cannot reveal a constraint.
	otherSize := max(batchSize, 2)
	probeSize := 3 * otherSize
	acceptsSize := func(size int) bool {
		options := b.buildOptions(probeSize)
		b.scaled[i].resize(options.Shapes, size)
		_, err := Infer(b.graph, options)
		return err == nil
	}
	if !acceptsSize(probeSize) {
		return acceptsSize(batchSize)
	}
	return acceptsSize(otherSize) && haveCommonConsumer(b.graph, b.scaled[0][0].variable, b.scaled[i][0].variable)
}

// haveCommonConsumer reports whether some node depends on both x and y. If none does, they feed separate networks.
func haveCommonConsumer(g *graph.Graph, x, y *graph.Node) bool {
	const dependsOnX, dependsOnY = 1, 2
	dependence := map[*graph.Node]int{x: dependsOnX, y: dependsOnY}
	for _, n := range g.Nodes {
		for _, v := range n.Inputs {
			if dependence[n] |= dependence[v.Node]; dependence[n] == dependsOnX|dependsOnY {
				return true
			}
		}
	}
	return false
}
