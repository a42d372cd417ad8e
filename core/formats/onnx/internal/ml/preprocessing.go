package ml

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

func addPreprocessingRules(table lower.RuleTable) {
	table.DefineUnary(mlDomain+"Scaler", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		y := x.RequireMinRank(1).ToFloat()
		if c.HasAttr("offset") {
			y = y.Sub(c.FeatureVectorAttr("offset", y.DType, y.Shape[y.Rank()-1]))
		}
		if c.HasAttr("scale") {
			y = y.Mul(c.FeatureVectorAttr("scale", y.DType, y.Shape[y.Rank()-1]))
		}
		return y.Cast(ndarray.Float32)
	})
	table.DefineUnary(mlDomain+"Normalizer", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		x = x.RequireRank(1, 2).Cast(ndarray.Float32)
		var norm *lower.Expr
		switch c.EnumAttr("norm", "MAX", "L1", "L2") {
		case "MAX":
			norm = x.Reduce("max", -1)
		case "L1":
			norm = x.Norm(1, -1)
		default:
			norm = x.Norm(2, -1)
		}
		return x.DivUnlessZero(norm)
	})
	table.DefineUnary(mlDomain+"Binarizer", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.ToFloat().Binary(lower.OpGreater, c.FloatAttr("threshold", 0)).Cast(x.DType)
	})
	table.DefineUnary(mlDomain+"Imputer", lowerImputer)
	table.DefineUnary(mlDomain+"OneHotEncoder", lowerOneHotEncoder)
	table.DefineUnary(mlDomain+"LabelEncoder", lowerLabelEncoder)
	table.Define(mlDomain+"ArrayFeatureExtractor", "X Y", func(c *lower.Call) *lower.Expr {
		x := c.Input(0).ExpandRank(2)
		return x.Take(x.Rank()-1, c.Input(1).Reshape(c.Input(1).Size()))
	})
	table.Define(mlDomain+"FeatureVectorizer", "", func(c *lower.Call) *lower.Expr {
		inputs := c.Inputs()
		for i, width := range c.SizesAttr("inputdimensions", len(inputs), 1, 0) {
			rows := inputs[i].ExpandRank(2).ToMatrix(1).Cast(ndarray.Float32)
			inputs[i] = rows.PadOrCrop("constant", 0, []int{0, 0, 0, width - rows.Shape[1]})
		}
		return c.Concat(1, inputs...)
	})
}

func lowerImputer(c *lower.Call, x *lower.Expr) *lower.Expr {
	featureCount := x.RequireMinRank(1).Shape[x.Rank()-1]
	if !x.DType.IsFloat() {
		values := c.NewIntVector(c.Attr("imputed_value_int64s").Ints...).RequireFeatureCount("imputed_value_int64s", featureCount)
		return x.Cast(ndarray.Int64).Binary(lower.OpEqual, c.ExactIntAttr("replaced_value_int64", 0)).Select(values.Cast(x.DType), x)
	}
	isMissing := x.IsNaN()
	if replaced := c.FloatAttr("replaced_value_float", 0); !math.IsNaN(replaced) {
		isMissing = x.Binary(lower.OpEqual, replaced)
	}
	return isMissing.Select(c.FeatureVectorAttr("imputed_value_floats", x.DType, featureCount), x)
}

func lowerOneHotEncoder(c *lower.Call, x *lower.Expr) *lower.Expr {
	if c.HasAttr("cats_strings") {
		c.Reject("cats_strings is not supported: glassnet has no string tensors")
	}
	categories := c.NewIntVector(c.Attr("cats_int64s").Ints...)
	matches := x.Cast(ndarray.Int64).ReshapeAxes(x.Rank(), x.Rank(), 1).Binary(lower.OpEqual, categories)
	if c.IntAttr("zeros", 1) == 0 { // an unknown category becomes index 1 of a vector of length 1, which fails at run time
		matches = matches.Add(matches.Reduce("max", -1).Binary(lower.OpEqual, 0).NormalizeIndices(1))
	}
	return matches.Cast(ndarray.Float32)
}

// lowerLabelEncoder maps each element to the value of the last key that equals it, or else to the default.
func lowerLabelEncoder(c *lower.Call, x *lower.Expr) *lower.Expr {
	keys, values := getNumericList(c, "keys"), getNumericList(c, "values")
	c.Require(keys.Size() == values.Size(), "the node has %d keys, but %d values", keys.Size(), values.Size())
	fallback := values.Coerce(c.ExactIntAttr("default_int64", -1))
	if c.HasAttr("default_tensor") {
		fallback = c.TensorAttr("default_tensor").RequireSingle()
	} else if values.DType.IsFloat() {
		fallback = values.Coerce(c.FloatAttr("default_float", math.Copysign(0, -1)))
	}
	column := x.ReshapeAxes(x.Rank(), x.Rank(), 1)
	matches := column.Binary(lower.OpEqual, keys).Add(column.IsNaN().Mul(keys.IsNaN()))
	indices := matches.Select(c.Arange(keys.Size(), 0, 1), -1).Reduce("max", -1).Squeeze(x.Rank())
	return c.Concat(0, values, fallback.Reshape(1)).Take(0, indices) // index -1 is the default
}

// getNumericList returns whichever of the attributes PREFIX_int64s, PREFIX_floats and PREFIX_tensor the node has.
func getNumericList(c *lower.Call, prefix string) *lower.Expr {
	switch {
	case c.HasAttr(prefix + "_int64s"):
		return c.NewIntVector(c.Attr(prefix + "_int64s").Ints...)
	case c.HasAttr(prefix + "_floats"):
		return c.FloatVectorAttr(prefix+"_floats", ndarray.Float32)
	}
	return c.TensorAttr(prefix+"_tensor").RequireRank(1, 1)
}
