package export

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
)

func newReductionRule(reduce reduction) rule {
	return func(c *call) string {
		in, axes := c.inputShape(0), []int(nil)
		keptShape := append(ndarray.Shape{}, in...)
		for axis := range in {
			isListed := len(c.intsAttr("axis")) == 0
			for _, listedAxis := range c.intsAttr("axis") {
				isListed = isListed || normalizeAxis(listedAxis, len(in)) == axis
			}
			if len(c.intsAttr("axis")) == 0 || isListed != c.boolAttr("exclude") {
				axes, keptShape[axis] = append(axes, axis), 1
			}
		}
		return c.emitReshape(reduce(c.newTensor(c.input(0)), axes).name, keptShape, c.out.Shape)
	}
}

// reduction reduces axes, which may be empty, and keeps them with size 1.
type reduction func(x tensor, axes []int) tensor

func newNativeReduction(op string) reduction {
	return func(x tensor, axes []int) tensor {
		switch {
		case len(axes) == 0:
			return x
		case op == "ReduceSum":
			return x.apply(op, x.newIntVector(axes...))
		}
		return x.applyWithAttrs(op, "axes", axes)
	}
}

// reduceSum and reduceProduct avoid ONNX's reductions for integers, which ONNX Runtime accumulates in float64.
func reduceSum(x tensor, axes []int) tensor {
	if x.dtype().IsFloat() || slices.Contains(x.c.inputShape(0), 0) {
		return newNativeReduction("ReduceSum")(x, axes)
	}
	for _, axis := range axes {
		x = x.apply("CumSum", axis).slice(axis, -1, math.MaxInt64)
	}
	return x
}

func reduceProduct(x tensor, axes []int) tensor {
	if x.dtype().IsFloat() || slices.Contains(x.c.inputShape(0), 0) {
		return newNativeReduction("ReduceProd")(x, axes)
	}
	for _, axis := range axes {
		for size := x.c.requireKnown(x.c.inputShape(0)[axis])[0]; size > 1; size -= size / 2 {
			half := size / 2
			x = x.slice(axis, 0, half).mul(x.slice(axis, half, 2*half)).concat(axis, x.slice(axis, 2*half, size))
		}
	}
	return x
}

// newNaNPropagatingReduction makes ReduceMax or ReduceMin propagate NaN, which ONNX leaves unspecified.
func newNaNPropagatingReduction(op string) reduction {
	return func(x tensor, axes []int) tensor {
		y := newNativeReduction(op)(x, axes)
		if !x.dtype().IsFloat() {
			return y
		}
		return y.replace(reduceSum(x.apply("IsNaN").cast(x.dtype()), axes).greater(0), math.NaN())
	}
}

func reduceMean(x tensor, axes []int) tensor {
	if x.dtype().IsFloat() {
		return newNativeReduction("ReduceMean")(x, axes)
	}
	// The sum can overflow, but the sums of the quotients and of the remainders by the count do not.
	count := reduceSum(x.fill(1), axes).apply("Max", 1)
	quotients := x.div(count)
	remainder := reduceSum(x.sub(quotients.mul(count)), axes)
	nonnegative := remainder.apply("Mod", count)
	floor := reduceSum(quotients, axes).add(remainder.sub(nonnegative).div(count))
	return floor.replace(floor.less(0).and(nonnegative.greater(0)), floor.add(1))
}

func reduceL1(x tensor, axes []int) tensor { return reduceSum(x.abs(), axes) }

func reduceL2(x tensor, axes []int) tensor { return reduceSum(x.square(), axes).sqrt() }

// resolveInputAxis returns the first input, its shape and the axis attribute. For axis=None, it flattens the input.
func (c *call) resolveInputAxis() (string, ndarray.Shape, int) {
	if in := c.inputShape(0); c.Attr("axis") != nil {
		return c.input(0), in, normalizeAxis(c.intAttr("axis"), len(in))
	}
	flat := ndarray.Shape{c.inputShape(0).Size()}
	return c.emitReshape(c.input(0), c.inputShape(0), flat), flat, 0
}

func newArgReductionRule(op string) rule {
	return func(c *call) string {
		x, shape, axis := c.resolveInputAxis()
		return c.emitReshape(c.emitUnary(op, x, "axis", axis), shape.With(axis, 1), c.out.Shape)
	}
}

func exportTopK(c *call) string {
	x, shape, axis := c.resolveInputAxis()
	kind := "indices"
	switch c.Op.Name {
	case "topk":
		kind = c.stringAttr("ret_typ")
	case "sort":
		kind = "value"
	}
	count := c.intAttr("k")
	if count <= 0 {
		count = shape[axis]
	}
	outputs := c.emitMulti(2, "TopK", []string{x, c.addIntVector(c.requireKnown(count)...)}, "axis", axis, "largest",
		!c.boolAttr("is_ascend"))
	switch kind {
	case "mask":
		return c.reject("ret_typ=mask")
	case "indices":
		return outputs[1]
	case "both":
		c.setOutput(1, outputs[1])
	}
	return outputs[0]
}

func addReductionRules(table ruleTable) {
	for name, reduce := range map[string]reduction{
		"sum": reduceSum, "mean": reduceMean, "prod": reduceProduct,
		"max": newNaNPropagatingReduction("ReduceMax"), "min": newNaNPropagatingReduction("ReduceMin"),
	} {
		table.define(name, withWideNumbers(newReductionRule(reduce)))
	}
	table.define("norm", func(c *call) string {
		if c.intAttr("ord") == 1 {
			return withWideNumbers(newReductionRule(reduceL1))(c)
		}
		return withFloats(newReductionRule(reduceL2))(c)
	})
	table.define("argmax", withWideNumbers(newArgReductionRule("ArgMax")))
	table.define("argmin", withWideNumbers(newArgReductionRule("ArgMin")))
	table.define("topk sort argsort", withWideNumbers(exportTopK))
}
