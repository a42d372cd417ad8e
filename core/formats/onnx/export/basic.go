package export

import (
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
)

// exportAsConstant evaluates an operator that depends only on its inputs' specs, and writes the result as an
// initializer.
func exportAsConstant(c *call) string {
	in := make([]*ndarray.Array, len(c.Inputs))
	for i := range in {
		shape := c.inputShape(i)
		if c.Op.Name == "_contrib_MultiBoxPrior" || c.Op.Name == "_contrib_arange_like" && c.out.Shape.Known() {
			shape = replaceUnknownSizes(shape)
		}
		in[i] = ndarray.Wrap(ndarray.DenseSpec(c.inputDType(i), c.requireKnown(shape...)), nil)
	}
	if c.requireKnown(c.out.Shape...); c.err != nil {
		return ""
	}
	out, err := dispatch.Evaluate(c.Machine, c.Node, in, []ndarray.Spec{c.out})
	if c.setError(err); err != nil {
		return ""
	}
	return c.addArray(out[0])
}

// replaceUnknownSizes substitutes 1 for unknown sizes, for an operator whose result does not depend on them.
func replaceUnknownSizes(shape ndarray.Shape) ndarray.Shape {
	for axis, size := range shape {
		if size == ndarray.Unknown {
			shape = shape.With(axis, 1)
		}
	}
	return shape
}

func exportWhere(c *call) string {
	condition := c.castInput(0, ndarray.Bool)
	if c.Op.Name == "where" && len(c.inputShape(0)) == 1 {
		condition = c.emitReshape(condition, c.inputShape(0), newAxisShape(len(c.out.Shape), 0, c.inputShape(0)[0]))
	}
	return c.emit("Where", condition, c.input(1), c.input(2))
}

func addBasicRules(table ruleTable) {
	table.define("where _npi_where", withWideNumbers(exportWhere))
	table.define("Cast", func(c *call) string { return c.castInput(0, c.out.DType) })
	table.define(ops.CopyName+" "+ops.HeadGradientName+
		" BlockGrad make_loss MakeLoss cast_storage LinearRegressionOutput MAERegressionOutput",
		func(c *call) string { return c.input(0) })
	table.define("amp_multicast", func(c *call) string {
		for i, input := range c.inputs() {
			c.setOutput(i, input)
		}
		return ""
	})
	table.define("Dropout", func(c *call) string {
		if c.stringAttr("mode") == "always" && c.floatAttr("p") > 0 {
			return c.reject("mode=always")
		}
		return c.input(0)
	})
	for name, value := range map[string]float64{"zeros_like": 0, "ones_like": 1} {
		table.define(name, func(c *call) string { return c.emit("Expand", c.addFloat(value), c.emit("Shape", c.input(0))) })
	}
	table.define("_zeros _ones _full _arange _eye _npi_zeros _npi_ones _contrib_arange_like _contrib_MultiBoxPrior", exportAsConstant)
	table.define("shape_array", func(c *call) string { return c.emit("Shape", c.input(0)) })
}
