package dispatch

import (
	"fmt"
	"slices"
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// BoundOp is a CompiledOp bound to arrays. Run does not allocate. It is not safe for concurrent use.
type BoundOp struct {
	compiled                  *CompiledOp
	call                      graph.Call
	inputCopies, outputCopies []arrayCopy
	writtenArrays             []*ndarray.Array
	packed                    *packedWeight
}

type arrayCopy struct {
	dst, src    *ndarray.Array
	accumulates bool
	// isIndex means that src holds int64 indices, which dst must represent exactly.
	isIndex bool
}

// packedWeight is a copy of constant inputs in a kernel's layout.
type packedWeight struct {
	sync.Mutex
	sources ndarray.VersionTracker
	bytes   []byte
}

// PackedWeights lets the operators of one executor share the packed copy of a common weight.
type PackedWeights map[string]*packedWeight

// Bind binds arrays of the specs that the operator was compiled for. An output whose request is Null may be nil. temp
// is aligned and at least TempBytes long. packedWeights may be nil if PersistentPacking is nil.
func (r *CompiledOp) Bind(in, out []*ndarray.Array, temp []byte, packedWeights PackedWeights) (*BoundOp, error) {
	b := &BoundOp{compiled: r}
	if r.primitive == nil {
		return b, nil
	}
	b.call = graph.Call{
		In: make([]*ndarray.Array, len(in)), Out: make([]*ndarray.Array, len(out)),
		Temp: temp[:r.primitive.TempBytes], Machine: r.machine,
	}
	for i, conversions := range r.in {
		arrays, err := conversions.bindArrays(in[i], temp)
		if err != nil {
			return nil, r.node.WrapError(err)
		}
		b.call.In[i] = conversions.getKernelView(arrays)
		for k := 1; k < len(arrays); k++ {
			b.inputCopies = append(b.inputCopies, arrayCopy{dst: arrays[k], src: arrays[k-1]})
		}
		if r.node.Mutates(i) {
			b.addWriteBack(arrays, false, false)
		}
	}
	for i, conversions := range r.out {
		if conversions.isOmitted {
			continue
		}
		arrays, err := conversions.bindArrays(out[i], temp)
		if err != nil {
			return nil, r.node.WrapError(err)
		}
		b.call.Out[i] = conversions.getKernelView(arrays)
		if conversions.request != graph.Null {
			b.addWriteBack(arrays, conversions.request == graph.Add, r.node.IsIndexOutput(i))
		}
	}
	b.bindPacking(in, temp, packedWeights)
	return b, nil
}

// bindArrays returns the caller's array followed by the temporary of each step.
func (conversions conversionChain) bindArrays(array *ndarray.Array, temp []byte) ([]*ndarray.Array, error) {
	arrays := []*ndarray.Array{array}
	for _, step := range conversions.steps {
		if step.spec.Storage == ndarray.Dense {
			arrays = append(arrays, ndarray.Wrap(step.spec, slices.Clip(temp[step.offset:][:step.spec.Bytes()])))
			continue
		}
		sparse, err := ndarray.New(step.spec)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, sparse)
	}
	return arrays, nil
}

func (conversions conversionChain) getKernelView(arrays []*ndarray.Array) *ndarray.Array {
	last := arrays[len(arrays)-1]
	if conversions.physicalShape == nil {
		return last
	}
	return last.View(ndarray.DenseSpec(last.DType(), conversions.physicalShape), 0)
}

func (b *BoundOp) addWriteBack(arrays []*ndarray.Array, accumulates, isIndex bool) {
	for k, array := range slices.Backward(arrays[1:]) {
		narrowsIndices := isIndex && array.DType() != arrays[k].DType()
		b.outputCopies = append(b.outputCopies,
			arrayCopy{dst: arrays[k], src: array, accumulates: accumulates && k == 0, isIndex: narrowsIndices})
	}
	b.writtenArrays = append(b.writtenArrays, arrays[0])
}

func (b *BoundOp) bindPacking(in []*ndarray.Array, temp []byte, packedWeights PackedWeights) {
	switch r := b.compiled; {
	case r.PersistentPacking != nil:
		key, sources := r.Key, []*ndarray.Array(nil)
		for _, i := range r.PersistentPacking.Inputs {
			key, sources = fmt.Sprintf("%s %p", key, in[i]), append(sources, in[i])
		}
		if packedWeights[key] == nil {
			packedWeights[key] = &packedWeight{sources: ndarray.VersionTracker{Arrays: sources},
				bytes: ndarray.Allocate(r.PersistentPacking.Bytes)}
		}
		b.packed = packedWeights[key]
		b.call.Packed = b.packed.bytes
	case r.primitive.Packing != nil:
		b.call.Packed = temp[r.packedOffset:][:r.primitive.Packing.Bytes]
	}
}

// Run computes the node once.
func (b *BoundOp) Run(mode graph.Mode) error {
	primitive := b.compiled.primitive
	if primitive == nil {
		return nil
	}
	b.call.Mode = mode
	err := b.runCopies(b.inputCopies)
	if err == nil {
		if primitive.Packing != nil {
			b.refreshPacking(primitive.Packing)
		}
		err = primitive.Run(&b.call)
	}
	if err == nil {
		err = b.runCopies(b.outputCopies)
	}
	for _, array := range b.writtenArrays {
		array.BumpVersion()
	}
	if err != nil {
		return b.compiled.node.WrapError(err)
	}
	return nil
}

func (b *BoundOp) refreshPacking(packing *graph.Packing) {
	if b.packed == nil {
		packing.Run(&b.call)
		return
	}
	b.packed.Lock()
	defer b.packed.Unlock()
	if b.packed.sources.Changed() {
		packing.Run(&b.call)
		b.packed.sources.Mark()
	}
}

func (b *BoundOp) runCopies(copies []arrayCopy) error {
	for _, m := range copies {
		if m.isIndex {
			if err := checkRepresentable(ndarray.Values[int64](m.src), m.dst.DType()); err != nil {
				return err
			}
		}
		switch {
		case m.accumulates:
			ndarray.Accumulate(b.call.Machine, m.dst, m.src)
		case m.dst.Spec().Layout != m.src.Spec().Layout:
			ndarray.Reorder(b.call.Machine, m.dst, m.src)
		default:
			if b.compiled.node.Op.Dynamic {
				m.dst.Resize(m.src.Shape())
			}
			if err := ndarray.Copy(m.dst, m.src); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRepresentable rejects indices that a conversion to dtype would round or wrap.
func checkRepresentable(indices []int64, dtype ndarray.DType) error {
	for _, index := range indices {
		if !dtype.Represents(index) {
			return diag.New("out-of-range", "the result index %d is not representable in the output dtype %v", index, dtype).
				WithHint("set dtype to int64 if the operator has that attribute, and otherwise cast its input to a wider dtype")
		}
	}
	return nil
}
