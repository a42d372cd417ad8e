package mxnet

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// padImage adds constant borders to the spatial axes.
func (x tensor) padImage(before, after []int, element string) tensor {
	widths := ndarray.Shape{0, 0, 0, 0}
	for i := range after {
		widths = append(widths, before[i], after[i])
	}
	return x.pad(widths, "constant", element)
}

func rewriteConvolution(l *legalizer) *tensor {
	if l.attrs["pad_end"] != "" {
		l.in[0] = l.in[0].padImage(l.intsAttr("pad"), l.intsAttr("pad_end"), "0")
		delete(l.attrs, "pad")
		delete(l.attrs, "pad_end")
	}
	return nil
}

// rewriteDeconvolution pads and crops the result explicitly if adj >= stride, which MXNet rejects.
func rewriteDeconvolution(l *legalizer) *tensor {
	x, pad, stride := l.in[0], l.intsAttr("pad"), l.intsAttr("stride")
	isLegal, uncroppedShape, after := true, slices.Clone(l.out.Shape), make([]int, len(stride))
	for i, adj := range l.intsAttr("adj") {
		isLegal = isLegal && adj < stride[i]
		uncroppedShape[i+2] += 2*pad[i] - adj
		after[i] = max(adj-pad[i], 0)
	}
	if isLegal {
		return nil
	}
	delete(l.attrs, "pad")
	delete(l.attrs, "adj")
	l.attrs["no_bias"] = "True"
	y := x.apply("Deconvolution", l.attrs, uncroppedShape, l.in[1]).padImage(make([]int, len(after)), after, "0")
	for i, size := range l.out.Shape[2:] {
		y = y.slice(i+2, pad[i], size, 1)
	}
	if len(l.in) == 3 {
		y = y.applyElementwise("broadcast_add", l.in[2].reshape(slices.Repeat(ndarray.Shape{1}, len(y.shape)).With(1, y.shape[1])))
	}
	return &y
}

// rewritePooling pads explicitly for pooling_convention=same, which MXNet supports only for unpadded 1-D max pooling.
func rewritePooling(l *legalizer) *tensor {
	if l.attrs["pooling_convention"] != "same" {
		return nil
	}
	x, before := l.in[0], l.intsAttr("pad")
	after := make([]int, len(before))
	for i, size := range x.shape[2:] {
		after[i] = max((l.out.Shape[i+2]-1)*l.intsAttr("stride")[i]+l.intsAttr("kernel")[i]-size-before[i], before[i])
	}
	pool := func(x tensor, poolType string) tensor {
		attrs := maps.Clone(l.attrs)
		delete(attrs, "pad")
		attrs["pooling_convention"], attrs["pool_type"] = "valid", poolType
		return x.apply("Pooling", attrs, l.out.Shape.With(0, x.shape[0]).With(1, x.shape[1]))
	}
	switch poolType := fmt.Sprint(l.node.Attr("pool_type")); poolType {
	case "max":
		return new(pool(x.padImage(before, after, "-inf"), poolType))
	case "sum", "lp":
		return new(pool(x.padImage(before, after, "0"), poolType))
	}
	sums, countMask := pool(x.padImage(before, after, "0"), "sum"), x.full(x.shape.With(0, 1).With(1, 1), "1")
	if l.node.Attr("count_include_pad") != false {
		countMask = countMask.padImage(before, before, "1")
		for i := range after {
			after[i] -= before[i]
		}
		before = make([]int, len(after))
	}
	return new(sums.applyElementwise("broadcast_div", pool(countMask.padImage(before, after, "0"), "sum")))
}

// rewriteClip avoids clip where a bound would change, since MXNet parses its bounds as float32, and inexactly.
func rewriteClip(l *legalizer) *tensor {
	x := l.in[0]
	low, _ := l.node.Attr("a_min").(float64)
	high, _ := l.node.Attr("a_max").(float64)
	if x.dtype == ndarray.Float32 && parsesAsFloat32(low) && parsesAsFloat32(high) {
		return nil
	}
	x = x.apply("_maximum_scalar", graph.Attrs{"scalar": l.attrs["a_min"]}, x.shape)
	return new(x.apply("_minimum_scalar", graph.Attrs{"scalar": l.attrs["a_max"]}, x.shape))
}

// parsesAsFloat32 reports whether x is well within the range of float32, or is zero or infinite.
func parsesAsFloat32(x float64) bool {
	return x == 0 || math.IsInf(x, 0) || math.Abs(x) <= 1e37 && math.Abs(x) >= 1e-37
}

// MXNet computes abs, square and power of integers in float32, and mod in float64. These rewrites are exact.

func newIntegerRewrite(f func(operands []tensor) tensor) rewriteFunc {
	return func(l *legalizer) *tensor {
		if l.in[0].dtype.IsFloat() {
			return nil
		}
		for i, x := range l.in {
			l.in[i] = x.broadcast(l.out.Shape)
		}
		return new(f(l.in))
	}
}

func absInteger(operands []tensor) tensor {
	return operands[0].applyElementwise("elemwise_mul", operands[0].applyElementwise("sign"))
}

func squareInteger(operands []tensor) tensor {
	return operands[0].applyElementwise("elemwise_mul", operands[0])
}

// modInteger returns a remainder with the sign of the divisor. Divisors 0 and -1 can trap, so 1 replaces them.
func modInteger(operands []tensor) tensor {
	a, b := operands[0].cast(ndarray.Int64), operands[1].cast(ndarray.Int64)
	traps := b.applyScalar("_equal_scalar", 0).applyElementwise("elemwise_add", b.applyScalar("_equal_scalar", -1))
	b = traps.applyElementwise("where", b.applyElementwise("ones_like"), b)
	remainder := a.applyElementwise("elemwise_sub", a.applyElementwise("elemwise_div", b).applyElementwise("elemwise_mul", b))
	signsDiffer := remainder.applyElementwise("sign").applyElementwise("elemwise_mul",
		b.applyElementwise("sign")).applyScalar("_lesser_scalar", 0)
	return remainder.applyElementwise("elemwise_add", b.applyElementwise("elemwise_mul", signsDiffer))
}

// powerInteger squares the base once for each bit of the exponent.
func powerInteger(operands []tensor) tensor {
	base, exponent := operands[0], operands[1]
	isUnit := absInteger(operands).applyScalar("_equal_scalar", 1)
	result := exponent.applyScalar("_greater_equal_scalar", 0).applyElementwise("_maximum", isUnit)
	for range 8 * base.dtype.Size() {
		half := exponent.applyScalar("_div_scalar", 2)
		bit := exponent.applyElementwise("elemwise_sub", half.applyElementwise("elemwise_add", half))
		result = bit.applyElementwise("where", result.applyElementwise("elemwise_mul", base), result)
		base, exponent = base.applyElementwise("elemwise_mul", base), half
	}
	return result
}

// rewriteROIAlign drops mode=avg, which is MXNet's only behavior and not one of its attributes.
func rewriteROIAlign(l *legalizer) *tensor {
	if l.attrs["mode"] == "avg" {
		delete(l.attrs, "mode")
	}
	return nil
}
