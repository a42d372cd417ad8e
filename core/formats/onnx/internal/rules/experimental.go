package rules

import (
	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

// addExperimentalRules defines the operators that ONNX removed in opset 10. Older models have them, and ONNX Runtime
// runs them.
func addExperimentalRules(table lower.RuleTable) {
	table.DefineUnary("Affine", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Scale(c.FloatAttr("alpha", 1)).Add(c.FloatAttr("beta", 0))
	})
	table.DefineUnary("Scale", func(c *lower.Call, x *lower.Expr) *lower.Expr { return x.Scale(c.FloatAttr("scale", 1)) })
	table.DefineUnary("ScaledTanh", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Scale(c.FloatAttr("beta", 1)).Unary("tanh").Scale(c.FloatAttr("alpha", 1))
	})
	table.DefineUnary("ParametricSoftplus", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return applySoftplus(x.Scale(c.FloatAttr("beta", 1))).Scale(c.FloatAttr("alpha", 1))
	})
	table.DefineUnary("ImageScaler", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		y := x.RequireMinRank(2).Scale(c.FloatAttr("scale", 1))
		if !c.HasAttr("bias") {
			return y
		}
		return y.Add(c.FeatureVectorAttr("bias", x.DType, x.Shape[1]).AlignToAxis(1, x.Rank()))
	})
	table.DefineUnary("Crop", lowerCrop)
	table.Define("DynamicSlice", "data starts ends axes", lowerSlice)
	table.Define("ConstantFill", "input", func(c *lower.Call) *lower.Expr {
		return c.NewScalar(c.DTypeAttr("dtype", ndarray.Float32), c.FloatAttr("value", 0)).Broadcast(getFillShape(c))
	})
	table.Define("GivenTensorFill", "shape", func(c *lower.Call) *lower.Expr {
		return c.FloatVectorAttr("values", ndarray.Float32).Reshape(getFillShape(c)...)
	})
}

// lowerCrop removes border, which is (left, top, right, bottom). If scale is given, it is the output's height and width.
func lowerCrop(c *lower.Call, x *lower.Expr) *lower.Expr {
	border := c.SizesAttr("border", 4, 0, 0)
	starts := []int{border[1], border[0]}
	ends := []int{x.RequireRank(4, 4).Shape[2] - border[3], x.Shape[3] - border[2]}
	for i, start := range starts {
		if c.HasAttr("scale") {
			ends[i] = start + c.SizesAttr("scale", 2, 0, 0)[i]
		}
		c.Require(start <= ends[i] && ends[i] <= x.Shape[2+i], "the range [%d, %d) is outside axis %d of shape %v", start,
			ends[i], 2+i, x.Shape)
		x = x.Slice(2+i, start, ends[i])
	}
	return x
}

// getFillShape returns the output shape of ConstantFill and GivenTensorFill.
func getFillShape(c *lower.Call) ndarray.Shape {
	shape := c.IntsAttr("shape")
	if input := c.OptionalInput(0); input != nil && c.BoolAttr("input_as_shape") {
		shape = input.Ints()
	} else if input != nil {
		shape = input.Shape
	}
	return c.BroadcastShapes(append(shape[:len(shape):len(shape)], c.IntsAttr("extra_shape")...))
}
