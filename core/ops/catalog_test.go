package ops_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// catalogCalls holds calls that the recorded cases do not cover, each followed by a colon and the shapes of its leading
// inputs. Some are large enough to be chunked and divided among threads.
const catalogCalls = `
Convolution kernel=(3,2) num_filter=6 num_group=2 stride=(2,1) dilate=(1,2) pad=(1,0) : 2x4x7x6
Deconvolution kernel=(3,2) num_filter=3 stride=(2,3) dilate=(2,2) pad=(1,0) no_bias=False : 2x4x3x4
Convolution kernel=(3,3) num_filter=5 pad=(0,2) pad_end=(2,1) stride=(1,2) : 2x4x7x6
_reshape_to shape=(4,1,3) : 2x6
_cumulate axis=1 exclusive=True : 3x5x4
_scatter_rows reduction=add : 5x3 4
_resample axis=2 : 2x40x5x3 7x2
_resample axis=-1 : 2x3x5 4x3
FullyConnected num_hidden=5 flatten=False : 3x2x19
Pooling kernel=(3,2) stride=(2,3) pad=(1,1) pooling_convention=full pool_type=avg : 2x5x8x9
Pooling kernel=(3,) stride=(2,) pooling_convention=same : 2x3x10
Pooling kernel=(2,2,2) pool_type=lp p_value=2 : 1x3x3x4x3
Pooling kernel=(2,3) pool_type=lp p_value=3 : 2x3x4x5
Pooling global_pool=True pool_type=sum : 2x17x3x3
BatchNorm fix_gamma=False : 4x19x23x21
BatchNorm fix_gamma=False axis=-2 : 3x2x4x5
BatchNorm use_global_stats=True fix_gamma=False : 3x4x5
BatchNorm : 6x3
LayerNorm : 3x130x97
LayerNorm axis=1 : 3x4x5x2
LayerNorm axis=2 : 3x4x5x2
InstanceNorm : 3x4x5x2
InstanceNorm : 1x5x2x2x3
L2Normalization : 3x4x5
L2Normalization mode=channel : 3x4x2x3
L2Normalization mode=spatial : 3x4x5
LRN nsize=5 alpha=0.7 : 2x9x4x3
LRN nsize=7 alpha=2 beta=0.4 : 2x2x3x3
Activation act_type=relu : 3x5x41x67
Activation act_type=sigmoid : 2x3x4x5
Activation act_type=tanh : 2x3x4x5
Activation act_type=softrelu : 2x3x4x5
Activation act_type=softsign : 3x5x41x67
LeakyReLU slope=0.3 : 3x5x41x67
LeakyReLU act_type=elu slope=0.7 : 2x3x4x5
LeakyReLU act_type=selu : 2x3x4x5
LeakyReLU act_type=gelu : 2x3x4x50
LeakyReLU act_type=rrelu : 2x3x4x5
LeakyReLU act_type=prelu : 3x5x41x67
LeakyReLU act_type=prelu : 2x3x4 2x1
LeakyReLU act_type=prelu : 6
clip a_min=-0.4 a_max=0.3 : 2x3x4x5
hard_sigmoid alpha=0.9 beta=0.4 : 2x3x4x5
smooth_l1 scalar=1.7 : 2x3x4x5
Dropout p=0.3 : 3x5x21x17
Dropout p=0.4 axes=(0,2) : 2x5x4x3
softmax axis=1 temperature=0.7 : 2x5x4x3
softmax : 300x131
softmin axis=-2 : 2x5x4x3
log_softmax axis=1 temperature=3 : 2x5x4x3
log_softmax : 70x131
SoftmaxActivation : 2x5x4x3
SoftmaxActivation mode=channel : 2x5x4
SoftmaxOutput multi_output=True use_ignore=True ignore_label=1 normalization=valid : 2x5x4x3
SoftmaxOutput smooth_alpha=0.2 : 9x21
LinearRegressionOutput : 4x3
LogisticRegressionOutput : 4x1
MAERegressionOutput : 4x3x2
MakeLoss normalization=valid : 4x3
MakeLoss normalization=batch : 4x3
softmax_cross_entropy : 6x11
Reshape shape=(-3,0,-1) : 2x3x4x5
reshape_like lhs_begin=1 rhs_end=-1 : 2x12 3x4x7
expand_dims axis=-2 : 2x3
squeeze axis=(0,-1) : 1x3x1x1
transpose axes=(0,2,3,1) : 3x37x19x21
transpose axes=(3,-4,2,1) : 2x3x4x5
SwapAxis dim1=-1 dim2=1 : 2x3x4x5
reverse axis=(1,-1) : 2x3x4x5
depth_to_space block_size=3 : 2x18x2x3
space_to_depth block_size=3 : 2x2x6x3
slice begin=(None,4,-1) end=(9,0,-9) step=(1,-2,-3) : 2x6x7x3
slice_axis axis=1 begin=-4 end=-1 : 2x6x3x3
slice_like axes=(1,) : 3x5x2 1x4
_slice_assign begin=(1,None) end=(3,None) step=(1,-2) : 4x5
_slice_assign_scalar scalar=3 begin=(1,) end=(3,) : 4x5
Concat : 2x3x4x5 2x1x4x5 2x9x4x5
Concat dim=-1 : 2x3x4x5 2x3x4x2
stack axis=-2 : 2x3 2x3 2x3
SliceChannel num_outputs=2 : 2x6x3x4
SliceChannel num_outputs=3 axis=-2 squeeze_axis=True : 2x6x3x4
add_n : 2x3x4x5 2x3x4x5 2x3x4x5
Pad mode=reflect pad_width=(0,0,1,0,2,1,0,3) : 2x3x4x5
Pad mode=edge pad_width=(0,0,0,0,5,1,2,6,1,1) : 1x2x3x2x2
Pad mode=constant constant_value=2 pad_width=(1,0,0,0,2,1,0,3) : 2x3x4x5
Crop center_crop=True : 2x3x7x8 1x2x4x3
Crop h_w=(2,3) offset=(1,2) : 2x3x4x5
UpSampling scale=3 sample_type=nearest : 2x3x2x4
UpSampling scale=2 sample_type=nearest : 2x3x2x3 2x2x1x3 2x2x4x6
UpSampling scale=2 sample_type=nearest multi_input_mode=sum : 2x3x2x3 2x3x4x6
UpSampling scale=3 sample_type=bilinear num_filter=2 : 2x2x3x3
tile reps=(2,1,3,2) : 2x3x2
repeat repeats=3 axis=0 : 2x3
repeat repeats=2 : 2x3x2
broadcast_to shape=(2,0,4,3,2) : 1x3x1x3x1
broadcast_axis axis=-1 size=4 : 2x3x1
broadcast_like lhs_axes=(0,) rhs_axes=(-1,) : 1x3 2x2x5
broadcast_add : 3x5x41x67 1x5x1x1
broadcast_sub : 1x3x1x2x1x2 2x3x2x2x2x2
broadcast_sub : 2x3x4x5 2x3x4x5
broadcast_mul : 3x5x41x67 3x5x1x1
broadcast_mul : 2x1x3x1x2x2 2x2x3x2x2x1
broadcast_mul : 5x9000 9000
broadcast_div : 130x97 130x1
_power_scalar scalar=2 : 2x3x4x5
_power_scalar scalar=0.5 : 2x3x4x5
sum axis=(0,2,4) : 2x3x2x3x2x3
sum axis=(2,3) keepdims=True : 3x5x41x67
mean axis=1 exclude=True keepdims=True : 2x3x4x5
max axis=(0,2,-1) : 2x3x2x3x4
max axis=1 keepdims=True : 2x5x3x4
min axis=-1 : 130x97
prod axis=(0,2) : 2x3x2
nansum axis=0 : 3x4
nanprod axis=1 : 3x4
norm axis=(0,2) : 2x3x4
norm ord=1 axis=1 keepdims=True : 2x3x4x5
_square_sum axis=1 : 4x5
topk k=3 axis=1 ret_typ=value is_ascend=True : 2x19x3
topk k=2 axis=None ret_typ=value : 3x4
topk k=2 axis=0 ret_typ=mask : 5x4
topk k=0 : 3x4
sort axis=1 : 2x5x3
argsort axis=0 is_ascend=False : 5x3
argmax axis=1 : 2x5x3
argmin : 2x5
argmax_channel : 4x5
dot transpose_b=True : 2x3x17 4x2x17
dot : 5x19 19
batch_dot transpose_a=True : 2x3x17x4 2x3x17x5
take axis=1 mode=wrap : 3x4x130 2x5
take axis=-1 mode=raise : 3x4 7
pick axis=1 : 2x5x3
pick axis=None : 2x5
batch_take : 4x6
gather_nd : 3x4x2 2x5x2
_sparse_retain : 6x3 4
Embedding input_dim=7 output_dim=9 : 4x5
Embedding input_dim=700 output_dim=19 sparse_grad=True : 40x50
_contrib_SparseEmbedding input_dim=7 output_dim=3 : 5
one_hot depth=5 : 2x3
where : 3x4 3x4
where : 3 3x2x2
SequenceMask use_sequence_length=True axis=1 value=2 : 3x4x2
SequenceLast use_sequence_length=True axis=1 : 6x4x2
SequenceLast : 4x3
SequenceReverse use_sequence_length=True : 5x6x2
RNN mode=lstm state_size=4 num_layers=3 bidirectional=True state_outputs=True p=0.3 : 3x2x5
RNN mode=gru state_size=5 num_layers=2 bidirectional=True state_outputs=True : 4x3x2
RNN mode=lstm state_size=4 projection_size=3 num_layers=2 bidirectional=True state_outputs=True use_sequence_length=True : 3x5x2
RNN mode=lstm state_size=2 projection_size=3 num_layers=1 lstm_state_clip_min=-0.2 lstm_state_clip_max=0.3 : 4x2x3
RNN mode=gru state_size=3 num_layers=1 bidirectional=True state_outputs=True use_sequence_length=True : 4x5x2
RNN mode=rnn_tanh state_size=3 num_layers=2 : 1x2x4
RNN mode=rnn_relu state_size=3 num_layers=1 state_outputs=True : 3x1x2
erfinv : 2x3x4x5
_contrib_div_sqrt_dim : 2x3x4
_contrib_AdaptiveAvgPooling2D output_size=(3,2) : 2x50x4x7
_contrib_BilinearResize2D height=7 width=3 : 2x3x4x8
_contrib_BilinearResize2D mode=like align_corners=False : 2x3x9x2 1x1x2x5
_image_resize size=(5,3) interp=2 : 2x4x7x3
_image_to_tensor : 2x4x5x3
_image_normalize mean=(1,2,3) std=(2,) : 3x4x5
_contrib_ROIAlign pooled_size=(2,3) spatial_scale=6 : 2x50x5x6 9x5
_contrib_ROIAlign pooled_size=(2,3) spatial_scale=6 mode=max aligned=True sample_ratio=2 : 2x3x5x6 9x5
ROIPooling pooled_size=(2,3) spatial_scale=6 : 2x3x5x6 9x5
_contrib_box_nms overlap_thresh=0.1 id_index=0 : 2x30x6
_contrib_MultiBoxPrior sizes=(0.2,0.4) ratios=(1,2) : 1x2x3x4
_contrib_MultiBoxDetection : 2x3x5
_contrib_arange_like axis=1 : 2x3
CTCLoss : 7x3x5 3x3
CTCLoss blank_label=last use_data_lengths=True use_label_lengths=True : 7x3x5 3x4
WarpCTC label_length=2 input_length=4 : 8x5
_npi_matmul : 2x1x3x4 3x4x5
_npi_matmul : 4 3x4x5
_npi_dot : 2x3x4 4
_npi_where : 3x1 2x1x4 4
_npi_add : 2x3x4x5 3x1x1
_npi_rtrue_divide_scalar scalar=2 : 2x3
_npi_exp : 2x3x4x5
_npi_negative : 2x3
_npi_mean : 2x3
_npi_max axis=1 : 2x3x4
_npi_argmax axis=0 : 5
_npx_reshape newshape=(-5,-6,-1,2) : 2x3x4
_npi_squeeze : 1x1
_scatter_plus_scalar scalar=2 : 3x4
_scatter_elemwise_div : 3x4
_grad_add : 2x3x4x5
_shuffle : 9x2
shape_array : 2x3
size_array : 2x3
Cast dtype=float64 : 2x3x4x5
amp_cast dtype=float32 : 2x3x4x5
amp_multicast num_outputs=2 : 2x3 4
cast_storage stype=default : 3x4
_zeros shape=(2,3) :
_ones shape=(2,3) :
_full shape=(2,3) value=4 :
_arange start=1 stop=7 step=2 repeat=2 :
_eye N=3 M=4 k=1 :
_random_uniform shape=(70,90) :
_random_normal shape=(70,90) :
_random_randint low=-3 high=9 shape=(7,9) :
sgd_update lr=0.1 wd=0.1 clip_gradient=0.5 : 300x131
sgd_mom_update lr=0.1 momentum=0.9 rescale_grad=0.5 : 300x131
nag_mom_update lr=0.1 momentum=0.9 : 7x9
adam_update lr=0.1 wd=0.1 : 300x131
ftrl_update lr=0.1 lamda1=0.5 : 7x9
rmsprop_update lr=0.1 clip_weights=0.5 : 7x9
_sparse_adagrad_update lr=0.1 : 7x9
`

