package netbuild

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// A branch is the f of x + f(x): lines of Builder.Op, separated by semicolons, whose result has x's shape.
// A line reads the previous line's result, or the operands after a colon:
//
//	_          the previous line's result
//	x, y       the branch's input, and another value of its shape
//	name@2,3   a new variable of that shape
//	name       the result of the line that has name=name
//
// $N, $C, $H and $W are x's dimensions, $L is its last one, $F is a sample's size, and $T is its dtype. A leading ~
// marks a branch that Features.Smooth excludes.

// bounded maps any value into (0, 1), which is within the domain of every elementwise function.
const bounded = "sigmoid; _mul_scalar scalar=0.8; _plus_scalar scalar=0.1; "

// broadcast ends a branch that reduces an axis.
const broadcast = "; broadcast_like : _ x"

var commonBranches = slices.Concat(
	prefixEach("", "sigmoid", "tanh", "softsign", "sin", "cos", "erf", "arctan", "arcsinh", "negative", "_copy", "mish", "log_sigmoid",
		"_mul_scalar scalar=0.5", "_rminus_scalar scalar=1", "_hypot_scalar scalar=1", "Dropout p=0.3", "Cast dtype=float64; Cast dtype=$T",
		"Activation act_type=softrelu", "LeakyReLU act_type=gelu", "softmax axis=1", "log_softmax", "softmin axis=0",
		"SoftmaxActivation", "BatchNorm fix_gamma=False eps=0.1", "BatchNorm use_global_stats=True", "LayerNorm eps=0.1",
		"LayerNorm axis=1 eps=0.1", "L2Normalization eps=0.1", "reverse axis=1", "_cumulate axis=1; _div_scalar scalar=$C",
		"SequenceReverse", "SequenceMask", "SequenceLast; expand_dims axis=0"+broadcast,
		"mean axis=0 keepdims=True"+broadcast, "mean axis=1 keepdims=True"+broadcast,
		"SwapAxis dim2=1; SwapAxis dim2=1", "expand_dims axis=1; squeeze axis=1", "Flatten; reshape_like : _ x",
		"tile reps=(2,); slice_like : _ x", "repeat repeats=2 axis=1; slice begin=(None,None) end=(None,None) step=(1,2)",
		"slice_axis axis=1 begin=1 end=2"+broadcast, "Concat : x y; slice_axis axis=1 begin=1 end=None; slice_like : _ x",
		"stack : x y; sum axis=0", "add_n : x y x", "elemwise_sub : y x", "broadcast_mul : x scale@$L", "broadcast_hypot : x gamma@$L",
		"tanh : y; elemwise_mul : x _", "where : label@$N x y", "take axis=1 : x label@$C",
		"gather_nd : x label@1,$N", "Flatten; Embedding input_dim=$N output_dim=$F : label@$N _; reshape_like : _ x",
		"FullyConnected num_hidden=$L flatten=False", "dot : x weight@$L,$L", "dot transpose_b=True : x weight@$L,$L",
		"mean name=mean axis=-1 keepdims=True; broadcast_sub name=centered : x mean; square; mean axis=-1 keepdims=True;"+
			"_plus_scalar scalar=0.1; sqrt; broadcast_div : centered _; broadcast_mul : _ gamma@$L; broadcast_add : _ beta@$L"),
	prefixEach(bounded, "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "cbrt", "square", "reciprocal", "tan", "sinh", "arcsin", "arctanh",
		"erfinv", "gammaln", "_power_scalar scalar=1.5", "_rpower_scalar scalar=2", "_rdiv_scalar scalar=0.5", "broadcast_div : x _",
		"broadcast_power : _ gamma@$L", "prod axis=1 keepdims=True"+broadcast, "norm axis=0 keepdims=True"+broadcast,
		"nansum axis=0 keepdims=True"+broadcast),
	prefixEach("~", "relu", "abs", "clip a_min=-0.47 a_max=0.61", "hard_sigmoid", "smooth_l1", "LeakyReLU", "LeakyReLU act_type=elu",
		"LeakyReLU act_type=selu", "LeakyReLU act_type=prelu", "LeakyReLU act_type=rrelu", "_maximum_scalar scalar=0.123",
		"broadcast_minimum : x limit@$L", "max axis=1 keepdims=True"+broadcast, "sort", "topk ret_typ=value"+broadcast,
		"BlockGrad", "make_loss", "MakeLoss",
		"LinearRegressionOutput", "LogisticRegressionOutput"),
)

