package ml

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
)

func addLinearModelRules(table lower.RuleTable) {
	table.DefineUnary(mlDomain+"LinearRegressor", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		scores := computeLinearScores(c, x)
		c.Require(scores.Shape[1] == c.IntAttr("targets", 1), "coefficients has %d rows, but targets is %d", scores.Shape[1],
			c.IntAttr("targets", 1))
		return applyPostTransform(c, scores)
	})
	table.DefineMulti(mlDomain+"LinearClassifier", "X", func(c *lower.Call) []*lower.Expr {
		scores, labels := computeLinearScores(c, c.Input(0)), getClassLabels(c, "classlabels_ints")
		if scores.Shape[1] == 1 && labels.Size() == 2 {
			scores = addNegativeClass(scores)
		}
		return []*lower.Expr{selectBestLabel(labels, scores), applyPostTransform(c, scores)}
	})
	// glassnet has no maps, so the result is the matrix of scores, with a column for each label.
	table.DefineUnary(mlDomain+"ZipMap", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		labelCount := len(c.IntsAttr("classlabels_int64s"))
		if c.HasAttr("classlabels_strings") {
			labelCount += len(c.Attr("classlabels_strings").Strings)
		}
		x = x.RequireRank(1, 2).ExpandRank(2)
		c.Require(x.Shape[1] == labelCount, "the input has %d columns, but the node has %d class labels", x.Shape[1], labelCount)
		return x
	})
}

// toSampleMatrix returns t as a float32 matrix with a row for each sample.
func toSampleMatrix(t *lower.Expr) *lower.Expr {
	return t.RequireRank(1, 2).ExpandRank(2).Cast(ndarray.Float32)
}

// getFloatMatrix returns a list attribute as a float32 matrix of columnCount columns.
func getFloatMatrix(c *lower.Call, name string, columnCount int) *lower.Expr {
	values := c.FloatVectorAttr(name, ndarray.Float32)
	c.Require(columnCount > 0 && values.Size() > 0 && values.Size()%columnCount == 0,
		"%s has %d values, which is not a positive multiple of the %d input features", name, values.Size(), columnCount)
	return values.Reshape(-1, columnCount)
}

func computeLinearScores(c *lower.Call, x *lower.Expr) *lower.Expr {
	x = toSampleMatrix(x)
	coefficients := getFloatMatrix(c, "coefficients", x.Shape[1])
	if !c.HasAttr("intercepts") {
		return x.Linear(coefficients, nil)
	}
	return x.Linear(coefficients, c.FeatureVectorAttr("intercepts", x.DType, coefficients.Shape[0]).Broadcast(coefficients.Shape[:1]))
}

func getClassLabels(c *lower.Call, name string) *lower.Expr {
	if c.HasAttr("classlabels_strings") {
		c.Check(proto.NewUnsupportedError("classlabels_strings is not supported: glassnet has no string tensors").
			WithHint("fit the model on integer class labels"))
	}
	return c.NewIntVector(c.Attr(name).Ints...)
}

// addNegativeClass turns one column of scores s into the columns -s and s.
func addNegativeClass(t *lower.Expr) *lower.Expr { return t.Call.Concat(1, t.Unary("negative"), t) }

// selectBestLabel returns, for each row of scores, the label in t of the first maximum.
func selectBestLabel(t *lower.Expr, scores *lower.Expr) *lower.Expr {
	t.Call.Require(scores.Shape[1] == t.Size(), "the node has %d class labels, but %d scores for each sample", t.Size(), scores.Shape[1])
	return t.Take(0, scores.TopK(1, 1, true)[1].Squeeze(1))
}

func applyPostTransform(c *lower.Call, scores *lower.Expr) *lower.Expr {
	switch c.EnumAttr("post_transform", "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT") {
	case "SOFTMAX":
		return scores.Softmax()
	case "LOGISTIC":
		return scores.Unary("sigmoid")
	case "SOFTMAX_ZERO":
		const zeroTolerance = 1e-7
		isZero := scores.Unary("abs").Binary(lower.OpLessEqual, zeroTolerance)
		isExcluded := isZero.Sub(isZero.Reduce("min", 1)) // a row of zeros gets equal probabilities
		return isExcluded.Select(scores.Coerce(math.Inf(-1)), scores).Softmax()
	case "PROBIT":
		return applyProbit(scores.Cast(ndarray.Float64)).Cast(scores.DType)
	}
	return scores
}

// applyProbit uses Winitzki's approximation of erfinv, as ONNX Runtime and ONNX's reference evaluator do.
func applyProbit(t *lower.Expr) *lower.Expr {
	const a = 0.147
	x := t.Mul(2).Sub(1)
	logarithm := x.Unary("square").Unary("negative").Unary("log1p")
	v := logarithm.Mul(0.5).Add(2 / (math.Pi * a))
	return v.Unary("square").Sub(logarithm.Div(a)).Unary("sqrt").Sub(v).Unary("abs").Mul(2).Unary("sqrt").Mul(x.Unary("sign"))
}