// positiveDomainOps lists the operators that are tested on positive inputs. Those of arccosh exceed 1.
var positiveDomainOps = strings.Fields(`sqrt rsqrt cbrt rcbrt log log2 log10 log1p reciprocal gamma gammaln arcsin arccos arctanh
	erfinv arccosh _power broadcast_power _power_scalar elemwise_div broadcast_div _rdiv_scalar _scatter_elemwise_div
	_mod broadcast_mod _rmod_scalar prod nanprod`)

type catalogEntry struct {
	call   string
	shapes []ndarray.Shape
}

func parseEntries(lines string) (entries []catalogEntry) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		call, shapes, _ := strings.Cut(line, " :")
		e := catalogEntry{call: call}
		for text := range strings.FieldsSeq(shapes) {
			var shape ndarray.Shape
			for size := range strings.SplitSeq(text, "x") {
				d, _ := strconv.Atoi(size)
				shape = append(shape, d)
			}
			e.shapes = append(e.shapes, shape)
		}
		entries = append(entries, e)
	}
	return entries
}

// listRecordedOps names the operators whose traits were recorded.
func listRecordedOps(t testing.TB) []string {
	return slices.Sorted(maps.Keys(fixtures.Records[map[string]any](t, "op_traits.json")[0]))
}

// buildCatalog returns catalogCalls, plus one call of each other recorded operator, which must be elementwise.
func buildCatalog(t testing.TB) []catalogEntry {
	entries := parseEntries(catalogCalls)
	for _, name := range listRecordedOps(t) {
		e := catalogEntry{name, []ndarray.Shape{{2, 3, 4, 5}}}
		switch {
		case strings.Contains(catalogCalls, "\n"+name+" "):
			continue
		case strings.HasSuffix(name, "_scalar"):
			e.call += " scalar=0.625"
		case strings.HasPrefix(name, "broadcast_"):
			e.shapes = []ndarray.Shape{{2, 3, 1, 5}, {1, 3, 4, 1}}
		}
		entries = append(entries, e)
	}
	return entries
}