var imageBranches = slices.Concat(winogradBranches, []string{
	"Convolution kernel=(1,1) num_filter=$C",
	"Convolution kernel=(3,3) pad=(2,2) dilate=(2,2) num_filter=$C",
	"Convolution kernel=(3,3) pad=(1,1) num_group=$C num_filter=$C",
	"Convolution kernel=(3,3) pad=(1,1) num_filter=$C; BatchNorm eps=0.1; tanh",
	"Convolution kernel=(1,1) num_filter=4; Convolution kernel=(3,3) pad=(1,1) num_group=2 num_filter=4; Convolution kernel=(1,1) num_filter=$C",
	"Convolution kernel=(3,3) pad=(1,1) stride=(2,2) num_filter=$C; Deconvolution kernel=(2,2) stride=(2,2) num_filter=$C; Crop : _ x",
	"Convolution name=left kernel=(1,1) num_filter=$C; Convolution kernel=(1,1) num_filter=$C : x; Concat : left _; slice_like : _ x",
	"Pooling kernel=(3,3) pad=(1,1) pool_type=avg", "Pooling kernel=(1,1) global_pool=True pool_type=avg" + broadcast,
	"UpSampling scale=2 sample_type=nearest; Pooling kernel=(2,2) stride=(2,2) pool_type=avg",
	"_contrib_BilinearResize2D height=5 width=3; _contrib_AdaptiveAvgPooling2D output_size=($H,$W)",
	"_contrib_ROIAlign pooled_size=($H,$W) spatial_scale=1 : x label@$N,5",
	"Pad mode=edge pad_width=(0,0,0,0,1,0,0,1); Crop : _ x", "tile reps=(1,4,1,1); depth_to_space block_size=2; Crop : _ x",
	"LRN nsize=3", "InstanceNorm eps=0.1", "GroupNorm eps=0.1", "L2Normalization mode=channel eps=0.1",
	"batch_dot : x weight@$N,$C,$W,$W", "_linalg_gemm2 : weight@$N,$C,$H,$H x",
	"tanh; transpose name=query axes=(0,2,1,3); transpose axes=(0,2,3,1) : key@$N,$C,$H,$W; batch_dot : query _; softmax name=scores;" +
		"transpose axes=(0,2,1,3) : x; batch_dot : scores _; transpose axes=(0,2,1,3)",
	"~Pooling kernel=(3,3) pad=(1,1)", "~BatchNorm eps=0.1; relu; Pooling kernel=(3,3) pad=(1,1)",
	"~Convolution kernel=(3,3) pad=(1,1) num_filter=$C; BatchNorm eps=0.1; relu",
	"~ROIPooling pooled_size=($H,$W) spatial_scale=1 : x label@$N,5",
})

var rowBranches = []string{
	"FullyConnected num_hidden=$L", "FullyConnected num_hidden=$L no_bias=True; tanh; FullyConnected num_hidden=$L",
	"dot : weight@$N,$N x", "tanh name=values; dot transpose_b=True : _ _; softmax; dot : _ values",
	"expand_dims axis=1; RNN mode=lstm state_size=$L num_layers=1; Flatten",
	"expand_dims axis=1; RNN mode=gru state_size=$L num_layers=1; Flatten",
	"pick axis=1 keepdims=True : x label@$N" + broadcast,
	"~SoftmaxOutput", "~softmax_cross_entropy : x label@$N; expand_dims axis=0" + broadcast,
	"~expand_dims axis=1; CTCLoss : _ label@1,1; expand_dims axis=0" + broadcast,
}

var winogradBranches = []string{
	"Convolution kernel=(3,3) pad=(1,1) num_filter=$C", "Convolution kernel=(3,3) pad=(1,1) no_bias=True num_filter=$C",
	"Convolution kernel=(5,5) pad=(2,2) num_filter=$C", "Convolution kernel=(1,3) pad=(0,1) num_filter=$C",
	"Deconvolution kernel=(3,3) pad=(1,1) num_filter=$C",
}

var stackBranches = []string{
	"Convolution kernel=(1,1) num_filter=32; Convolution kernel=(3,3) pad=(1,1) num_group=32 num_filter=32; Convolution kernel=(1,1) num_filter=$C",
	"Convolution kernel=(1,1) num_filter=32; tanh; Pooling kernel=(3,3) pad=(1,1) pool_type=avg; Convolution kernel=(1,1) num_filter=$C",
}

