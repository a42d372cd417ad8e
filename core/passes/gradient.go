package passes

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// differentiator builds MXNet's backward graph node for node, because MXNet's memory plan depends on its order.
type differentiator struct {
	typedGraph
	gradArguments []*graph.Node
	options       *plan.Options
	log           *report.Recorder

	// headGrads holds the variable that receives each output's gradient.
	headGrads []*graph.Node
	// mirrorOrigins maps each mirror to the forward node that it recomputes.
	mirrorOrigins map[graph.NodeID]graph.NodeID

	terms        map[graph.Value][]graph.Value // the contributions to each value's gradient so far
	requiresGrad map[*graph.Node]bool          // the nodes that depend on one of gradArguments
	mirrors      map[*graph.Node]*graph.Node   // the node whose outputs the backward pass reads: a mirror, or the key
}

func newDifferentiator(t typedGraph, gradArguments []*graph.Node, options *plan.Options, log *report.Recorder) *differentiator {
	return &differentiator{
		typedGraph: t, gradArguments: gradArguments, options: options, log: log, mirrorOrigins: map[graph.NodeID]graph.NodeID{},
		terms: map[graph.Value][]graph.Value{}, requiresGrad: map[*graph.Node]bool{}, mirrors: map[*graph.Node]*graph.Node{},
	}
}

// getGradients returns the outputs of g that are the gradients of gradArguments.
func getGradients(g *graph.Graph, gradArguments []*graph.Node) []graph.Value {
	return g.Outputs[len(g.Outputs)-len(gradArguments):]
}

// addGradients returns a graph whose outputs are the forward outputs, then the gradients of gradArguments.
func (d *differentiator) addGradients() (*graph.Graph, error) {
	forward := d.graph
	d.propagateRequiresGrad()
	d.createMirrors()
	d.createHeadGradients()
	for _, n := range slices.Backward(forward.Nodes) {
		if err := d.differentiateNode(n); err != nil {
			return forward, err
		}
	}
	g := graph.New(slices.Concat(forward.Outputs, d.buildArgumentGradients())...)
	added := g.Nodes[len(forward.Nodes):]
	d.log.SetSummary("%s added for %s", diag.FormatCount(len(added), "node"), diag.FormatCount(len(d.gradArguments), "gradient"))
	return g, inferCompleteSpecs(d.specs, added)
}

func (d *differentiator) propagateRequiresGrad() {
	for _, n := range d.gradArguments {
		d.requiresGrad[n] = true
	}
	for _, n := range d.graph.Nodes {
		if slices.ContainsFunc(n.Inputs, func(v graph.Value) bool { return d.requiresGrad[v.Node] }) {
			d.requiresGrad[n] = true
		}
	}
}

// createMirrors gives the backward pass its own copy of each cheap operator, so that the forward output can be freed.
func (d *differentiator) createMirrors() {
	for _, n := range d.graph.Nodes {
		d.mirrors[n] = n
		if n.IsVariable() || len(n.Op.Mutates) > 0 {
			continue
		}
		if forced := n.Attrs["__force_mirroring__"]; forced != "True" && forced != "1" && (!d.options.Settings.Mirror || n.Op.KeepOutput) {
			continue
		}
		inputs := sliceutil.Map(n.Inputs, func(v graph.Value) graph.Value { return d.mirrors[v.Node].Out(v.Index) })
		mirror := n.Clone(n.Name+"_mirror", inputs, nil)
		d.mirrors[n], d.mirrorOrigins[mirror.ID] = mirror, n.ID
		d.specs[mirror.ID] = slices.Clone(d.specs.Outputs(n))
		d.log.RecordApplied(n, "is recomputed if the backward pass reads it")
	}
}

func (d *differentiator) createHeadGradients() {
	for i, output := range d.graph.Outputs {
		head := graph.NewVariable(graph.Draft{Name: fmt.Sprint("head_grad", i), Origin: output.Node})
		spec := d.specs.Of(output)
		*d.specs.Of(head.Out(0)) = ndarray.Spec{Shape: spec.Shape, DType: spec.DType}
		d.headGrads = append(d.headGrads, head)
		// The copy is in the arena, where later operators may overwrite it.
		copied := d.newBuilder(output.Node, head.Name+"_copy").Apply(ops.HeadGradientName, nil, head.Out(0), output)
		d.terms[output] = append(d.terms[output], copied)
	}
}