func (e catalogEntry) newNode(t testing.TB) *graph.Node {
	return applyOp(t, e.call, newVariables(len(e.shapes))...)
}

func (e catalogEntry) newFixture(t testing.TB, n *graph.Node) opFixture {
	low, high := -1.0, 1.0
	if n.Op.Name == "arccosh" {
		low, high = 1.2, 3
	} else if slices.Contains(positiveDomainOps, n.Op.Name) {
		low, high = 0.2, 0.9
	}
	fixture, err := newOpFixture(t, n, e.shapes, low, high)
	require.NoError(t, err)
	switch {
	case strings.Contains(n.Op.Name, "ROI"): // as in MXNet, the coordinates have no gradient
		fixture.requiresGrad = fixture.requiresGrad[:1]
	case n.Op.Name == "_contrib_MultiBoxDetection":
		fixture.requiresGrad = nil
	case strings.HasSuffix(n.Op.Name, "where"):
		fixture.values["x0"] = computeOutput(t, newDefaultRuntime(t), "relu", fixture.values["x0"])
		fixture.requiresGrad = fixture.requiresGrad[1:]
	}
	return fixture
}

// forEachEntry runs a subtest for each call of the catalog.
func forEachEntry(t *testing.T, test func(t *testing.T, n *graph.Node, fixture opFixture)) {
	for _, e := range buildCatalog(t) {
		t.Run(e.call, func(t *testing.T) {
			n := e.newNode(t)
			test(t, n, e.newFixture(t, n))
		})
	}
}
