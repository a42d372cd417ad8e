package rules

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/internal/intmath"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addSequenceRules(table lower.RuleTable) {
	table.Define("SequenceEmpty", "", func(c *lower.Call) *lower.Expr { return c.NewSequence() })
	table.Define("SequenceConstruct", "", func(c *lower.Call) *lower.Expr { return c.NewSequence(c.Inputs()...) })
	table.Define("SplitToSequence", "input split", lowerSplitToSequence)
	table.Define("SequenceLength", "input_sequence", func(c *lower.Call) *lower.Expr {
		return c.NewIntVector(len(c.SequenceElements())).Reshape()
	})
	table.Define("SequenceAt", "input_sequence position", func(c *lower.Call) *lower.Expr {
		elements := c.SequenceElements()
		return elements[resolveSequenceIndex(c, c.Input(1).Int(), len(elements), len(elements)-1)]
	})
	table.Define("SequenceInsert", "input_sequence tensor position", func(c *lower.Call) *lower.Expr {
		if c.OptionalInput(2) == nil {
			return c.NewSequence(c.SequenceInput(), c.Input(1))
		}
		elements := c.SequenceElements()
		return c.NewSequence(slices.Insert(elements, resolveSequenceIndex(c, c.Input(2).Int(), len(elements), len(elements)),
			c.Input(1))...)
	})
	table.Define("SequenceErase", "input_sequence position", func(c *lower.Call) *lower.Expr {
		elements := c.SequenceElements()
		index := resolveSequenceIndex(c, c.IntArg("", 1, -1), len(elements), len(elements)-1)
		return c.NewSequence(slices.Delete(elements, index, index+1)...)
	})
	table.Define("ConcatFromSequence", "input_sequence", func(c *lower.Call) *lower.Expr {
		elements := c.SequenceElements()
		c.Require(len(elements) > 0, "input_sequence is empty")
		if !c.BoolAttr("new_axis") {
			return c.Concat(elements[0].NormalizeAxis(c.IntAttr("axis")), elements...)
		}
		rank := elements[0].Rank()
		return c.Stack(c.NormalizeAxis(c.IntAttr("axis"), rank+1),
			sliceutil.Map(elements, func(t *lower.Expr) *lower.Expr { return t.RequireRank(rank, rank) })...)
	})
}

// resolveSequenceIndex resolves a position, which may count from the end, to an index of at most maxIndex.
func resolveSequenceIndex(c *lower.Call, position, length, maxIndex int) int {
	c.Require(position >= -length && position <= maxIndex, "position %d is out of range for a sequence of length %d", position, length)
	if position < 0 {
		return position + length
	}
	return position
}

func lowerSplitToSequence(c *lower.Call) *lower.Expr {
	x, split := c.Input(0), c.OptionalInput(1)
	axis := x.NormalizeAxis(c.IntAttr("axis", 0))
	if split != nil && split.Rank() > 0 {
		return c.NewSequence(splitAxis(x, axis, split.Ints())...)
	}
	chunkSize := c.IntArg("", 1, 1)
	c.Require(chunkSize > 0, "split must be positive, got %d", chunkSize)
	count := intmath.CeilDiv(x.Shape[axis], chunkSize)
	if count > maxUnrolledIterations {
		c.Reject("the sequence would have %d elements, and the limit is %d", count, maxUnrolledIterations)
	}
	parts := splitAxis(x, axis, computeChunkSizes(x.Shape[axis], chunkSize, count))
	if split == nil {
		parts = sliceutil.Map(parts, func(part *lower.Expr) *lower.Expr { return applyKeepDims(c, part, axis) })
	}
	return c.NewSequence(parts...)
}
