package rules

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// maxUnrolledIterations limits loops and sequences, which planning unrolls.
const maxUnrolledIterations = 1 << 14

func addControlFlowRules(table lower.RuleTable) {
	table.DefineMulti("If", "cond", func(c *lower.Call) []*lower.Expr {
		branch := "else_branch"
		if c.Input(0).Int() != 0 {
			branch = "then_branch"
		}
		return c.Inline(c.NewSubgraphScope(branch), "", nil)
	})
	table.DefineMulti("Loop", "M cond", lowerLoop)
	table.DefineMulti("Scan", "", lowerScan)
	// An optional value that is present is represented by its tensor.
	for _, op := range []string{"Identity", "OptionalGetElement"} {
		table.Define(op, "input", func(c *lower.Call) *lower.Expr { return c.RequiredValue(0) })
	}
	table.Define("OptionalHasElement", "input", func(c *lower.Call) *lower.Expr { return c.NewBool(c.OptionalValue(0) != nil) })
}

// lowerIteration inlines one iteration of the loop body, which must have outputCount outputs. An output shape that is
// not yet known defers the loop to the plan's next stage.
func lowerIteration(c *lower.Call, iteration, outputCount int, inputs ...*lower.Expr) []*lower.Expr {
	if iteration >= maxUnrolledIterations {
		c.Reject("the trip count exceeds the unrolling limit of %d", maxUnrolledIterations)
	}
	results := c.Inline(c.NewSubgraphScope("body"), fmt.Sprint(iteration, "/"), inputs)
	c.Require(len(results) == outputCount, "the body has %d outputs, expected %d", len(results), outputCount)
	if slices.ContainsFunc(results, func(t *lower.Expr) bool { return !t.Shape.Known() }) {
		c.Check(graph.ErrRuntimeValue)
	}
	return results
}

// stackResults stacks result k of every iteration along axis.
func stackResults(c *lower.Call, iterationResults [][]*lower.Expr, k, axis int) *lower.Expr {
	parts := sliceutil.Map(iterationResults, func(results []*lower.Expr) *lower.Expr {
		c.Require(!results[k].Value.Node.IsTuple(), "scan output %d must be a tensor, but is a sequence", k)
		return results[k]
	})
	return c.Stack(0, parts...).MoveAxis(0, axis)
}

// buildEmptyScanOutputs returns the body's outputs from index first on, stacked over zero iterations. To infer their
// shapes, it lowers one dead iteration on inputs. If that fails, it uses the declared types.
func buildEmptyScanOutputs(c *lower.Call, first, outputCount int, inputs []*lower.Expr) []*lower.Expr {
	var results []*lower.Expr
	err := lower.Try(func() { results = lowerIteration(c, 0, outputCount, inputs...) })
	declared := c.NewSubgraphScope("body").Body.OutputTypes
	return sliceutil.Map(sliceutil.Iota(outputCount)[first:], func(i int) *lower.Expr {
		if err == nil {
			return results[i].Coerce(0).Broadcast(append(ndarray.Shape{0}, results[i].Shape...))
		}
		if len(declared) != outputCount || declared[i].DType == ndarray.UnknownDType {
			c.Check(err)
		}
		shape := ndarray.Shape{0}
		for _, dim := range declared[i].Dims {
			size, _ := strconv.Atoi(dim) // a symbolic dimension becomes 0, as in ONNX Runtime
			shape = append(shape, size)
		}
		return c.NewScalar(declared[i].DType, 0).Broadcast(shape)
	})
}

func lowerLoop(c *lower.Call) []*lower.Expr {
	limit, condition := maxUnrolledIterations+1, c.OptionalInput(1)
	if c.OptionalInput(0) != nil {
		limit = c.Input(0).Int()
	}
	isCounted := condition == nil
	if isCounted {
		condition = c.NewBool(true)
	}
	state := sliceutil.Map(sliceutil.Iota(max(len(c.Node.Inputs), 2))[2:], c.RequiredValue)
	c.Require(len(state) <= len(c.Node.Outputs), "the node has %d loop-carried values, but only %d outputs", len(state),
		len(c.Node.Outputs))
	var iterationResults [][]*lower.Expr
	for iteration := 0; iteration < limit && (isCounted || condition.Int() != 0); iteration++ {
		inputs := append([]*lower.Expr{c.NewScalar(ndarray.Int64, float64(iteration)), condition}, state...)
		results := lowerIteration(c, iteration, 1+len(c.Node.Outputs), inputs...)
		condition, state, iterationResults = results[0], slices.Clone(results[1:1+len(state)]), append(iterationResults, results[1:])
	}
	if len(iterationResults) == 0 && len(state) < len(c.Node.Outputs) {
		inputs := append([]*lower.Expr{c.NewScalar(ndarray.Int64, 0), c.NewBool(true)}, state...)
		return append(state, buildEmptyScanOutputs(c, 1+len(state), 1+len(c.Node.Outputs), inputs)...)
	}
	for k := len(state); k < len(c.Node.Outputs); k++ {
		state = append(state, stackResults(c, iterationResults, k, 0))
	}
	return state
}

