// Package ml holds the lowering rules of the ai.onnx.ml domain: the classical machine learning operators of skl2onnx.
package ml

import "github.com/glassnet/glassnet/core/formats/onnx/internal/lower"

// mlDomain is the prefix of the operators' names.
const mlDomain = "ai.onnx.ml."

// AddTo adds the rules of the ai.onnx.ml domain to table.
func AddTo(table lower.RuleTable) {
	addLinearModelRules(table)
	addPreprocessingRules(table)
	addSVMRules(table)
	table.AllowAttributes(supportedAttributes)
}

// supportedAttributes lists the attributes that each rule implements. multi_class cannot change a result.
const supportedAttributes = `
ai.onnx.ml.Binarizer: threshold;
ai.onnx.ml.FeatureVectorizer: inputdimensions;
ai.onnx.ml.Imputer: imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64;
ai.onnx.ml.LabelEncoder: default_float default_int64 default_string default_tensor keys_floats keys_int64s keys_tensor
	values_floats values_int64s values_tensor;
ai.onnx.ml.LinearClassifier: classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform;
ai.onnx.ml.LinearRegressor: coefficients intercepts post_transform targets;
ai.onnx.ml.Normalizer: norm;
ai.onnx.ml.OneHotEncoder: cats_int64s cats_strings zeros;
ai.onnx.ml.SVMClassifier: classlabels_ints classlabels_strings coefficients kernel_params kernel_type post_transform
	prob_a prob_b rho support_vectors vectors_per_class;
ai.onnx.ml.SVMRegressor: coefficients kernel_params kernel_type n_supports one_class post_transform rho support_vectors;
ai.onnx.ml.Scaler: offset scale;
ai.onnx.ml.ZipMap: classlabels_int64s classlabels_strings;
`
