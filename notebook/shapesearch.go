package notebook

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/graphcell"
)

// maxSearchCost bounds the graph's node count times the number of candidates tried.
const maxSearchCost = 300_000

// listCommonInputShapes returns candidate input shapes in decreasing order of likelihood.
func listCommonInputShapes(weightShapes map[string]ndarray.Shape, g *graph.Graph) (shapes []ndarray.Shape) {
	takesImages := slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.Op != nil && n.Op.Layouts != nil && n.Op.Layouts.Native })
	for _, imageSize := range []int{224, 28, 32, 299, 227, 112, 96, 64, 48, 24, 12, 128, 256, 512} {
		shapes = append(shapes, ndarray.Shape{1, 3, imageSize, imageSize}, ndarray.Shape{1, 1, imageSize, imageSize})
	}
	shapes = append(shapes, ndarray.Shape{1, 224, 224, 3})
	vectorShapes := []ndarray.Shape{{1, 784}}
	for _, n := range slices.Backward(g.Arguments()) {
		if shape := weightShapes[n.Name]; len(shape) == 2 {
			vectorShapes = slices.Insert(vectorShapes, 0, ndarray.Shape{1, shape[1]})
		}
	}
	if vectorShapes = vectorShapes[:min(len(vectorShapes), 4)]; takesImages {
		return append(shapes, vectorShapes...)
	}
	return append(vectorShapes, shapes...)
}

// shapeSearch greedily searches for input shapes, keeping those for which shape inference fails latest in node order.
type shapeSearch struct {
	graph        *graph.Graph
	registry     *graph.Registry
	weightShapes map[string]ndarray.Shape
	inputNames   []string
	cost         int

	bestShapes map[string]ndarray.Shape
	// failedNodeIndex is the node at which inference fails for bestShapes. candidateDims are the sizes found at that
	// node.
	failedNodeIndex int
	candidateDims   []int
	// unresolvedNames lists the variables whose shapes remain unknown after inference succeeds.
	unresolvedNames []string
	isSolved        bool
}

// searchInputShapes returns Python keyword arguments with input shapes compatible with g and weightShapes.
func searchInputShapes(g *graph.Graph, registry *graph.Registry, weightShapes map[string]ndarray.Shape) (arguments string, isGuess bool) {
	s := &shapeSearch{graph: g, registry: registry, weightShapes: weightShapes}
	inputs := g.Inputs(graph.RoleHints{Weights: slices.Collect(maps.Keys(weightShapes))})
	s.inputNames = graph.NamesOf(slices.DeleteFunc(inputs, func(n *graph.Node) bool {
		spec, _ := n.Declared()
		return spec.Shape.Known() || weightShapes[n.Name] != nil
	}))
	for _, shape := range listCommonInputShapes(weightShapes, g) {
		s.tryShape(shape, s.inputNames...)
	}
	for previousIndex := -1; !s.isSolved && s.failedNodeIndex > previousIndex; {
		previousIndex = s.failedNodeIndex
		for _, shape := range listCandidateShapes(s.candidateDims) {
			if len(shape) > 1 {
				s.tryShape(shape, s.inputNames...) // rank 1 for all inputs would succeed spuriously by broadcasting
			}
			for _, name := range s.inputNames {
				s.tryShape(shape, name)
			}
			if s.failedNodeIndex > previousIndex {
				break
			}
		}
	}
	s.resolveRemainingVariables()
	for _, name := range s.inputNames {
		if shape := s.bestShapes[name]; shape != nil {
			arguments += ", " + graphcell.FormatShapeArgument(name, shape.String())
		}
	}
	return arguments, len(s.inputNames) > 0
}

// resolveRemainingVariables tries each input's shape for the variables in unresolvedNames, such as a reshaped label.
func (s *shapeSearch) resolveRemainingVariables() {
	for _, name := range s.unresolvedNames[:min(len(s.unresolvedNames), 8)] {
		s.isSolved = false
		for _, input := range s.inputNames {
			s.tryShape(s.bestShapes[input], name)
		}
		s.tryShape(ndarray.Shape{1}, name)
		s.inputNames = append(s.inputNames, name)
	}
}

// tryShape runs inference with shape for inputs and bestShapes for the other variables.
func (s *shapeSearch) tryShape(shape ndarray.Shape, inputs ...string) {
	if s.isSolved || s.cost > maxSearchCost {
		return
	}
	s.cost += len(s.graph.Nodes)
	shapes := maps.Clone(s.weightShapes)
	maps.Copy(shapes, s.bestShapes)
	for _, name := range inputs {
		shapes[name] = shape
	}
	graphPlan, err := passes.Infer(s.graph, plan.Options{Shapes: shapes, Registry: s.registry})
	if s.isSolved = err == nil; s.isSolved {
		s.bestShapes, s.failedNodeIndex, s.unresolvedNames = shapes, len(graphPlan.Graph.Nodes), nil
		for _, v := range graphPlan.Variables {
			if !v.Spec.Shape.Known() {
				s.unresolvedNames = append(s.unresolvedNames, v.Name)
			}
		}
		return
	}
	failedName := diag.From("bad-graph", err).Node
	nodeIndex := slices.IndexFunc(graphPlan.Graph.Nodes, func(n *graph.Node) bool { return n.Name == failedName && !n.IsVariable() })
	if s.bestShapes == nil || nodeIndex > s.failedNodeIndex {
		if s.bestShapes, s.failedNodeIndex = shapes, nodeIndex; nodeIndex >= 0 {
			s.candidateDims = collectNodeDims(graphPlan.Graph.Nodes[nodeIndex], graphPlan.Specs)
		}
	}
}

var integerPattern = regexp.MustCompile(`\d+`)

// collectNodeDims returns the distinct sizes in the attributes and the input and output shapes of n.
func collectNodeDims(n *graph.Node, specs graph.Specs) (sizes []int) {
	for _, text := range n.Attrs {
		for _, digits := range integerPattern.FindAllString(text, -1) {
			size, _ := strconv.Atoi(digits) // out-of-range values are filtered below
			sizes = append(sizes, size)
		}
	}
	for _, spec := range slices.Concat(specs.Inputs(n), specs.Outputs(n)) {
		sizes = append(sizes, spec.Shape...)
	}
	slices.Sort(sizes)
	return slices.DeleteFunc(slices.Compact(sizes), func(size int) bool { return size < 2 || size > 1<<30 })
}

// listCandidateShapes returns shapes of batch size 1 built from sizes and their quotients, which invert a reshape.
func listCandidateShapes(sizes []int) []ndarray.Shape {
	var dims []int
	for _, a := range sizes {
		for _, b := range sizes {
			if a > b && a%b == 0 && !slices.Contains(dims, a/b) && !slices.Contains(sizes, a/b) {
				dims = append(dims, a/b)
			}
		}
	}
	var shapes []ndarray.Shape
	dims = append(dims, sizes...)
	for _, size := range dims {
		shapes = append(shapes, ndarray.Shape{1, size})
	}
	shapes = append(shapes, ndarray.Shape{1})
	for _, a := range dims {
		for _, b := range dims {
			shapes = append(shapes, ndarray.Shape{1, a, b})
		}
	}
	return shapes
}
