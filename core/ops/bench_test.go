package ops_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

const benchmarkCalls = `
relu : 8
relu : 512x256
elemwise_add : 512x256
broadcast_add : 512x256 256
broadcast_sub : 512x256 512x1
broadcast_mul : 8x64x14x14 8x64x1x1
broadcast_mul : 16384x8 16384x1
_greater_scalar scalar=0 : 512x256
_maximum_scalar scalar=0 : 512x256
clip a_min=0 a_max=6 : 512x256
LeakyReLU act_type=gelu : 512x256
LeakyReLU act_type=elu : 512x256
Activation act_type=softrelu : 512x256
Dropout p=0.5 : 512x256
BatchNorm fix_gamma=False : 8x64x16x16
LayerNorm : 512x256
LRN nsize=5 : 8x64x16x16
softmax : 2048x64
log_softmax : 512x256
SoftmaxOutput : 512x256
mean axis=-1 : 512x256
max axis=-1 : 512x256
argmax axis=-1 : 512x256
transpose axes=(0,2,1,3) : 8x64x4x64
UpSampling scale=2 sample_type=nearest : 8x64x16x16
Embedding input_dim=1000 output_dim=256 : 512
where : 512x256
sin : 512x256
log1p : 512x256
floor : 512x256
_power_scalar scalar=3 : 512x256
_power_scalar scalar=-0.75 : 512x256
max axis=0 : 512x256
sum axis=0 : 512x256
norm : 512x256
L2Normalization : 512x256
InstanceNorm : 8x64x16x16
Pooling kernel=(3,3) pool_type=avg : 8x64x16x16
rmsprop_update lr=0.1 : 512x256
RNN mode=lstm state_size=128 num_layers=1 : 16x32x128
sgd_mom_update lr=0.1 momentum=0.9 wd=0.001 rescale_grad=0.5 : 512x256
adam_update lr=0.1 : 512x256
`

func benchmarkSteps(b *testing.B, e *executor.Executor) {
	for b.Loop() {
		if err := e.Forward(b.Context(), true); err != nil {
			b.Fatal(err)
		}
		if e.Plan().ComputesGradients() {
			require.NoError(b, e.Backward(b.Context()))
		}
	}
}

// BenchmarkOperators runs on one thread. Most operands have 2^17 elements, which fit in the L2 cache.
func BenchmarkOperators(b *testing.B) {
	r := newRuntime(b, kernels.AvailableISAs()[0], 1)
	for _, e := range parseEntries(benchmarkCalls) {
		fixture, name := e.newFixture(b, e.newNode(b)), strings.Fields(e.call)[0]+e.shapes[len(e.shapes)-1].String()
		b.Run(name+"/forward", func(b *testing.B) { benchmarkSteps(b, fixture.bind(b, r, ndarray.Float32, graph.Null)) })
		if len(fixture.requiresGrad) > 0 {
			b.Run(name+"/both", func(b *testing.B) { benchmarkSteps(b, fixture.bind(b, r, ndarray.Float32, graph.Write)) })
		}
	}
}

// BenchmarkSparseDot uses columns whose frequencies follow a power law, as in click logs.
func BenchmarkSparseDot(b *testing.B) {
	const rows, features, perRow = 4096, 200_000, 40
	r, random := newRuntime(b, kernels.AvailableISAs()[0], 1), newSeededRandom()
	columns, indices, indptr := random.Perm(features), []int64{}, []int64{0}
	for range rows {
		row := make([]int64, perRow)
		for i := range row {
			row[i] = int64(columns[int(math.Pow(features, random.Float64()))-1])
		}
		slices.Sort(row)
		indices = append(indices, slices.Compact(row)...)
		indptr = append(indptr, int64(len(indices)))
	}
	matrix, err := ndarray.NewCSR(ndarray.Shape{rows, features}, newUniformArray(random, ndarray.Shape{len(indices)}, 0, 1),
		indices, indptr)
	require.NoError(b, err)
	for _, e := range parseEntries("dot : 200000x1\ndot : 200000x64\ndot transpose_a=True : 4096x16\ndot transpose_a=True : 4096x1") {
		fixture := opFixture{
			graph:  graph.New(applyOp(b, e.call, newVariables(2)...).Out(0)),
			values: arrayMap{"x0": matrix, "x1": newUniformArray(random, e.shapes[0], -1, 1)},
		}
		b.Run(e.call+e.shapes[0].String(), func(b *testing.B) { benchmarkSteps(b, fixture.bind(b, r, ndarray.Float32, graph.Null)) })
	}
}

// BenchmarkSparseTraining runs logistic regression steps, whose cost should not depend on the feature count.
func BenchmarkSparseTraining(b *testing.B) {
	for _, features := range []int{10_000, 10_000_000} {
		b.Run(fmt.Sprint(features), func(b *testing.B) {
			r, x := newRuntime(b, kernels.AvailableISAs()[0], 1), newVariables(3)
			weight, err := ndarray.New(ndarray.Spec{Shape: ndarray.Shape{features, 1}, DType: ndarray.Float32, Storage: ndarray.RowSparse})
			require.NoError(b, err)
			loss := applyOp(b, "LogisticRegressionOutput", applyOp(b, "dot", x[0], x[1]).Out(0), x[2])
			e, err := r.Bind(graph.New(loss.Out(0)), executor.Binding{
				Arrays: arrayMap{"x0": newRandomCSR(b, newSeededRandom(), 128, features, 40), "x1": weight,
					"x2": ndarray.Zeros(ndarray.Float32, 128)},
				Options: plan.Options{Grads: map[string]graph.Request{"x1": graph.Write}},
			})
			require.NoError(b, err)
			op, attrs := parseCall(b, "sgd_update lr=0.01")
			step := func() {
				require.NoError(b, opFixture{}.runStep(b, e))
				in := []*ndarray.Array{weight, e.Grad("x1")}
				_, err := r.Invoke(executor.Invocation{Op: op, Attrs: attrs, In: in, Out: in[:1]})
				require.NoError(b, err)
			}
			for step(); b.Loop(); {
				step()
			}
		})
	}
}
