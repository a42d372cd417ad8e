package rules

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addEinsumRules(table lower.RuleTable) { table.Define("Einsum", "", lowerEinsum) }

// einsumOperand is an expression with a label for each axis. The axes of an ellipsis have the labels 1, 2 and so on,
// from its last axis.
type einsumOperand struct {
	*lower.Expr
	labels []byte
}

func lowerEinsum(c *lower.Call) *lower.Expr {
	equation := strings.ReplaceAll(strings.Join(c.Attr("equation").Strings, ""), " ", "")
	left, right, isExplicit := strings.Cut(equation, "->")
	parts, inputs := strings.Split(left, ","), c.Inputs()
	c.Require(len(parts) == len(inputs), "the equation %q must have %d operands, one for each input", equation, len(inputs))
	expandEllipsis := func(part string, ellipsisRank int) []byte {
		var ellipsisLabels []byte
		for i := ellipsisRank; i > 0; i-- {
			ellipsisLabels = append(ellipsisLabels, byte(i))
		}
		return []byte(strings.Replace(part, "...", string(ellipsisLabels), 1))
	}
	operands, maxEllipsisRank := make([]einsumOperand, len(inputs)), 0
	for i, input := range inputs {
		ellipsisRank := input.Rank() - len(parts[i]) + len("...")
		if operands[i] = (einsumOperand{input, expandEllipsis(parts[i], ellipsisRank)}); strings.Contains(parts[i], "...") {
			maxEllipsisRank = max(maxEllipsisRank, ellipsisRank)
		}
		c.Require(len(operands[i].labels) == input.Rank(), "the subscripts %q do not match the rank of shape %v", parts[i], input.Shape)
	}
	if !isExplicit { // the labels that occur once, in alphabetical order
		right = "..." + string(slices.DeleteFunc(slices.Sorted(slices.Values([]byte(left))), func(b byte) bool {
			return b < 'A' || strings.Count(left, string(b)) > 1
		}))
	}
	result, outputLabels := operands[0].takeDiagonals(), expandEllipsis(right, maxEllipsisRank)
	for i, next := range operands[1:] {
		laterLabels := slices.Concat(sliceutil.Map(operands[i+2:], func(l einsumOperand) []byte { return l.labels })...)
		result = result.contract(next.takeDiagonals(), append(laterLabels, outputLabels...))
	}
	result = result.sumExcept(outputLabels)
	return result.transposeTo(outputLabels)
}

// takeDiagonals replaces the axes that share a label with their diagonal.
func (l einsumOperand) takeDiagonals() einsumOperand {
	for second, label := range l.labels {
		if first := slices.Index(l.labels, label); first < second {
			size := l.Shape[first]
			l.Call.Require(l.Shape[second] == size, "the axes with label %c differ in size in shape %v", label, l.Shape)
			joined := l.MoveAxis(second, first).ReshapeAxes(first, first+2, size*size)
			diagonal := joined.Take(first, l.Call.Arange(size, 0, 1).Mul(size+1))
			return einsumOperand{diagonal, slices.Delete(slices.Clone(l.labels), second, second+1)}.takeDiagonals()
		}
	}
	return l
}

// filterLabels returns the labels whose membership in list equals isMember.
func filterLabels(labels, list []byte, isMember bool) []byte {
	return slices.DeleteFunc(slices.Clone(labels), func(label byte) bool { return slices.Contains(list, label) != isMember })
}

func (l einsumOperand) findAxes(labels []byte) []int {
	return sliceutil.Map(labels, func(label byte) int {
		l.Call.Require(slices.Contains(l.labels, label), "the output label %c is in no operand", label)
		return slices.Index(l.labels, label)
	})
}

func (l einsumOperand) getSizes(labels []byte) ndarray.Shape {
	return sliceutil.Map(l.findAxes(labels), func(axis int) int { return l.Shape[axis] })
}

func (l einsumOperand) transposeTo(labels ...[]byte) *lower.Expr {
	return l.Transpose(l.findAxes(slices.Concat(labels...))...)
}

// sumExcept sums over the axes whose labels are not in labels.
func (l einsumOperand) sumExcept(labels []byte) einsumOperand {
	summed := l.findAxes(filterLabels(l.labels, labels, false))
	return einsumOperand{l.Reduce("sum", summed...).Squeeze(summed...), filterLabels(l.labels, labels, true)}
}

// contract multiplies two operands as a batched GEMM, and sums over the labels that are not in liveLabels.
func (l einsumOperand) contract(r einsumOperand, liveLabels []byte) einsumOperand {
	l, r = l.sumExcept(slices.Concat(liveLabels, r.labels)), r.sumExcept(slices.Concat(liveLabels, l.labels))
	shared := filterLabels(l.labels, r.labels, true)
	rows := filterLabels(l.labels, r.labels, false)
	columns := filterLabels(r.labels, l.labels, false)
	batch, summed := filterLabels(shared, liveLabels, true), filterLabels(shared, liveLabels, false)
	common := l.Call.BroadcastShapes(l.getSizes(batch), r.getSizes(batch))
	inner := l.Call.BroadcastShapes(l.getSizes(summed), r.getSizes(summed))
	toMatrices := func(x einsumOperand, freeLabels []byte) *lower.Expr {
		expanded := x.transposeTo(batch, freeLabels, summed).Broadcast(slices.Concat(common, x.getSizes(freeLabels), inner))
		return expanded.ReshapeAxes(len(batch), expanded.Rank(), x.getSizes(freeLabels).Size(), inner.Size())
	}
	product := toMatrices(l, rows).MatMul(toMatrices(r, columns).MoveAxis(-1, -2))
	return einsumOperand{product.Reshape(slices.Concat(common, l.getSizes(rows), r.getSizes(columns))...),
		slices.Concat(batch, rows, columns)}
}
