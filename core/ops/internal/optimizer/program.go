package optimizer

import (
	"iter"
	"slices"
	"sync"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

// updateProgram is an optimizer's arithmetic as a list of assignments. It runs on one cache-sized chunk of the arrays
// at a time.
type updateProgram struct {
	assignments []assignment
	// lazy means that a row_sparse gradient changes only the rows that it stores.
	lazy bool
}

// register identifies a chunk of an array. The first four are the node's inputs, in order.
type register int

const (
	oldWeight register = iota
	rawGradient
	firstState
	secondState
	newWeight // may be oldWeight
	gradient
	temporary
	scratchRegister // twice as long as the others
	_
	registerCount
)

type assignment struct {
	elemfunc.Func
	operands [elemfunc.MaxArrays]register
}

// set adds an assignment, and returns dst.
func (u *updateProgram) set(dst register, f elemfunc.Func, operands ...register) register {
	next := assignment{f, [elemfunc.MaxArrays]register{dst, dst, dst, dst}}
	copy(next.operands[1:], operands)
	u.assignments = append(u.assignments, next)
	return dst
}

func (u *updateProgram) run(c *graph.Call, chunks *[registerCount][]byte) {
	for i := range u.assignments {
		var data [elemfunc.MaxArrays][]byte
		for k, r := range u.assignments[i].operands {
			data[k] = chunks[r]
		}
		u.assignments[i].Apply(c.Machine, c.Out[0].DType(), &data, chunks[scratchRegister])
	}
}

func splitRegisters(buffer []byte, bytes int) (chunks [registerCount][]byte) {
	for r := range chunks {
		chunks[r] = opbuild.GetItem(buffer, r, bytes)
	}
	chunks[scratchRegister] = chunks[scratchRegister][:2*bytes]
	return chunks
}

type registerBuffer [registerCount * 8 * opbuild.L1ChunkLength]byte

// registerBufferPool holds the temporary registers of dense updates. Using temp space would serialize the updates of a
// model's weights.
var registerBufferPool = sync.Pool{New: func() any { return new(registerBuffer) }}

// emitDenseUpdate adds the step of an optimizer on dense arrays.
func emitDenseUpdate(p *opbuild.Program, u *updateProgram) {
	width := p.DType.Size()
	p.AddParallelStep(p.In[0].Shape.Size(), opbuild.VectorGrain, func(c *graph.Call, _, lo, hi int) {
		buffer := registerBufferPool.Get().(*registerBuffer)
		defer registerBufferPool.Put(buffer)
		for ; lo < hi; lo += opbuild.L1ChunkLength {
			from, to := lo*width, min(lo+opbuild.L1ChunkLength, hi)*width
			chunks := splitRegisters(buffer[:], to-from)
			for i, in := range c.In {
				chunks[i] = in.Bytes()[from:to]
			}
			chunks[newWeight] = c.Out[0].Bytes()[from:to]
			u.run(c, &chunks)
		}
	})
}

// emitSparseUpdate adds the step of an optimizer whose gradient is row_sparse. It updates the output in place, a batch
// of rows at a time. As in MXNet, a row_sparse weight with dense states is never updated lazily.
func emitSparseUpdate(p *opbuild.Program, u *updateProgram) {
	rows, width := p.In[0].Shape[0], sparse.GetItemBytes(p.In[0])
	perRow := width / p.DType.Size()
	batch, grain := min(max(opbuild.L1ChunkLength/perRow, 1), rows), opbuild.VectorGrain/perRow
	lazy := u.lazy && (len(p.In) == 2 || p.In[2].Storage == p.In[0].Storage)
	buffer := p.NewTemp(p.WorkerCount(rows, grain), int(registerCount), batch*perRow)
	body := func(c *graph.Call, worker, lo, hi int) {
		for ; lo < hi; lo += batch {
			from, to := lo*width, min(lo+batch, hi)*width
			chunks := splitRegisters(opbuild.GetItem(buffer.Bytes(c), worker, int(registerCount)*batch*width), to-from)
			var gradientRows []int64
			if lazy {
				chunks[rawGradient], gradientRows = c.In[1].Bytes()[from:to], c.In[1].Indices()[lo:min(lo+batch, hi)]
			} else {
				densifyRows(chunks[rawGradient], c.In[1], lo, width)
				for r, array := range iterateUpdatedArrays(c) {
					chunks[r] = array.Bytes()[from:to]
				}
			}
			chunks[newWeight] = chunks[oldWeight]
			transferRows(c, &chunks, gradientRows, width, false)
			u.run(c, &chunks)
			transferRows(c, &chunks, gradientRows, width, true)
		}
	}
	inPlace := p.Requests[0] == graph.InPlace
	p.AddStep(func(c *graph.Call) error {
		for r, array := range iterateUpdatedArrays(c) {
			switch {
			case r == oldWeight && !inPlace:
				copyAllRows(array, c.In[0], width)
			case !sparse.StoresAllRows(array):
				// MXNet needs every row too. Inserting rows as gradients touch them would move the rest at each step.
				copyAllRows(array, array.Clone(), width)
			}
		}
		rowCount := rows
		if lazy {
			rowCount = len(c.In[1].Indices())
		}
		c.Parallel(rowCount, grain, body)
		return nil
	})
}

// iterateUpdatedArrays lists the new weight and the states.
func iterateUpdatedArrays(c *graph.Call) iter.Seq2[register, *ndarray.Array] {
	return func(yield func(register, *ndarray.Array) bool) {
		for i, array := range c.In {
			r := register(i)
			if r == oldWeight {
				array = c.Out[0]
			}
			if r != rawGradient && !yield(r, array) {
				return
			}
		}
	}
}

// transferRows gathers the given rows of the weight and the states into chunks, or scatters them back.
func transferRows(c *graph.Call, chunks *[registerCount][]byte, rows []int64, width int, scatter bool) {
	for r, array := range iterateUpdatedArrays(c) {
		if width <= maxWordCopyBytes {
			transferWords(ndarray.As[uint32](chunks[r]), ndarray.As[uint32](array.Bytes()), rows, width/4, scatter)
			continue
		}
		for k, row := range rows {
			chunk, full := opbuild.GetItem(chunks[r], k, width), opbuild.GetItem(array.Bytes(), int(row), width)
			if scatter {
				copy(full, chunk)
			} else {
				copy(chunk, full)
			}
		}
	}
}

// maxWordCopyBytes is the largest row for which a word loop, whose cache misses overlap, is faster than one copy per
// row.
const maxWordCopyBytes = 16

func transferWords(chunk, full []uint32, rows []int64, width int, scatter bool) {
	for j := range width {
		for k, row := range rows {
			if offset := int(row)*width + j; scatter {
				full[offset] = chunk[k*width+j]
			} else {
				chunk[k*width+j] = full[offset]
			}
		}
	}
}

// densifyRows fills dst with consecutive rows of a row_sparse array.
func densifyRows(dst []byte, src *ndarray.Array, first, width int) {
	clear(dst)
	rows := src.Indices()
	k, _ := slices.BinarySearch(rows, int64(first))
	for ; k < len(rows) && (int(rows[k])-first)*width < len(dst); k++ {
		copy(opbuild.GetItem(dst, int(rows[k])-first, width), opbuild.GetItem(src.Bytes(), k, width))
	}
}

// copyAllRows copies between arrays of one storage type, and makes dst store every row.
func copyAllRows(dst, src *ndarray.Array, width int) {
	if dst.Storage() == ndarray.Dense {
		copy(dst.Bytes(), src.Bytes())
		return
	}
	dst.SetStoredCount(dst.Shape()[0])
	for row := range dst.Indices() {
		dst.Indices()[row] = int64(row)
	}
	densifyRows(dst.Bytes(), src, 0, width)
}
