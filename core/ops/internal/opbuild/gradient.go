package opbuild

import "github.com/glassnet/glassnet/core/graph"

// ReadsGradientAndAllInputs lists the gradient of output 0 and then every input.
func ReadsGradientAndAllInputs(n *graph.Node) []graph.BackwardInput {
	reads := []graph.BackwardInput{graph.Grad(0)}
	for i := range n.Inputs {
		reads = append(reads, graph.In(i))
	}
	return reads
}

// Shared values for graph.Backward.Reads.
var (
	ReadsGradient               = graph.Always(graph.Grad(0))
	ReadsGradientAndInput       = graph.Always(graph.Grad(0), graph.In(0))
	ReadsGradientAndOutput      = graph.Always(graph.Grad(0), graph.Out(0))
	ReadsGradientInputAndOutput = graph.Always(graph.Grad(0), graph.In(0), graph.Out(0))
	ReadsGradientAndSecondInput = graph.Always(graph.Grad(0), graph.In(1))
)

// ReadsAllGradients lists the gradient of every output.
func ReadsAllGradients(n *graph.Node) []graph.BackwardInput {
	reads := make([]graph.BackwardInput, n.NumOutputs())
	for i := range reads {
		reads[i] = graph.Grad(i)
	}
	return reads
}

// NewDelegatingGrad returns a Grad that applies the named operator to the output's gradient.
func NewDelegatingGrad(name string) func(*graph.Builder, *graph.Node, []graph.Value) []graph.Value {
	return func(b *graph.Builder, _ *graph.Node, dy []graph.Value) []graph.Value {
		return []graph.Value{b.Apply(name, nil, dy[0])}
	}
}