func lowerScan(c *lower.Call) []*lower.Expr {
	if c.IsOpsetAtLeast(9) {
		return unrollScan(c, c.Inputs())
	}
	if c.OptionalInput(0) != nil {
		c.Reject("sequence_lens is not supported")
	}
	inputs := sliceutil.Map(sliceutil.Iota(max(len(c.Node.Inputs), 2))[1:], c.Input) // opset 8 has a leading batch axis
	var sampleResults [][]*lower.Expr
	for i := range min(inputs[0].RequireMinRank(1).Shape[0], maxUnrolledIterations) {
		sampleResults = append(sampleResults, unrollScan(c,
			sliceutil.Map(inputs, func(t *lower.Expr) *lower.Expr { return t.RequireMinRank(1).Index(0, i) })))
	}
	c.Require(len(sampleResults) > 0, "the batch size must be positive")
	c.Require(len(sampleResults) == inputs[0].Shape[0], "the batch size %d exceeds the unrolling limit of %d",
		inputs[0].Shape[0], maxUnrolledIterations)
	return sliceutil.Map(sliceutil.Iota(len(c.Node.Outputs)), func(k int) *lower.Expr { return stackResults(c, sampleResults, k, 0) })
}

func unrollScan(c *lower.Call, inputs []*lower.Expr) []*lower.Expr {
	scanInputCount := c.IntAttr("num_scan_inputs")
	stateCount := len(inputs) - scanInputCount
	c.Require(scanInputCount > 0 && stateCount >= 0 && stateCount <= len(c.Node.Outputs),
		"num_scan_inputs (%d) is inconsistent with %d inputs and %d outputs", scanInputCount, len(inputs), len(c.Node.Outputs))
	state, sequences, scanOutputCount := inputs[:stateCount:stateCount], inputs[stateCount:], len(c.Node.Outputs)-stateCount
	directionsAttr := "scan_input_directions"
	if c.HasAttr("directions") {
		directionsAttr = "directions"
	}
	isReversed := c.SizesAttr(directionsAttr, scanInputCount, 0, 0)
	for i, axis := range c.SizesAttr("scan_input_axes", scanInputCount, -ndarray.MaxRank, 0) {
		sequences[i] = sequences[i].MoveAxis(axis, 0)
		c.Require(sequences[i].Shape[0] == sequences[0].Shape[0],
			"scan input %d has length %d, but scan input 0 has length %d", i, sequences[i].Shape[0], sequences[0].Shape[0])
	}
	var iterationResults [][]*lower.Expr
	for iteration, length := 0, sequences[0].Shape[0]; iteration < length; iteration++ {
		for i, sequence := range sequences {
			index := iteration
			if isReversed[i] != 0 {
				index = length - 1 - iteration
			}
			state = append(state, sequence.Index(0, index))
		}
		results := lowerIteration(c, iteration, len(c.Node.Outputs), state...)
		state, iterationResults = results[:stateCount:stateCount], append(iterationResults, results[stateCount:])
	}
	var empty []*lower.Expr
	if len(iterationResults) == 0 && scanOutputCount > 0 {
		newZeroElement := func(sequence *lower.Expr) *lower.Expr { return sequence.Coerce(0).Broadcast(sequence.Shape[1:]) }
		empty = buildEmptyScanOutputs(c, stateCount, len(c.Node.Outputs), slices.Concat(state, sliceutil.Map(sequences, newZeroElement)))
	}
	isReversed = c.SizesAttr("scan_output_directions", scanOutputCount, 0, 0)
	for k, axis := range c.SizesAttr("scan_output_axes", scanOutputCount, -ndarray.MaxRank, 0) {
		if empty != nil {
			state = append(state, empty[k].MoveAxis(0, axis))
			continue
		}
		ordered := slices.Clone(iterationResults)
		if isReversed[k] != 0 {
			slices.Reverse(ordered)
		}
		state = append(state, stackResults(c, ordered, k, axis))
	}
	return state
}
