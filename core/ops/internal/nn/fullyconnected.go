package nn

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

type FullyConnectedAttrs struct {
	Hidden  int  `attr:"num_hidden" min:"1" doc:"The number of output features."`
	NoBias  bool `attr:"no_bias" default:"False" doc:"Whether to omit the bias."`
	Flatten bool `attr:"flatten" default:"True" doc:"Whether all axes but the first are features, or only the last."`
}

func registerFullyConnected(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "FullyConnected", Doc: "Multiplies by the transpose of a learned matrix, and adds a bias.",
		Attrs: FullyConnectedAttrs{},
		Inputs: func(n *graph.Node) []string {
			return GetWeightedInputNames(graph.AttrsOf[FullyConnectedAttrs](n).NoBias)
		},
		Shape: inferFullyConnectedShape, BatchSplit: opbuild.SplitFirstInput, KeepOutput: true,
		FLOPs: func(_ *graph.Node, in, out []ndarray.Spec) int { return 2 * out[0].Shape.Size() * in[1].Shape[1] },
		Dense: opbuild.AddInt64Kernel(opbuild.PairKernels(buildFullyConnected[float32], buildFullyConnected[float64]),
			emitGeneralFullyConnected, nil),
		Sparse: opbuild.NewSparseRule(opbuild.ParseCases("dr>d drd>d ddr>d drr>d", opbuild.NewNumericKernels(emitGeneralFullyConnected))),
		Backward: &graph.Backward{
			Reads:   graph.Always(graph.Grad(0), graph.In(0), graph.In(1)),
			InPlace: graph.Always(graph.Alias{In: 1, Out: 0}), Resources: opbuild.TempSpace, AddToOutputs: []int{1},
			Dense: opbuild.NewFloatKernels(emitFullyConnectedGradient),
		},
	})
}

func inferFullyConnectedShape(s *graph.Shapes) error {
	a := graph.AttrsOf[FullyConnectedAttrs](s.Node)
	data, features := s.In[0], ndarray.Unknown
	if len(s.In) > 2 && !s.In[2].Equal(ndarray.Shape{a.Hidden, 1}) { // a row_sparse bias is a column
		s.SetIn(2, ndarray.Shape{a.Hidden})
	}
	if len(data) == 0 {
		return diag.New("shape-mismatch", "%s is a scalar, but it needs a batch axis", s.Node.Inputs[0].Name())
	}
	batchAxes := 1
	if !a.Flatten {
		batchAxes = len(data) - 1
	}
	if data.HasRank() {
		features = data[batchAxes:].Size()
	}
	s.SetIn(1, ndarray.Shape{a.Hidden, features})
	if !data.HasRank() {
		if a.Flatten {
			s.SetOut(0, ndarray.Shape{ndarray.Unknown, a.Hidden})
		}
		return nil
	}
	s.SetOut(0, slices.Concat(data[:batchAxes], ndarray.Shape{a.Hidden}))
	if len(s.Out[0]) == batchAxes+1 && len(s.In[1]) == 2 {
		featureDims := data[batchAxes:]
		if len(featureDims) == 1 {
			featureDims = s.In[1][1:]
		}
		s.SetIn(0, slices.Concat(s.Out[0][:batchAxes], featureDims))
	}
	return nil
}

// GetFullyConnectedSizes returns the rows, inputs and outputs of a layer with the given weight and result.
func GetFullyConnectedSizes(weight, result ndarray.Spec) (rows, in, out int) {
	return result.Shape.Size() / weight.Shape[0], weight.Shape[1], weight.Shape[0]
}

func buildFullyConnected[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	rows, in, out := GetFullyConnectedSizes(sig.In[1], sig.Out[0])
	return linalg.BuildWeightedMatMul[T](sig, kernels.MatMulShape{Batch: 1, M: rows, N: out, K: in, TransB: true}), nil
}

// emitGeneralFullyConnected also takes int64 operands, and a row_sparse weight or bias.
func emitGeneralFullyConnected(p *opbuild.Program) {
	rows, in, out := GetFullyConnectedSizes(p.In[1], p.Out[0])
	y := p.Output(0).Reshape(rows, out)
	linalg.EmitMatMul(p, kernels.MatMulShape{Batch: 1, M: rows, N: out, K: in, TransB: true}, y, p.Input(0), sparse.GetDenseInput(p, 1))
	if len(p.In) > 2 {
		p.EmitElementwise(elemfunc.Add, y, y, sparse.GetDenseInput(p, 2).Reshape(out))
	}
}

// emitFullyConnectedGradient finds the data's gradient last, since that may overwrite the data.
func emitFullyConnectedGradient(p *opbuild.Program) {
	rows, in, out := GetFullyConnectedSizes(p.In[2], p.In[0])
	layer := kernels.MatMulShape{Batch: 1, M: rows, N: out, K: in, TransB: true}
	if p.IsRequested(2) {
		p.EmitReduce(opbuild.SumReducer, p.Output(2).Reshape(out), p.Input(0).Reshape(rows, out))
	}
	linalg.EmitMatMulGradient(p, layer, 1)
	linalg.EmitMatMulGradient(p, layer, 0)
}
