package indexing

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/keysort"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

type embeddingAttrs struct {
	Rows       int           `attr:"input_dim" min:"1" doc:"The number of vectors: the size of the vocabulary."`
	Width      int           `attr:"output_dim" min:"1" doc:"The length of each vector."`
	DType      ndarray.DType `attr:"dtype" default:"float32" doc:"The type of the vectors."`
	SparseGrad bool          `attr:"sparse_grad" default:"False" doc:"Whether the weight's gradient is row_sparse."`
}

type oneHotAttrs struct {
	Depth int            `attr:"depth" min:"0" doc:"The length of each vector."`
	On    ndarray.Scalar `attr:"on_value" default:"1" doc:"The value at the index."`
	Off   ndarray.Scalar `attr:"off_value" default:"0" doc:"The value everywhere else."`
	DType ndarray.DType  `attr:"dtype" default:"float32" doc:"The type of the result."`
}

func registerEmbedding(registry *graph.Registry) {
	registry.MustAdd(newEmbeddingOp("Embedding", "dr>d", func(n *graph.Node) bool { return graph.AttrsOf[embeddingAttrs](n).SparseGrad }))
	legacy := newEmbeddingOp("_contrib_SparseEmbedding", "dR>d dd>d", nil)
	legacy.Doc += " The weight's gradient is always row_sparse."
	legacy.Backward.Name = "_backward_SparseEmbedding"
	registry.MustAdd(legacy)
	registry.MustAdd(&graph.Op{
		Name: "one_hot", Doc: "Converts each index to a one-hot vector. An index out of range gives off_value throughout.",
		Attrs: oneHotAttrs{}, Inputs: graph.Always("indices"), Indices: opbuild.FirstOperand,
		IndexRange: func(n *graph.Node, _ []ndarray.Spec) int { return graph.AttrsOf[oneHotAttrs](n).Depth },
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			return opbuild.InsertAxes(data, len(data), graph.AttrsOf[oneHotAttrs](n).Depth), nil
		}),
		Type: func(t *graph.Types) error {
			return opbuild.InferTypeWithDefault(t, graph.AttrsOf[oneHotAttrs](t.Node).DType, ndarray.Float32)
		},
		Dense: opbuild.NewAnyKernels(emitOneHot), Grad: graph.ZeroGrad,
	})
}

func newEmbeddingOp(name, patterns string, sparseGradient func(n *graph.Node) bool) *graph.Op {
	lookup := GatherRule(func(_ *graph.Node, weight, indices ndarray.Shape) Gather {
		return (&takeAttrs{Mode: "clip"}).planGather(weight, indices.Size())
	})
	return &graph.Op{
		Name: name, Doc: "Looks up a learned vector for each index. An index out of range gets the nearest vector.",
		Attrs: embeddingAttrs{}, Inputs: graph.Always("data", "weight"), Indices: opbuild.FirstOperand, Resources: opbuild.TempSpace,
		BatchSplit: opbuild.SplitFirstInput,
		IndexRange: func(n *graph.Node, _ []ndarray.Spec) int { return graph.AttrsOf[embeddingAttrs](n).Rows },
		Shape: func(s *graph.Shapes) error {
			a := graph.AttrsOf[embeddingAttrs](s.Node)
			if s.SetIn(1, ndarray.Shape{a.Rows, a.Width}); s.In[0].HasRank() {
				s.SetOut(0, opbuild.InsertAxes(s.In[0], len(s.In[0]), a.Width))
			}
			return nil
		},
		Type: func(t *graph.Types) error {
			dtype := graph.AttrsOf[embeddingAttrs](t.Node).DType
			if t.Same([]int{1}, opbuild.FirstOperand); t.In[1] == ndarray.UnknownDType && dtype != ndarray.Float32 {
				t.SetIn(1, dtype)
			}
			return nil
		},
		Dense: lookup.forwardKernels(1), Sparse: opbuild.NewSparseRule(opbuild.ParseCases(patterns, lookup.forwardKernels(1))),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndInput, Resources: opbuild.TempSpace, Dense: lookup.BackwardKernels(1),
			Sparse: opbuild.NewSparseRule(opbuild.RestrictCases(sparseGradient,
				opbuild.ParseCases("dd>dr", opbuild.NewGenericFloatKernels(emitSparseEmbeddingGradient[float32],
					emitSparseEmbeddingGradient[float64])))),
		},
	}
}

// emitSparseEmbeddingGradient multiplies the gradient by the transpose of the indices' one-hot matrix.
func emitSparseEmbeddingGradient[T kernels.Float](p *opbuild.Program) {
	if p.EmitZero(0); !p.IsRequested(1) {
		return
	}
	a := graph.AttrsOf[embeddingAttrs](p.Node)
	r := keysort.UniqueKeys{KeyCount: p.In[1].Shape.Size(), Limit: a.Rows}
	resolve, _ := newIndexResolver("clip", a.Rows)
	ones := p.NewTemp(r.KeyCount)
	p.EmitCopy(ones, p.NewConstant(1))
	p.AddStep(func(c *graph.Call) error {
		scratch := sparse.AllocateScratch(c, [4]int{r.KeyCount + 1, r.KeyCount, r.WorkspaceLength()})
		oneHotMatrix := kernels.CSRMatrix[T]{RowOffsets: scratch[0], Columns: scratch[1], Values: ones.Values[T](c)}
		oneHotMatrix.RowOffsets[0] = 0
		for i, index := range c.Input[int64](1) {
			oneHotMatrix.RowOffsets[i+1], oneHotMatrix.Columns[i] = int64(i+1), int64(resolve(index))
		}
		sparse.StoreZeroRows(c.Out[1], r.Rank(oneHotMatrix.Columns, oneHotMatrix.Columns, scratch[2]))
		kernels.AddSparseTransposedMatMul(c.Machine, c.Output[T](1), oneHotMatrix, c.Input[T](0), a.Width)
		return nil
	})
}

func emitOneHot(p *opbuild.Program) {
	a := graph.AttrsOf[oneHotAttrs](p.Node)
	on, width := p.NewScalarConstant(a.On), p.DType.Size()
	p.EmitCopy(p.Output(0), p.NewScalarConstant(a.Off))
	p.AddStep(func(c *graph.Call) error {
		for i, index := range c.Input[int64](0) {
			if index >= 0 && index < int64(a.Depth) {
				copy(opbuild.GetItem(c.Out[0].Bytes(), i*a.Depth+int(index), width), on.Bytes(c))
			}
		}
		return nil
	})
}
