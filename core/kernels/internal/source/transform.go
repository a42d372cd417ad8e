package source

import (
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// maxPreloadedConstants is the number of matrix entries that fit in registers beside the inputs and results.
const maxPreloadedConstants = 4

// The word indices of abi.Patch's fields.
const (
	patchSrc = iota
	patchDst
	patchTop
	patchBottom
	patchLeft
	patchRight
	patchWords
)

// emitTransform emits the Winograd transforms with their matrices as constants. A vertical pass writes Scratch, which
// stays in the L1 cache, and a horizontal pass reads it.
func emitTransform(b *ir.Builder, a *abi.Transform[float32]) {
	defer b.FlushDenormals()()
	b.Switch(b.LoadArg(&a.Matrix), 0, abi.MatrixKindCount-1, func(kind int) {
		t := transformer{Builder: b, a: a, kind: kind, patch: b.LoadArg(&a.Patches)}
		width, height := b.Copy(ir.Imm(0)), b.Copy(ir.Imm(0)) // of the intermediate matrix in Scratch
		t.switchOnVariant(&a.HorizontalVariant, func(t transformer) { b.Assign(width, ir.Imm(len(t.matrix[0]))) })
		t.switchOnVariant(&a.VerticalVariant, func(t transformer) { b.Assign(height, ir.Imm(len(t.matrix))) })
		if abi.SetsEnergies(kind) {
			t.energyAddress = b.LoadArg(&a.Energies)
		}
		b.Repeat(b.LoadLen(&a.Patches), func() {
			if abi.SetsEnergies(kind) {
				t.energy = b.Const(0)
			}
			remaining, column := b.LoadArg(&a.Cols), b.Copy(ir.Imm(0))
			b.While(ir.Positive(remaining), func() {
				cols := b.MinInt(remaining, ir.Imm(abi.MaxCols))
				t.switchOnVariant(&a.VerticalVariant, func(t transformer) { t.emitVerticalPass(column, cols, width) })
				t.switchOnVariant(&a.HorizontalVariant, func(t transformer) { t.emitHorizontalPass(column, cols, height) })
				b.Inc(column, elementBytes(abi.MaxCols))
				b.Dec(remaining, cols)
			})
			if abi.SetsEnergies(kind) {
				b.Store(ir.At(t.energyAddress), b.MaskFirstLanes(ir.Imm(1)), foldLanes(b, ir.OpAdd, t.energy))
				b.Inc(t.energyAddress, elementBytes(1))
			}
			b.Inc(t.patch, ir.Imm(patchWords*ir.WordBytes))
		})
	})
}

// scratchRowStep is the row step of Transform.Scratch, in elements.
const scratchRowStep = abi.MaxSide * abi.MaxCols

type transformer struct {
	*ir.Builder
	a         *abi.Transform[float32]
	matrix    [][]float64
	kind      int
	patch     ir.Int
	preloaded map[float64]ir.Vec

	energy        ir.Vec // of the current patch
	energyAddress ir.Int
}

// switchOnVariant runs body with the matrix of the variant that the argument selects.
func (t transformer) switchOnVariant(variant *int, body func(transformer)) {
	t.Switch(t.LoadArg(variant), 0, len(abi.Matrices)-1, func(i int) {
		t.matrix = abi.Matrices[i][t.kind]
		body(t)
	})
}

func (t transformer) loadPatchField(i int) ir.Int {
	return t.LoadInt(ir.Addr{Base: t.patch, Offset: i * ir.WordBytes})
}

func (t transformer) ifInRange(first, i, end ir.Int, body func()) {
	t.If(ir.Le(first, i), func() { t.If(ir.Lt(i, end), body) })
}

func (t transformer) emitVerticalPass(column, cols, width ir.Int) {
	n, step, scratch, x := len(t.matrix[0]), t.LoadStep(&t.a.SrcRow), t.LoadArg(&t.a.Scratch), t.Copy(ir.Imm(0))
	src := t.AddInt(t.AddInt(t.LoadArg(&t.a.Src), column), t.ToBytes(t.loadPatchField(patchSrc)))
	t = t.preloadConstants()
	emitPass := func(clip func(i int, load func() ir.Vec) ir.Vec) {
		forEachStrip(t.Builder, cols, 1, func(s strip) {
			in := t.AddInt(src, s.offset)
			inputs := tabulate(n, func(i int) ir.Vec {
				defer t.Inc(in, step)
				return clip(i, func() ir.Vec { return t.Load(ir.At(in), s.tailMask) })
			})
			if abi.SetsEnergies(t.kind) {
				t.addEnergy(inputs)
			}
			t.applyMatrix(inputs, func(i int, y ir.Vec) {
				t.Store(s.address(scratch, 0).Plus(i*scratchRowStep), ir.AllLanes, y)
			})
		})
	}
	emitUnclipped := func() { emitPass(func(_ int, load func() ir.Vec) ir.Vec { return load() }) }
	t.While(ir.Lt(x, width), func() {
		if abi.ReadsImage(t.kind) {
			top, bottom := t.loadPatchField(patchTop), t.Copy(ir.Imm(0))
			t.ifInRange(t.loadPatchField(patchLeft), x, t.loadPatchField(patchRight), func() {
				t.Assign(bottom, t.loadPatchField(patchBottom))
			})
			t.IfElse(ir.Eq(t.SubInt(bottom, top), ir.Imm(n)), emitUnclipped, func() {
				emitPass(func(i int, load func() ir.Vec) ir.Vec {
					entry := t.Const(0)
					t.ifInRange(top, ir.Imm(i), bottom, func() { t.Set(entry, load()) })
					return entry
				})
			})
		} else {
			emitUnclipped()
		}
		t.Inc(src, t.LoadStep(&t.a.SrcCol))
		t.Inc(scratch, elementBytes(abi.MaxCols))
		t.Inc(x, ir.Imm(1))
	})
}

// addEnergy sums the squares separately first, so that successive strips depend on one addition only.
func (t transformer) addEnergy(inputs []ir.Vec) {
	sum := t.Mul(inputs[0], inputs[0])
	for _, x := range inputs[1:] {
		t.Accumulate(sum, x, x)
	}
	t.Update(ir.OpAdd, t.energy, sum)
}

func (t transformer) emitHorizontalPass(column, cols, height ir.Int) {
	n, step, width := len(t.matrix[0]), t.LoadStep(&t.a.DstCol), ir.Imm(len(t.matrix))
	if t.kind == abi.MatrixOutput {
		height, width = t.loadPatchField(patchBottom), t.loadPatchField(patchRight)
	}
	t = t.preloadConstants()
	rows := []loop{{height, t.LoadStep(&t.a.DstRow), elementBytes(scratchRowStep)}}
	emitLoopNest(t.Builder, rows, t.AddInt(t.ToBytes(t.loadPatchField(patchDst)), column), t.LoadArg(&t.a.Scratch),
		func(row, scratch ir.Int) {
			dst := t.AddInt(t.LoadArg(&t.a.Dst), row)
			forEachStrip(t.Builder, cols, 1, func(s strip) {
				x := tabulate(n, func(i int) ir.Vec { return t.Load(s.address(scratch, 0).Plus(i*abi.MaxCols), ir.AllLanes) })
				out := t.AddInt(dst, s.offset)
				if abi.ReadsImage(t.kind) {
					s.tailMask = ir.AllLanes
				}
				store := func(i int, y ir.Vec) {
					ifIndexBelow(t.Builder, i, width, func() { t.Store(ir.At(out), s.tailMask, y) })
					t.Inc(out, step)
				}
				if t.kind != abi.MatrixOutput {
					t.applyMatrix(x, store)
					return
				}
				var results []ir.Vec
				t.applyMatrix(x, func(_ int, y ir.Vec) { results = append(results, y) })
				t.emitEpilogue(results, t.AddInt(column, s.offset), t.AddInt(row, s.offset), width, step, s.tailMask)
				for i, y := range results {
					store(i, y)
				}
			})
		})
}

// emitEpilogue applies the epilogue in place to a row of pixels, of which the first width are valid.
func (t transformer) emitEpilogue(pixels []ir.Vec, column, addr, width, step ir.Int, tailMask ir.TailMask) {
	ifPresent(t.Builder, &t.a.Bias, func() {
		bias := t.Load(ir.Indexed(t.LoadArg(&t.a.Bias), column), tailMask)
		for _, y := range pixels {
			t.Update(ir.OpAdd, y, bias)
		}
	})
	ifPresent(t.Builder, &t.a.Residual, func() {
		in := t.AddInt(t.LoadArg(&t.a.Residual), addr)
		for i, y := range pixels {
			ifIndexBelow(t.Builder, i, width, func() { t.Update(ir.OpAdd, y, t.Load(ir.At(in), tailMask)) })
			t.Inc(in, step)
		}
	})
	emitClamp(t.Builder, &t.a.Clamp, pixels)
}

// factorMatrix exploits that the interpolation points come in ± pairs. If the points index the rows, each pair of rows
// becomes its even and odd part; if they index the columns, the matrix applies to each pair's sum and difference.
func (t transformer) factorMatrix() [][]float64 {
	m := tabulate(len(t.matrix), func(i int) []float64 { return slices.Clone(t.matrix[i]) })
	split := func(p, q *float64) { *p, *q = (*p+*q)/2, (*p-*q)/2 }
	for p := 1; p+2 < max(len(m), len(m[0])); p += 2 {
		for k := range min(len(m), len(m[0])) {
			if len(m) < len(m[0]) {
				split(&m[k][p], &m[k][p+1])
			} else {
				split(&m[p][k], &m[p+1][k])
			}
		}
	}
	return m
}

// preloadConstants loads up to maxPreloadedConstants matrix entries into registers.
func (t transformer) preloadConstants() transformer {
	t.preloaded = map[float64]ir.Vec{}
	for _, c := range slices.Concat(t.factorMatrix()...) {
		if _, ok := t.preloaded[c]; !ok && c != 0 && c != 1 && len(t.preloaded) < maxPreloadedConstants {
			t.preloaded[c] = t.Const(c)
		}
	}
	return t
}

// applyMatrix multiplies x by the matrix, and calls result for each output in order.
func (t transformer) applyMatrix(x []ir.Vec, result func(i int, y ir.Vec)) {
	m := t.factorMatrix()
	pairsRows := len(m) >= len(x)
	for p := 1; !pairsRows && p+2 < len(x); p += 2 {
		x[p], x[p+1] = t.Add(x[p], x[p+1]), t.Sub(x[p], x[p+1])
	}
	for i := 0; i < len(m); i++ {
		y := t.emitLinearCombination(m[i], x)
		if pairsRows && i > 0 && i+2 < len(m) {
			odd := t.emitLinearCombination(m[i+1], x)
			result(i, t.Add(y, odd))
			y, i = t.Sub(y, odd), i+1
		}
		result(i, y)
	}
}

// addTerm returns sum + x, or x if sum is the zero Vec.
func (t transformer) addTerm(sum, x ir.Vec) ir.Vec {
	if ir.Value(sum).IsVar() {
		return t.Add(sum, x)
	}
	return x
}

// emitLinearCombination returns Σ weights[i]*x[i]. It starts with the weights equal to 1, which need no multiplication.
func (t transformer) emitLinearCombination(weights []float64, x []ir.Vec) (sum ir.Vec) {
	for i, w := range weights {
		if w == 1 {
			sum = t.addTerm(sum, x[i])
		}
	}
	for i, w := range weights {
		if w == 0 || w == 1 {
			continue
		}
		weight, ok := t.preloaded[w]
		if !ok {
			weight = t.Const(w)
		}
		if ir.Value(sum).IsVar() {
			sum = t.MulAdd(x[i], weight, sum)
		} else {
			sum = t.Mul(x[i], weight)
		}
	}
	return sum
}