// branchesBySize holds the branches that reach the kernels for which a size exists.
var branchesBySize = map[Size][]string{Wide: winogradBranches, Tall: stackBranches}

func prefixEach(prefix string, branches ...string) []string {
	for i := range branches {
		branches[i] = prefix + branches[i]
	}
	return branches
}

// EachResidual returns one small network for each branch: x + f(x), where x is computed from "data".
func EachResidual(t testing.TB, dtype ndarray.DType) map[string]Net {
	nets := map[string]Net{}
	add := func(shape ndarray.Shape, stem string, branches []string) {
		for _, branch := range slices.Concat(commonBranches, branches) {
			r := &generator{Builder: New(t), Features: Features{DType: dtype}}
			data := Var("data")
			x := r.Op(stem, data)
			sum := r.Op("elemwise_add", x, r.buildBranch(branch, x, r.Op("cos", data), shape))
			nets[fmt.Sprint(shape, " ", branch)] = Net{Graph: graph.New(sum), Shapes: map[string]ndarray.Shape{"data": shape}}
		}
	}
	add(ndarray.Shape{2, 3, 4, 5}, "Convolution kernel=(1,1) num_filter=3", imageBranches)
	add(ndarray.Shape{4, 5}, "FullyConnected num_hidden=5", rowBranches)
	return nets
}

// withResiduals makes half of the rules residuals, if Features.Residuals is set. Half of those are from branches.
func (r *generator) withResiduals(rules []growthRule, shape ndarray.Shape, branches []string) []growthRule {
	if !r.Residuals {
		return rules
	}
	return append(rules, slices.Repeat([]growthRule{func(x, y graph.Value) graph.Value {
		return r.addResidual(x, y, shape, [][]string{commonBranches, branches}[r.IntN(2)])
	}}, len(rules))...)
}

// addResidual returns x plus one or two branches of x. The operands' order varies, since the gradients are summed in it.
func (r *generator) addResidual(x, y graph.Value, shape ndarray.Shape, branches []string) graph.Value {
	branches = slices.DeleteFunc(slices.Clone(branches), func(branch string) bool {
		return r.Smooth && strings.HasPrefix(branch, "~") || r.DType == ndarray.UnknownDType && strings.Contains(branch, "$T")
	})
	sum := x
	for range 1 + r.IntN(4)/3 {
		operands := []graph.Value{sum, r.buildBranch(branches[r.IntN(len(branches))], x, y, shape)}
		if r.IntN(2) == 0 {
			slices.Reverse(operands)
		}
		// Only elemwise_add passes its output gradient to both operands without a copy.
		sum = r.Op([]string{"elemwise_add", "elemwise_add", "elemwise_add", "broadcast_add"}[r.IntN(4)], operands...)
	}
	return sum
}

func (r *generator) buildBranch(branch string, x, y graph.Value, shape ndarray.Shape) graph.Value {
	last := shape[len(shape)-1]
	replacements := []string{
		"~", "", "$T", r.DType.String(), "$L", fmt.Sprint(last), "$F", fmt.Sprint(shape[1:].Size()),
	}
	for axis, size := range shape {
		replacements = append(replacements, "$"+"NCHW"[axis:axis+1], fmt.Sprint(size))
	}
	values := map[string]graph.Value{"_": x, "x": x, "y": y}
	for line := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(branch), ";") {
		line, operands, _ := strings.Cut(line, ":")
		inputs := []graph.Value{values["_"]}
		if operands != "" {
			inputs = r.resolveOperands(strings.Fields(operands), values)
		}
		words, name := strings.Fields(line), "_"
		if len(words) > 1 && strings.HasPrefix(words[1], "name=") {
			name, words = strings.TrimPrefix(words[1], "name="), slices.Delete(words, 1, 2)
		}
		result := r.Op(strings.Join(words, " "), inputs...)
		values["_"], values[name] = result, result
	}
	return values["_"]
}

func (r *generator) resolveOperands(operands []string, values map[string]graph.Value) []graph.Value {
	inputs := make([]graph.Value, len(operands))
	for i, operand := range operands {
		name, shape, isVariable := strings.Cut(operand, "@")
		if !isVariable {
			require.Contains(r.t, values, name)
			inputs[i] = values[name]
			continue
		}
		r.variableCount++
		inputs[i] = graph.NewVariable(graph.Draft{
			Name: fmt.Sprint("branch", r.variableCount, "_", name), Attrs: graph.Attrs{graph.ShapeKey: "(" + shape + ")"},
		}).Out(0)
	}
	return inputs
}
