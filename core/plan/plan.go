// Package plan defines the input and the result of planning: the steps that run, their order, the memory of each
// value, and the reasons that the passes recorded. Package passes builds a Plan, and package executor runs it.
//
// A finished Plan is immutable and safe for concurrent use.
package plan

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Plan is a scheduled and compiled graph with its memory layout.
type Plan struct {
	Options  Options
	Settings Settings
	// Source is the input graph. Graph is the graph that runs: its outputs are Results, then the gradients.
	Source, Graph *graph.Graph
	// Specs holds the inferred spec of every value of Source and Graph.
	Specs graph.Specs

	// Variables and Outputs list those of Source.
	Variables []Variable
	Outputs   []Output
	// SpecializedInputs names the variables whose contents were read during planning.
	SpecializedInputs []string

	// Steps has one entry for each node of Graph, variables included. The first ForwardSteps are the forward pass.
	Steps           []*Step
	StepsByNode     map[graph.NodeID]*Step
	ForwardSteps    int
	Segments        []Segment
	MicroBatchLoops []*MicroBatchLoop
	// Results holds the forward pass's outputs. HeadGrads holds the head gradient of each, or nil if it is unused.
	Results, HeadGrads []*Value
	// Fused means that some values of Source do not exist in Graph. InferenceOnly means that Graph is invalid in
	// training mode.
	Fused, InferenceOnly bool
	// Next is the subgraph with data-dependent shapes, which is planned at run time. It may be nil.
	Next *Stage

	// Buffers hold the values in the arena. With offset placement, buffers with disjoint live ranges may overlap.
	Buffers []*Buffer
	// Improvable means that the Search planner might find a smaller arena than the Heuristic planner did.
	Improvable bool
	Bytes      Bytes
	FLOPs      int
	Fallbacks  []Fallback
	// Reports has one entry for each pass, in pass order.
	Reports []Report
}

// Variable is an input, a weight or an auxiliary state.
type Variable struct {
	Name string
	Spec ndarray.Spec
	// Auxiliary means that an operator mutates the variable. Label means that inference does not require it.
	Auxiliary, Label bool
	// Input and Weight are the roles that the model file declares.
	Input, Weight bool
	// Grad is the variable's gradient, or nil.
	Grad *Value
}

// Output is an output of the source graph.
type Output struct {
	Name string
	Spec ndarray.Spec
}

// Segment is the steps [From, To), which the engine runs as one operation.
type Segment struct{ From, To int }

// MicroBatchLoop is the steps [From, To), which run Iterations times, once for each micro-batch.
type MicroBatchLoop struct{ From, To, Iterations int }

// Stage is the remainder of a graph, whose shapes depend on data.
type Stage struct {
	Graph *graph.Graph
	// StageInputs names the variables of Graph that receive the previous stage's Results.
	StageInputs []string
}

// Step returns the step of n, or nil if n is not in Graph or planning failed before the steps were built.
func (p *Plan) Step(n *graph.Node) *Step { return p.StepsByNode[n.ID] }

// Value returns the planned value of v, whose node must have a step.
func (p *Plan) Value(v graph.Value) *Value { return p.Step(v.Node).Out[v.Index] }

// ComputesGradients reports whether the plan has a backward pass.
func (p *Plan) ComputesGradients() bool { return len(p.Graph.Outputs) > len(p.Results) }
