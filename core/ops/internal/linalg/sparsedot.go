package linalg

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/keysort"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

func selectDotKernels(n *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
	a, storage, patterns := graph.AttrsOf[DotAttrs](n), ndarray.Dense, ""
	switch {
	case in[0] == ndarray.CSR && in[1] != ndarray.CSR && !a.TransB:
		patterns = "cd>d cr>d"
		if a.TransA {
			storage, patterns = ndarray.RowSparse, patterns+" cd>r cr>r"
		}
	case !in[0].IsSparse() && in[1] == ndarray.CSR && !a.TransA:
		storage, patterns = ndarray.CSR, "dc>d"
		if !a.TransB {
			patterns += " dc>c"
		}
	}
	if a.Storage != ndarray.UnknownStorage {
		storage = a.Storage
	}
	opbuild.UnifyOutputStorage(out, storage)
	table := opbuild.AddInt64Kernel(opbuild.NewGenericFloatKernels(emitSparseDot[float32], emitSparseDot[float64]), emitSparseDotInt64, nil)
	return opbuild.NewSparseRule(opbuild.ParseCases(patterns, table))(n, in, out)
}

func selectDotGradientKernels(n *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
	a, patterns := graph.AttrsOf[DotAttrs](n), ""
	if !a.TransA {
		patterns = "ddc>dd "
		if !a.TransB {
			patterns += "dcd>dr dcr>dr rcd>dr rcr>dr "
		}
	}
	if !a.TransB {
		patterns += "dcd>dd dcr>dd rcd>dd rcr>dd"
	}
	return opbuild.NewSparseRule(opbuild.ParseCases(patterns,
		opbuild.NewGenericFloatKernels(emitSparseDotGradient[float32], emitSparseDotGradient[float64])))(n, in, out)
}

func emitSparseDot[T kernels.Float](p *opbuild.Program) {
	if a := graph.AttrsOf[DotAttrs](p.Node); p.In[0].Storage == ndarray.CSR {
		emitCSRDenseMatMul[T](p, 0, 0, 1, a.TransA)
	} else {
		emitDenseCSRMatMul[T](p, 0, 0, 1, a.TransB)
	}
}

// emitSparseDotInt64 accumulates a dense result, and then converts it to the output's storage type.
func emitSparseDotInt64(p *opbuild.Program) {
	a, sums := graph.AttrsOf[DotAttrs](p.Node), p.NewTemp(p.Out[0].Shape...)
	shape := a.MatMulShape(p.In[0].Shape, p.In[1].Shape, 0)
	// Each stored entry scales one vector of the other factor, and adds it to one vector of the result.
	csr, swapsIndices, length := 0, a.TransA, shape.N
	vectorStride, sumStride, factorStride := shape.N, 1, 1
	if p.In[0].Storage != ndarray.CSR {
		csr, swapsIndices, length = 1, !a.TransB, shape.M
		vectorStride, sumStride, factorStride = 1, shape.N, shape.K
	}
	factor := sparse.GetDenseInput(p, 1-csr)
	p.EmitCopy(sums, p.NewConstant(0))
	p.AddStep(func(c *graph.Call) error {
		dst, src, stored := sums.Values[int64](c), factor.Values[int64](c), c.Input[int64](csr)
		sparse.ForEachStored(c.In[csr], func(k, kept, contracted int) {
			if swapsIndices {
				kept, contracted = contracted, kept
			}
			for i := range length {
				dst[kept*vectorStride+i*sumStride] += stored[k] * src[contracted*vectorStride+i*factorStride]
			}
		})
		return ndarray.Copy(c.Out[0], ndarray.Wrap(ndarray.DenseSpec(ndarray.Int64, sums.Shape), sums.Bytes(c)))
	})
}

// emitSparseDotGradient computes both gradients. Unlike in MXNet, the csr operand gets its full, dense gradient.
func emitSparseDotGradient[T kernels.Float](p *opbuild.Program) {
	a, csr := graph.AttrsOf[DotAttrs](p.Node), 1
	if p.In[1].Storage == ndarray.CSR {
		csr = 0
	}
	EmitMatMulGradient(p, a.MatMulShape(p.In[1].Shape, p.In[2].Shape, 0), csr)
	switch {
	case csr == 0 && p.IsRequested(1):
		emitCSRDenseMatMul[T](p, 1, 1, 0, !a.TransA)
	case csr == 1 && p.IsRequested(0):
		emitDenseCSRMatMul[T](p, 0, 0, 2, !a.TransB)
	}
}

func viewAsCSRMatrix[T kernels.Float](a *ndarray.Array) kernels.CSRMatrix[T] {
	return kernels.CSRMatrix[T]{RowOffsets: a.Indptr(), Columns: a.Indices(), Values: ndarray.Values[T](a)}
}