func (d *differentiator) differentiateNode(n *graph.Node) error {
	if n.IsVariable() {
		return nil
	}
	if !d.requiresGrad[n] && (!d.options.Settings.DifferentiateAllNodes || !n.Op.Differentiable()) {
		d.log.RecordRejected(n, "needs no gradient: it depends on no argument that requires one")
		return nil
	}
	outputGrads := sliceutil.Map(n.Outs(), d.sumTerms)
	if !n.Op.Differentiable() {
		if slices.ContainsFunc(outputGrads, func(v graph.Value) bool { return !isZero(v) }) {
			return n.WrapError(diag.New("no-gradient", "the operator has no gradient")).
				WithHint("put BlockGrad after it, or ask for no gradient of the arguments before it")
		}
		return nil
	}
	b := d.newBuilder(n, n.Name+"_backward")
	for i, grad := range b.Gradient(d.mirrors[n], outputGrads) {
		d.terms[n.Inputs[i]] = append(d.terms[n.Inputs[i]], grad)
		if isZero(grad) || grad.Node.Forward() != nil {
			continue
		}
		// A forward operator that is used as a gradient may be unable to infer its output shape.
		if gradSpec := d.specs.Of(grad); !gradSpec.Shape.HasRank() {
			gradSpec.Shape = d.specs.Of(n.Inputs[i]).Shape
		}
	}
	return b.Err()
}

func isZero(v graph.Value) bool { return v.Node.Op != nil && v.Node.Op.IsAllZeros }

// sumTerms returns the gradient of v.
func (d *differentiator) sumTerms(v graph.Value) graph.Value {
	allTerms, sumCap := d.terms[v], d.options.Settings.GradSumCap
	terms := slices.DeleteFunc(slices.Clone(allTerms), isZero)
	b := d.newBuilder(v.Node, v.Name()+"_grad")
	switch {
	case len(allTerms) == 0:
		return b.Zeros(v)
	case len(terms) == 0:
		return allTerms[0]
	case len(terms) == 1:
		return terms[0]
	case len(terms) < sumCap:
		d.log.RecordApplied(v.Node, "has a gradient of %d terms, fewer than the cap of %d, so one add_n sums them", len(terms), sumCap)
		return b.Apply(ops.AddNName, nil, terms...)
	}
	d.log.RecordApplied(v.Node, "has a gradient of %d terms, so they are added one at a time", len(terms))
	partialSum, maxID := terms[0], terms[0].Node.ID
	for _, term := range terms[1:] {
		// A control dependency on the partial sum keeps few terms live. A term older than one already summed may be
		// an input of it, where the dependency would form a cycle. No other pass has seen these nodes yet.
		if n := term.Node; n.ID > maxID {
			n.ControlDeps, maxID = append(slices.Clip(n.ControlDeps), partialSum.Node), n.ID
		}
		partialSum = b.Apply(ops.GradAddName, nil, partialSum, term)
	}
	// Add-to requires the sum to be in the arena, so the caller's array receives a copy.
	return b.Apply(ops.CopyName, nil, partialSum)
}

// buildArgumentGradients returns a distinct value for each of gradArguments.
func (d *differentiator) buildArgumentGradients() []graph.Value {
	grads, useCounts := make([]graph.Value, len(d.gradArguments)), map[graph.Value]int{}
	for i, n := range d.gradArguments {
		grads[i] = d.sumTerms(n.Out(0))
		useCounts[grads[i]]++
	}
	for _, n := range graph.New(grads...).Nodes {
		for _, v := range n.Inputs {
			useCounts[v]++
		}
	}
	isAssigned := map[graph.Value]bool{}
	for i, n := range d.gradArguments {
		// Another consumer of an array with request add would also read earlier iterations' gradients, and a consumer
		// of a sparse array would fall back.
		isExclusive := d.options.Grads[n.Name] == graph.Add || d.options.GradStorages[n.Name].IsSparse()
		if isAssigned[grads[i]] || isExclusive && useCounts[grads[i]] > 1 {
			grads[i] = d.newBuilder(n, n.Name+"_grad_copy").Apply(ops.CopyName, nil, grads[i])
		}
		isAssigned[grads[i]] = true
	}
	return grads
}
