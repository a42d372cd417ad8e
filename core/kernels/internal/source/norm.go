package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

const normVectors = 4

func emitLayerNorm(b *ir.Builder, a *abi.Norm[float32]) {
	defer b.FlushDenormals()()
	b.Switch(b.LoadArg(&a.Op), int(abi.NormForward), int(abi.NormGradWeights), func(op int) {
		rows := []loop{{b.LoadArg(&a.Rows), b.LoadStep(&a.RowStep), elementBytes(1)}}
		emitLoopNest(b, rows, ir.Imm(0), b.Copy(ir.Imm(0)), func(offset, index ir.Int) {
			r := normRow{
				b, a, b.AddInt(b.LoadArg(&a.Dst), offset), b.AddInt(b.LoadArg(&a.X), offset),
				b.AddInt(b.LoadArg(&a.G), offset), b.LoadArg(&a.Gamma), index,
			}
			[]func(){r.emitForward, r.emitGradData, r.emitGradWeights}[op]()
		})
	})
}

// normRow emits the layer normalization of one row.
type normRow struct {
	*ir.Builder
	a                       *abi.Norm[float32]
	dst, x, g, gamma, index ir.Int
}

// rowVector addresses vector v of strip s in any of the row's arrays.
type rowVector struct {
	*ir.Builder
	s strip
	v int
}

func (e rowVector) load(row ir.Int) ir.Vec { return e.Load(e.s.address(row, e.v), e.s.tailMask) }

func (e rowVector) store(row ir.Int, x ir.Vec) { e.Store(e.s.address(row, e.v), e.s.tailMask, x) }

func (r normRow) forEachVector(visit func(rowVector)) {
	forEachStrip(r.Builder, r.LoadArg(&r.a.Cols), normVectors, func(s strip) {
		for v := range s.vectorCount {
			visit(rowVector{r.Builder, s, v})
		}
	})
}

// emitMeans returns the means of p and p*q over the row. p must be zero in the lanes past the row's end.
func (r normRow) emitMeans(terms func(rowVector) (p, q ir.Vec)) (meanP, meanPQ ir.Vec) {
	sums := newAccumulators(r.Builder, 2, normVectors)
	r.forEachVector(func(e rowVector) {
		p, q := terms(e)
		r.Update(ir.OpAdd, sums[0][e.v], p)
		r.Accumulate(sums[1][e.v], p, q)
	})
	means := tabulate(2, func(i int) ir.Vec {
		return r.Mul(foldLanes(r.Builder, ir.OpAdd, foldVectors(r.Builder, ir.OpAdd, sums[i])), r.Broadcast(r.FieldAddr(&r.a.InverseCols)))
	})
	return means[0], means[1]
}

// emitForward computes the variance around an initial estimate of the mean, and then corrects both.
func (r normRow) emitForward() {
	estimate, _ := r.emitMeans(func(e rowVector) (p, q ir.Vec) { p = e.load(r.x); return p, p })
	correction, squares := r.emitMeans(func(e rowVector) (p, q ir.Vec) {
		p = r.FillTail(r.Sub(e.load(r.x), estimate), e.s.tailMask, 0)
		return p, p
	})
	mean := r.Select(r.Compare(correction, ir.Equal, correction), r.Add(estimate, correction), estimate)
	variance := r.Apply(ir.OpMax, r.Const(0), r.Sub(squares, r.Mul(correction, correction)))
	deviation, one := r.Sqrt(r.Add(variance, r.Broadcast(r.FieldAddr(&r.a.Eps)))), r.MaskFirstLanes(ir.Imm(1))
	r.Store(ir.Indexed(r.LoadArg(&r.a.Mean), r.index), one, mean)
	r.Store(ir.Indexed(r.LoadArg(&r.a.Deviation), r.index), one, deviation)
	inverse, beta := r.Div(r.Const(1), deviation), r.LoadArg(&r.a.Beta)
	r.forEachVector(func(e rowVector) {
		e.store(r.dst, r.MulAdd(r.Mul(r.Sub(e.load(r.x), mean), inverse), e.load(r.gamma), e.load(beta)))
	})
}

// newNormalizer returns a function that recomputes (x-mean)/deviation, and 1/deviation.
func (r normRow) newNormalizer() (func(rowVector) ir.Vec, ir.Vec) {
	mean := r.Broadcast(ir.Indexed(r.LoadArg(&r.a.Mean), r.index))
	inverse := r.Div(r.Const(1), r.Broadcast(ir.Indexed(r.LoadArg(&r.a.Deviation), r.index)))
	return func(e rowVector) ir.Vec { return r.Mul(r.Sub(e.load(r.x), mean), inverse) }, inverse
}

func (r normRow) emitGradData() {
	normalize, inverse := r.newNormalizer()
	scaled := func(e rowVector) ir.Vec { return r.Mul(e.load(r.g), e.load(r.gamma)) }
	meanGrad, meanGradDotNormalized := r.emitMeans(func(e rowVector) (p, q ir.Vec) {
		return scaled(e), r.FillTail(normalize(e), e.s.tailMask, 0)
	})
	r.forEachVector(func(e rowVector) {
		e.store(r.dst, r.Mul(r.Sub(scaled(e), r.MulAdd(normalize(e), meanGradDotNormalized, meanGrad)), inverse))
	})
}

func (r normRow) emitGradWeights() {
	normalize, _ := r.newNormalizer()
	beta := r.LoadArg(&r.a.Beta)
	r.forEachVector(func(e rowVector) {
		g := e.load(r.g)
		e.store(r.gamma, r.MulAdd(g, normalize(e), e.load(r.gamma)))
		e.store(beta, r.Add(g, e.load(beta)))
	})
}
