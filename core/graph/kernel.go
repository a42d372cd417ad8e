package graph

import (
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Kernel creates a primitive for one signature. Planning calls it, so it must be fast and allocate no tensor. The
// primitive only overwrites its outputs, and receives only the dtype, storage type and layout that it was written for:
// package dispatch handles requests, storage fallback and conversions.
//
// A kernel only ever overwrites its outputs, and sees only arrays of the kind that it was written for. Requests,
// storage fallback, other dtypes and other layouts are served around it, by one mechanism in package ops.
type Kernel func(sig *Signature) (*Primitive, error)

// Kernels holds an operator's kernel for each dtype that it computes in.
//
// All operands but the indices arrive in one dtype. Float16 computes as float32. Integers and bool compute as
// int64 if there is such a kernel, and else as float64.
type Kernels struct {
	Float32, Float64, Int64 Kernel
	// Int64When, if not nil, limits the Int64 kernel to the nodes for which it returns true.
	Int64When func(n *Node) bool
	// Any accepts every dtype without conversion, for operators that only move elements.
	Any Kernel
}

// SparseRule selects kernels by storage type.
//
// The rule sets each UnknownStorage in out. A known entry is the type of the caller's array: if the rule replaces it,
// the result is converted. An UnknownStorage among the inputs is an undeclared variable, which becomes dense unless
// the rule sets it. If the rule returns false, the operator falls back, and each output is cast to the type in out.
type SparseRule func(n *Node, in, out []ndarray.Storage) (Kernels, bool)

// Signature holds everything that a primitive may depend on.
type Signature struct {
	// Node supplies the operator and its attributes. Nodes with equal ones may share a primitive.
	Node *Node
	// In and Out have physical shapes: a channels-last (N, C, H, W) appears as a row-major (N, H, W, C).
	In, Out []ndarray.Spec
	// SourceDType is the dtype of the caller's values if the kernel computes in another, and otherwise unknown.
	SourceDType ndarray.DType
	// Requests holds Null, Write or InPlace for each output, or Add for one in Op.AddToOutputs.
	Requests []Request
	// Layout is the layout of the image operands.
	Layout ndarray.Layout
	// Train means that the plan computes gradients, so that weights change at every step.
	Train bool
	// DisableWinograd forces direct convolution.
	DisableWinograd bool
	Machine         *kernels.Machine
}

// Axis maps a logical image axis, which may be negative, to its physical axis.
func (s *Signature) Axis(axis, rank int) int {
	if axis < 0 {
		axis += rank
	}
	return s.Layout.Axis(axis, rank)
}

// SplitAtAxis factors a physical image shape into the sizes before, along and after a logical axis.
func (s *Signature) SplitAtAxis(shape ndarray.Shape, axis int) kernels.Axis {
	axis = s.Axis(axis, len(shape))
	return kernels.Axis{Outer: shape[:axis].Size(), Len: shape[axis], Inner: shape[axis+1:].Size()}
}

// Primitive is a kernel specialized for one signature. It holds no arrays and no state, so calls may share it.
type Primitive struct {
	// Name identifies the algorithm, if the kernel has several.
	Name string
	// Run must not allocate, except to grow a sparse or dynamic output. It is not called when all outputs are empty.
	Run func(c *Call) error
	// TempBytes is the size of Call.Temp.
	TempBytes int
	// TableBytes is the size of the primitive's index tables, which counts toward the cache's limit.
	TableBytes int
	// InPlace means that Run is correct when an output aliases an input as Op.InPlace allows. Otherwise such an output
	// is written through a temporary.
	InPlace bool
	// SkipsNull means that Run accepts nil for an output whose request is Null. Otherwise that output is a temporary.
	SkipsNull bool
	// Packing, if not nil, prepacks weights in the order in which the kernel reads them.
	Packing *Packing
}

// Packing rearranges inputs into Call.Packed. It runs again whenever one of them has been written.
type Packing struct {
	Inputs []int
	Bytes  int
	Run    func(c *Call)
}

// Mode holds the parameters that can differ between two runs of one bound call.
type Mode struct {
	// Train selects training behaviour: batch statistics and dropout.
	Train bool
	// IsRecomputation means that the step has already run. It must give the same results, and must not update state
	// again.
	IsRecomputation bool
	// Seed determines every random number of the call.
	Seed uint64
}

// Call holds the arguments of Primitive.Run. Out and Temp are uninitialized when Run begins.
type Call struct {
	Mode
	In, Out []*ndarray.Array
	Temp    []byte
	Packed  []byte
	Machine *kernels.Machine

	loop    parallelLoop
	scratch []byte
}

// Input returns the values of input i, or nil if that optional input is absent.
func (c *Call) Input[T ndarray.Element](i int) []T { return getOperandValues[T](c.In, i) }

// Output returns the values of output i, or nil if that output is not requested.
func (c *Call) Output[T ndarray.Element](i int) []T { return getOperandValues[T](c.Out, i) }

func getOperandValues[T ndarray.Element](arrays []*ndarray.Array, i int) []T {
	if i >= len(arrays) || arrays[i] == nil {
		return nil
	}
	return ndarray.Values[T](arrays[i])
}

// Scratch returns temp space whose size depends on a sparse array's entry count, and so cannot be planned. The buffer
// is reused between runs, and growing it discards its contents.
func (c *Call) Scratch(bytes int) []byte {
	if bytes > len(c.scratch) {
		c.scratch = ndarray.Allocate(bytes + bytes/4)
	}
	return c.scratch[:bytes]
}

// Parallel splits [0, n) among threads, in ranges of at least grain. Create body with the primitive: a closure created
// in Run would allocate at every step.
func (c *Call) Parallel(n, grain int, body func(c *Call, worker, lo, hi int)) {
	c.loop = parallelLoop{c, body}
	c.Machine.Parallel(n, max(grain, 1), &c.loop)
}

type parallelLoop struct {
	call *Call
	body func(c *Call, worker, lo, hi int)
}

func (l *parallelLoop) Run(worker, lo, hi int) { l.body(l.call, worker, lo, hi) }

// HashCounter returns word i of the SplitMix64 sequence for seed. It is a pure function, so results do not depend on
// the engine, the thread count or recomputation.
func HashCounter(seed, i uint64) uint64 {
	x := seed + (i+1)*0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// Uniform returns number i of the uniform sequence in [0, 1) for seed.
func Uniform(seed uint64, i int) float64 {
	return float64(int64(HashCounter(seed, uint64(i))>>11)) / (1 << 53)
}
