package passes

import (
	"errors"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/resources"
	"github.com/glassnet/glassnet/core/plan"
)

const (
	// maxConstantElements is the size up to which a weight may become an attribute, such as a list of axes.
	maxConstantElements = 4096
	// maxFoldedBytes is the size of the largest value that planning evaluates.
	maxFoldedBytes = 32 << 20
	// Loops and functions may unroll to maxUnrolledNodes, plus maxExpansionFactor for each node of the graph.
	maxUnrolledNodes, maxExpansionFactor = 1 << 18, 16
)

// constness classifies when a node's outputs are known. A node's constness is the minimum of its inputs'.
type constness uint8

const (
	runtimeOnly   constness = iota
	specializable           // computable from arrays that are available now, but may change
	constant                // computable from constants and small frozen weights
)

// lowerer replaces foreign operators in graph order, so that each rule sees complete input specs. It implements
// graph.Lowering.
type lowerer struct {
	typedGraph
	options                 *plan.Options
	requiresGrad, isRetyped bool

	constness map[graph.NodeID]constness
	// specializedInputs holds the names of the variables whose contents a rule has read.
	specializedInputs map[string]bool

	contents map[graph.NodeID][]*ndarray.Array
	// forceFloatType makes Add replace every floating-point dtype with options.FloatType.
	forceFloatType bool
}

func newLowerer(t typedGraph, options *plan.Options, requiresGrad, isRetyped bool) *lowerer {
	return &lowerer{
		typedGraph: t, options: options, requiresGrad: requiresGrad, isRetyped: isRetyped,
		constness: map[graph.NodeID]constness{}, specializedInputs: map[string]bool{}, contents: map[graph.NodeID][]*ndarray.Array{},
	}
}

func (l *lowerer) lowerGraph(log *report.Recorder) (*graph.Graph, error) {
	lowered, err := l.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		values, err := l.Add(n)
		if err != nil || !n.IsForeign() {
			return nil, err
		}
		if values[0].Node == n {
			log.RecordRejected(n, "is deferred: a shape or value that it reads is not known yet")
			return nil, nil
		}
		for i, v := range values {
			*l.specs.Of(n.Out(i)) = *l.specs.Of(v)
		}
		log.RecordApplied(n, "becomes %s", describeLowered(n, values[0].Node))
		return values, nil
	})
	if err != nil {
		return l.graph, err
	}
	for i, v := range lowered.Outputs {
		if v.Node.IsTuple() {
			output := l.graph.Outputs[i]
			return l.graph, output.Node.WrapError(diag.New("unsupported",
				"%s is a sequence, but the graph's outputs must be tensors", output.Name()))
		}
	}
	log.SetSummary("%s lowered", diag.FormatCount(log.AppliedCount(), "node"))
	return lowered, nil
}

func describeLowered(n, result *graph.Node) string {
	switch {
	case result.Root().ID != n.Root().ID:
		return "an alias of " + result.Name
	case result.IsConstant():
		return "a constant"
	case slices.ContainsFunc(result.Inputs, func(v graph.Value) bool { return v.Node.Origin == result.Origin }):
		return "several operators, of which the last is " + result.OpName()
	}
	return result.OpName()
}

func (l *lowerer) Spec(v graph.Value) ndarray.Spec { return *l.specs.Of(v) }

func (l *lowerer) Registry() *graph.Registry { return l.registry }

func (l *lowerer) RequiresGrad() bool { return l.requiresGrad }

func (l *lowerer) IsConstant(v graph.Value) bool { return l.constness[v.Node.ID] == constant }

func (l *lowerer) Add(n *graph.Node) ([]graph.Value, error) {
	if limit := maxUnrolledNodes + maxExpansionFactor*len(l.graph.Nodes); len(l.constness) > limit {
		return nil, n.WrapError(diag.New("too-large", "the graph unrolls to more than %d operators", limit))
	}
	if l.forceFloatType {
		if values, err := l.addRetyped(n); values != nil || err != nil {
			return values, err
		}
	}
	l.constness[n.ID] = runtimeOnly
	switch {
	case n.IsVariable():
		l.addVariable(n)
	case n.IsForeign():
		return l.lowerNode(n)
	default:
		if err := inferSpecs(l.specs, []*graph.Node{n}); err != nil {
			return nil, err
		}
		l.constness[n.ID] = l.inferConstness(n)
	}
	return n.Outs(), nil
}

// addRetyped adds n with its floating-point dtype replaced by options.FloatType. It returns nil if n is unchanged.
func (l *lowerer) addRetyped(n *graph.Node) ([]graph.Value, error) {
	retyped, err := retypeNode(n, l.options.FloatType)
	if err != nil || retyped == n {
		return nil, err
	}
	values, err := l.Add(retyped)
	switch {
	case err != nil:
	case n.IsConstant():
		l.contents[retyped.ID] = []*ndarray.Array{n.Contents}
	case len(n.Inputs) == 1 && n.Op.Name == ops.CastName && l.Spec(n.Inputs[0]).DType == l.options.FloatType:
		return n.Inputs, nil
	}
	return values, err
}

