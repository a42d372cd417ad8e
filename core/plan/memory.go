package plan

// LiveRange is the interval during which a value, and the values that overwrite it in place, occupy a buffer.
type LiveRange struct {
	Values []*Value
	// First and Last are inclusive step indices. Last is len(Plan.Steps) for a graph output.
	First, Last int
	Bytes       int
	// PerMicroBatch means that the range lies within one MicroBatchLoop, and Bytes is the size of one micro-batch.
	PerMicroBatch bool
	Buffer        *Buffer
	// Reason is a predicate that explains the choice of Buffer, such as "reuses the buffer of x".
	Reason string
}

// Buffer is an address range of the arena. A pooled buffer has consecutive live ranges, a buffer placed by offset has
// one, and temp space has none.
type Buffer struct {
	ID            int
	Offset, Bytes int
	LiveRanges    []*LiveRange
	// Predecessors lists the buffers that most recently occupied its addresses.
	Predecessors []*Buffer
}

// Bytes holds a plan's memory sizes. Sparse values are sized at run time, and are not counted.
type Bytes struct {
	// Intermediate is reserved for operators' outputs: the size of the pool, or the peak with offset placement.
	Intermediate int `json:"intermediate"`
	// Workspace is the largest temp space: kernels' scratch memory, and temporaries for fallbacks and conversions.
	Workspace int `json:"workspace"`
	// Arena holds both, with alignment. LowerBound is its peak of live bytes.
	Arena      int `json:"arena"`
	LowerBound int `json:"lower_bound"`
	// Variables is the inputs, weights and auxiliary states. Packed is the persistent data derived from weights,
	// mostly copies in the kernels' packed layouts.
	Variables int `json:"variables"`
	Packed    int `json:"packed"`
	// Gradients is the gradient arrays and the head gradients.
	Gradients int `json:"gradients"`
	// Optimizer is the state of Options.Optimizer.
	Optimizer int `json:"optimizer"`
	Total     int `json:"total"`
}

// LiveBytes returns the live bytes of the arena during each step, temp space included.
func (p *Plan) LiveBytes() []int {
	deltas := make([]int, len(p.Steps)+2)
	for _, buffer := range p.Buffers {
		for _, liveRange := range buffer.LiveRanges {
			deltas[liveRange.First] += liveRange.Bytes
			deltas[liveRange.Last+1] -= liveRange.Bytes
		}
	}
	liveBytes, valueBytes := make([]int, len(p.Steps)), 0
	for i, step := range p.Steps {
		valueBytes += deltas[i]
		liveBytes[i] = valueBytes + step.TempBytes()
	}
	return liveBytes
}

// SumVariableBytes returns the total size of the dense variables of Source.
func (p *Plan) SumVariableBytes() (bytes int) {
	for _, n := range p.Source.Variables() {
		bytes += DenseBytes(*p.Specs.Of(n.Out(0)))
	}
	return bytes
}
