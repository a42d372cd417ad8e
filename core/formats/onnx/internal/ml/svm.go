package ml

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addSVMRules(table lower.RuleTable) {
	table.DefineMulti(mlDomain+"SVMClassifier", "X", lowerSVMClassifier)
	table.DefineUnary(mlDomain+"SVMRegressor", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		features, supportCount := toSampleMatrix(x), c.IntAttr("n_supports", 0)
		if supportCount > 0 {
			features = computeSVMKernel(c, features, supportCount)
		}
		coefficients := c.FloatVectorAttr("coefficients", ndarray.Float32)
		scores := features.MatMul(coefficients.AlignToAxis(0, 2)).Add(c.FeatureVectorAttr("rho", ndarray.Float32, 1))
		if c.BoolAttr("one_class") {
			scores = scores.Binary(lower.OpGreater, 0).Mul(2).Sub(1)
		}
		return applyPostTransform(c, scores)
	})
}

// computeSVMKernel returns the kernel function of each sample and each support vector.
func computeSVMKernel(c *lower.Call, x *lower.Expr, supportCount int) *lower.Expr {
	vectors := getFloatMatrix(c, "support_vectors", x.Shape[1])
	c.Require(vectors.Shape[0] == supportCount, "support_vectors has %d rows, expected %d", vectors.Shape[0], supportCount)
	kernel := c.EnumAttr("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID")
	if kernel == "LINEAR" {
		return x.Linear(vectors, nil)
	}
	parameters := c.Attr("kernel_params").Floats
	c.Require(len(parameters) == 3, "kernel_params has %d values, expected gamma, coef0 and degree", len(parameters))
	gamma, coef0, degree := parameters[0], parameters[1], parameters[2]
	switch kernel {
	case "POLY":
		return x.Linear(vectors, nil).Mul(gamma).Add(coef0).Binary(lower.OpPow, degree)
	case "SIGMOID":
		return x.Linear(vectors, nil).Mul(gamma).Add(coef0).Unary("tanh")
	}
	// Expanding the squared distance into a matrix product causes cancellation, so it is computed in float64.
	x, vectors = x.Cast(ndarray.Float64), vectors.Cast(ndarray.Float64)
	computeSquaredNorms := func(t *lower.Expr) *lower.Expr { return t.Unary("square").Reduce("sum", 1) }
	distances := x.Linear(vectors, nil).Mul(-2).Add(computeSquaredNorms(x)).Add(computeSquaredNorms(vectors).AlignToAxis(1, 2))
	return distances.Mul(-gamma).Unary("exp").Cast(ndarray.Float32)
}

func lowerSVMClassifier(c *lower.Call) []*lower.Expr {
	x, labels := toSampleMatrix(c.Input(0)), getClassLabels(c, "classlabels_ints")
	// a linear model, as from liblinear
	if !slices.ContainsFunc(c.IntsAttr("vectors_per_class"), func(count int) bool { return count != 0 }) {
		scores := x.Linear(getFloatMatrix(c, "coefficients", x.Shape[1]), nil).Add(c.FeatureVectorAttr("rho", x.DType, 1))
		return []*lower.Expr{selectBestLabel(labels, scores), applyPostTransform(c, scores)}
	}
	classCount, rho := labels.Size(), c.FloatVectorAttr("rho", x.DType)
	c.Require(classCount > 1 && rho.Size() == classCount*(classCount-1)/2,
		"rho has %d values, expected one for each pair of the %d classes",
		rho.Size(), classCount)
	pairs := listClassPairs(classCount)
	scores := computePairwiseScores(c, x, classCount, pairs).Add(rho)
	winners := scores.Binary(lower.OpGreater, 0).Select(
		c.NewIntVector(sliceutil.Map(pairs, func(pair [2]int) int { return pair[0] })...),
		c.NewIntVector(sliceutil.Map(pairs, func(pair [2]int) int { return pair[1] })...))
	votes := winners.ReshapeAxes(2, 2, 1).Binary(lower.OpEqual, c.Arange(classCount, 2, 3)).Reduce("sum", 1).Squeeze(1)
	switch {
	case c.HasAttr("prob_a") && len(c.Attr("prob_a").Floats) > 0: // Platt scaling
		logits := scores.Mul(c.FeatureVectorAttr("prob_a", x.DType, len(pairs))).Add(c.FeatureVectorAttr("prob_b", x.DType, len(pairs)))
		scores = logits.Unary("negative").Unary("sigmoid").Clip(1e-7, 1-1e-7).Unary("_pairwise_coupling")
	case classCount == 2:
		scores = addNegativeClass(scores)
	}
	return []*lower.Expr{selectBestLabel(labels, votes), applyPostTransform(c, scores)}
}

// computePairwiseScores returns the decision value of each one-versus-one classifier, without its intercept.
func computePairwiseScores(c *lower.Call, x *lower.Expr, classCount int, pairs [][2]int) *lower.Expr {
	starts := []int{0}
	for class, count := range c.SizesAttr("vectors_per_class", classCount, 0, 0) {
		starts = append(starts, starts[class]+count)
	}
	supportCount, coefficients := starts[classCount], c.Attr("coefficients").Floats
	c.Require(len(coefficients) == (classCount-1)*supportCount, "coefficients has %d values, expected %d",
		len(coefficients), (classCount-1)*supportCount)
	// A support vector has one row of coefficients for each class other than its own.
	weights := c.NewTable(x.DType, ndarray.Shape{len(pairs), supportCount}, func(index int) float64 {
		i, j, vector := pairs[index/supportCount][0], pairs[index/supportCount][1], index%supportCount
		switch {
		case vector >= starts[i] && vector < starts[i+1]:
			return coefficients[(j-1)*supportCount+vector]
		case vector >= starts[j] && vector < starts[j+1]:
			return coefficients[i*supportCount+vector]
		}
		return 0
	})
	return computeSVMKernel(c, x, supportCount).Linear(weights, nil)
}

// listClassPairs lists the pairs (i, j) with i < j in the order of libsvm's one-versus-one classifiers.
func listClassPairs(classCount int) [][2]int {
	var pairs [][2]int
	for i := range classCount {
		for j := i + 1; j < classCount; j++ {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	return pairs
}