func (l *lowerer) addVariable(n *graph.Node) {
	if n.IsConstant() {
		*l.specs.Of(n.Out(0)) = n.Contents.Spec()
		l.constness[n.ID], l.contents[n.ID] = constant, []*ndarray.Array{n.Contents}
		return
	}
	array, spec := l.options.Contents[n.Name], l.Spec(n.Out(0))
	if array == nil {
		array = n.Contents
	}
	if array == nil && n.ContentsErr != nil {
		l.constness[n.ID] = specializable // so that a rule that reads the value fails with ContentsErr
	}
	if array != nil && l.isRetyped && array.DType().IsFloat() && spec.DType.IsFloat() {
		spec.DType = array.DType()
	}
	if array == nil || !array.Spec().Equal(ndarray.DenseSpec(spec.DType, spec.Shape)) {
		return
	}
	l.constness[n.ID], l.contents[n.ID] = specializable, []*ndarray.Array{array}
	// A parameter stays an operand even in inference, so that a saved graph reads its trained value and can train it.
	isFixed := !spec.DType.IsFloat() || n.IsFrozen() && l.options.Grads[n.Name] == graph.Null
	if n.Contents != nil && array.Size() <= maxConstantElements && isFixed {
		l.constness[n.ID] = constant
	}
}

func (l *lowerer) inferConstness(n *graph.Node) constness {
	isLarge := slices.ContainsFunc(l.specs.Outputs(n), func(s ndarray.Spec) bool { return s.Bytes() > maxFoldedBytes })
	if !isPure(n) || isLarge || !l.hasCompleteSpecs(n.Outs()) {
		return runtimeOnly
	}
	result := constant
	for _, v := range n.Inputs {
		if result = min(result, l.constness[v.Node.ID]); result != constant && l.Spec(v).Shape.Size() > maxConstantElements {
			return runtimeOnly // computation on large inputs belongs in a stage's steps, not in planning
		}
	}
	return result
}

func (l *lowerer) hasCompleteSpecs(values []graph.Value) bool {
	return !slices.ContainsFunc(values, func(v graph.Value) bool {
		spec := l.specs.Of(v)
		return !spec.Shape.Known() || spec.DType == ndarray.UnknownDType
	})
}

// lowerNode returns the outputs of n itself if n must be deferred to a later stage.
func (l *lowerer) lowerNode(n *graph.Node) ([]graph.Value, error) {
	if !l.hasCompleteSpecs(n.Inputs) {
		return n.Outs(), nil
	}
	values, err := n.Op.Lower(l, n)
	if err == nil && l.isRetyped && !l.forceFloatType && slices.ContainsFunc(values, l.hasOtherFloatType) {
		// The dtype comes from an attribute, as in Cast and Constant, which only the rule can read.
		l.forceFloatType = true
		values, err = n.Op.Lower(l, n)
		l.forceFloatType = false
	}
	if errors.Is(err, graph.ErrRuntimeValue) {
		if slices.ContainsFunc(n.Inputs, func(v graph.Value) bool {
			return l.constness[v.Node.ID] == runtimeOnly && (!v.Node.IsVariable() || l.options.Contents[v.Name()] == nil)
		}) {
			return n.Outs(), nil
		}
		err = diag.New("unsupported", "an input that lowering must evaluate is random, or too large to compute while planning")
	}
	if err != nil {
		return nil, n.WrapError(err)
	}
	return values, nil
}

func (l *lowerer) hasOtherFloatType(v graph.Value) bool {
	dtype := l.Spec(v).DType
	return dtype.IsFloat() && dtype != l.options.FloatType
}

func (l *lowerer) Contents(v graph.Value) (*ndarray.Array, error) {
	n := v.Node
	switch {
	case l.constness[n.ID] == runtimeOnly:
		return nil, graph.ErrRuntimeValue
	case n.ContentsErr != nil && l.contents[n.ID] == nil:
		return nil, n.ContentsErr
	case n.IsVariable() && !n.IsConstant():
		l.specializedInputs[n.Name] = true
	case l.contents[n.ID] == nil:
		out, err := l.evaluateNode(n)
		if err != nil {
			return nil, err
		}
		l.contents[n.ID] = out
	}
	return l.contents[n.ID][v.Index], nil
}

// evaluateNode computes the outputs of n. A retyped plan uses float64, so that rounding changes no shape or attribute.
func (l *lowerer) evaluateNode(n *graph.Node) (_ []*ndarray.Array, err error) {
	in := make([]*ndarray.Array, len(n.Inputs))
	for i, v := range n.Inputs {
		if in[i], err = l.Contents(v); err == nil && l.isRetyped && in[i].DType().IsFloat() {
			in[i], err = ndarray.Convert(in[i], ndarray.Float64, ndarray.Dense)
		}
		if err != nil {
			return nil, err
		}
	}
	specs := slices.Clone(l.specs.Outputs(n))
	if l.isRetyped {
		specs = resources.ReplaceFloatTypes(specs, ndarray.Float64)
	}
	return dispatch.Evaluate(l.options.Machine, n, in, specs)
}