// emitCSRDenseMatMul multiplies a csr input, or its transpose, by a dense or row_sparse one.
func emitCSRDenseMatMul[T kernels.Float](p *opbuild.Program, result, csr, table int, transpose bool) {
	width := p.In[table].Shape[1:].Size()
	if !transpose {
		p.AddStep(func(c *graph.Call) error {
			a, b := viewAsCSRMatrix[T](c.In[csr]), c.In[table]
			if !sparse.StoresAllRows(b) {
				a = remapToStoredRows(c, a, b)
			}
			kernels.SparseMatMul(c.Machine, c.Output[T](result), a, ndarray.Values[T](b), width)
			return nil
		})
		return
	}
	p.AddStep(func(c *graph.Call) error {
		a, b, out := viewAsCSRMatrix[T](c.In[csr]), c.In[table], c.Out[result]
		if out.Storage() == ndarray.RowSparse {
			r := keysort.UniqueKeys{KeyCount: len(a.Columns), Limit: out.Shape()[0]}
			scratch := sparse.AllocateScratch(c, [4]int{r.KeyCount, r.WorkspaceLength()})
			sparse.StoreZeroRows(out, r.Rank(scratch[0], a.Columns, scratch[1]))
			a.Columns = scratch[0]
		} else {
			out.Clear()
		}
		sums, values, starts := ndarray.Values[T](out), ndarray.Values[T](b), a.RowOffsets
		if sparse.StoresAllRows(b) {
			kernels.AddSparseTransposedMatMul(c.Machine, sums, a, values, width)
			return nil
		}
		for k, row := range b.Indices() {
			a.RowOffsets = starts[row : row+2]
			kernels.AddSparseTransposedMatMul(c.Machine, sums, a, values[k*width:], width)
		}
		return nil
	})
}

// remapToStoredRows drops the entries of a whose column is not a stored row of b, and replaces the other columns with
// indices into b's stored rows.
func remapToStoredRows[T kernels.Float](c *graph.Call, a kernels.CSRMatrix[T], b *ndarray.Array) kernels.CSRMatrix[T] {
	scratch := sparse.AllocateScratch(c, [4]int{len(a.RowOffsets), len(a.Columns), len(a.Columns)})
	kept := kernels.CSRMatrix[T]{
		RowOffsets: append(scratch[0][:0], 0), Columns: scratch[1][:0], Values: ndarray.As[T](ndarray.BytesOf(scratch[2]))[:0],
	}
	for i, end := range a.RowOffsets[1:] {
		for k := a.RowOffsets[i]; k < end; k++ {
			if rowIndex := sparse.FindStored(b, int(a.Columns[k]), 0); rowIndex >= 0 {
				kept.Columns, kept.Values = append(kept.Columns, int64(rowIndex)), append(kept.Values, a.Values[k])
			}
		}
		kept.RowOffsets = append(kept.RowOffsets, int64(len(kept.Columns)))
	}
	return kept
}

// emitDenseCSRMatMul multiplies a dense input by a csr one, or by its transpose, as the transpose of the opposite product.
// Every row of a csr result stores the columns in which the csr factor stores anything.
func emitDenseCSRMatMul[T kernels.Float](p *opbuild.Program, result, dense, csr int, transpose bool) {
	shape := p.In[csr].Shape
	depth, width := shape[0], shape[1]
	if transpose {
		depth, width = width, depth
	}
	rows := p.Out[result].Shape.Size() / max(width, 1)
	factor := p.NewTemp(depth, rows)
	p.EmitCopy(factor, p.Input(dense).Reshape(rows, depth).Permute(1, 0))
	p.AddStep(func(c *graph.Call) error {
		b, out := viewAsCSRMatrix[T](c.In[csr]), c.Out[result]
		r := keysort.UniqueKeys{KeyCount: len(b.Columns), Limit: width}
		columnCount := min(width, r.KeyCount)
		if out.Storage() == ndarray.Dense {
			r.KeyCount, columnCount = 0, width
		}
		scratch := sparse.AllocateScratch(c, [4]int{r.KeyCount, r.WorkspaceLength(), columnCount * rows})
		if out.Storage() == ndarray.CSR {
			columns := r.Rank(scratch[0], b.Columns, scratch[1])
			b.Columns, columnCount = scratch[0], len(columns)
			out.SetStoredCount(rows * columnCount)
			for i := range rows {
				out.Indptr()[i+1] = int64((i + 1) * columnCount)
				copy(out.Indices()[i*columnCount:], columns)
			}
		}
		transposed := ndarray.As[T](ndarray.BytesOf(scratch[2]))[:columnCount*rows]
		if transpose {
			kernels.SparseMatMul(c.Machine, transposed, b, factor.Values[T](c), rows)
		} else {
			clear(transposed)
			kernels.AddSparseTransposedMatMul(c.Machine, transposed, b, factor.Values[T](c), rows)
		}
		kernels.Transpose(c.Machine, ndarray.Values[T](out), transposed, 1, columnCount, rows)
		return nil
	})
}
