// Package abi defines the interface between the drivers, the reference kernels and the generator: the kernel IDs, the
// argument structs and the register tiles. Counts, offsets and steps are in elements. Generated code checks no bounds.
package abi

// Kernel is the ID of a generated routine.
type Kernel int32

// The kernels. Each takes the struct of its name, except that GEMM and WindowReduce take a LoopNest, and
// SparseTransposed takes a Sparse.
const (
	KernelGEMM Kernel = iota
	KernelWindowReduce
	KernelWindowScatter
	KernelDot
	KernelTranspose
	KernelCopy
	KernelUnary
	KernelBinary
	KernelReduce
	KernelSoftmax
	KernelTransform
	KernelSparse
	KernelSparseTransposed
	KernelCombine
	KernelNorm
	KernelLSTM
	KernelRowMinMax
	KernelBitPack
	KernelArgMaxPool
)

// The widths of the widest vector and of the widest tile.
const (
	MaxLanes = 16
	MaxCols  = 64
)

// Tile is an instruction set's vector width, and the block of a GEMM's output that it accumulates in registers.
type Tile struct{ Lanes, Rows, Vectors int }

// Has32Registers reports whether the instruction set has 32 vector registers instead of 16.
func (t Tile) Has32Registers() bool { return t.Rows*t.Vectors > 16 }

// Cols is the width of the block.
func (t Tile) Cols() int { return t.Lanes * t.Vectors }

// The tiles leave registers for one row of B, one element of A and, where multiply-add is not fused, the product.
var (
	TileGo      = Tile{Lanes: 8, Rows: 1, Vectors: 1}
	TileAVX2    = Tile{Lanes: 8, Rows: 6, Vectors: 2}
	TileAVX512  = Tile{Lanes: 16, Rows: 6, Vectors: 4}
	TileSIMD128 = Tile{Lanes: 4, Rows: 4, Vectors: 2}
	TileNEON    = Tile{Lanes: 4, Rows: 6, Vectors: 4}
)

// Row holds the offsets of an output row's first input element and of its first output element.
type Row struct{ In, Out int }

// Loop is one level of a reduction: N iterations, with step A in the first operand and step B in the second.
type Loop struct{ N, A, B int }

// Unroll is the unroll factor of GEMM's innermost loop.
const Unroll = 4

// WindowOp is the reduction that WindowReduce applies to a window, and that WindowScatter differentiates.
type WindowOp int

// The window operations.
const (
	WindowWeightedSum WindowOp = iota // Σ A*B
	WindowMax
	WindowSum
	WindowCorrelate // WindowReduce only: B[j+col] += A[row.In+i+col] * C[row.Out+col]
)

// Epilogue is applied to each sum before it is stored: add the column's Bias and the Residual element at the output
// offset, then clamp. Either slice may be empty, and Residual may alias the output.
type Epilogue[T any] struct {
	Bias, Residual []T
	Clamp          Clamp[T]
}

// LoopNest sums over Loops for every row and column, where (i, j) are the loops' offsets into A and B:
//
//	GEMM:         C[row.Out+col] = Σ A[row.In+i + p*PanelInputStep] * B[j + p*PanelStep + col%PanelWidth]
//	WindowReduce: C[row.Out+col] = Σ A[row.In+i+col] * B[j+col]
//
// with p = col/PanelWidth. GEMM reads B in whole vectors, even past the last column.
type LoopNest[T any] struct {
	A, B, C []T
	Rows    []Row
	Loops   [4]Loop // outermost first
	Cols    int
	Epilogue[T]

	PanelWidth, PanelStep int // GEMM only; PanelWidth is at most the tile's width
	PanelInputStep        int // GEMM only: nonzero if each panel is a group with its own inputs
	PrefetchLen           int // GEMM only: elements of the next panel to prefetch per Unroll iterations
	FullTileCount         int // GEMM only: leading full-height tiles of Rows; 0 unless both outer loops have N == 1

	Op                WindowOp // WindowReduce only
	InitialMax, Scale T        // for WindowMax and WindowSum respectively
}

// WindowScatter adds DDst[row.Out+col] to DSrc[row.In+i+col]: for WindowSum, times Scale at every i; for WindowMax,
// only at the first i where Src equals Dst.
type WindowScatter[T any] struct {
	DSrc, DDst, Src, Dst []T
	Rows                 []Row
	Loops                [4]Loop
	Cols                 int
	Op                   WindowOp
	Scale                T
	Disjoint             bool // no windows overlap, so DSrc holds zeros and need not be read
}

// Dot sets C[i*CStep+j] = Σ A[i*K+k] * B[j*K+k], for i below M and j below N.
type Dot[T any] struct {
	A, B, C        []T
	M, N, K, CStep int
	Epilogue[T]
}

// Block is Count matrices of Rows×Cols, with their row steps and batch steps.
type Block[T any] struct {
	Dst, Src           []T
	Count, Rows, Cols  int
	DstStep, SrcStep   int
	DstBatch, SrcBatch int
}

// Copy copies the rows of a Block.
type Copy[T any] struct {
	Block[T]
	Padded bool // pad each row with zeros to a whole vector
}

// Transpose writes column c of a Block as a row at c%Period*DstStep + c/Period*PeriodStep.
type Transpose[T any] struct {
	Block[T]
	Period, PeriodStep int
	Padded             bool // pad each written row with zeros to a whole vector; rows are written in order
}

// UnaryOp is a function of one element and two parameters.
type UnaryOp int

// The unary functions, which package kernels describes.
const (
	Relu UnaryOp = iota
	LeakyRelu
	Clip
	Affine
	Abs
	Negate
	Square
	Cube
	Floor
	Sqrt
	Exp
	Log
	Log1p
	Sigmoid
	Tanh
	Erf
	Gelu
	Silu
	HardSwish
	Sin
	Cos
	UnaryOpCount int = iota
)

// MaxTrigArgument is the largest magnitude for which the generated Sin and Cos are accurate.
const MaxTrigArgument = 4096

// Unary sets Dst[i] = Op(Src[i], P, Q) for the Cols elements that start at each row's Out.
type Unary[T any] struct {
	Dst, Src []T
	Rows     []Row
	Cols     int
	Op       UnaryOp
	P, Q     T
}

// BinaryOp is a function of two elements.
type BinaryOp int

// The functions of two elements, which package kernels describes.
const (
	Add BinaryOp = iota
	Sub
	Mul
	Div
	Max
	Min
	PRelu
	ReluGrad
	SigmoidGrad
	TanhGrad
	GeluGrad
	BinaryOpCount int = iota
)

// Operand is an input of Binary.
type Operand[T any] struct {
	Data        []T
	RowStep     int
	Scalar      bool        // one element is broadcast over each row
	SplatBuffer [MaxLanes]T // scratch for the broadcast element
}

// Binary sets the dense matrix Dst to Op(In[0], In[1]).
type Binary[T any] struct {
	Dst        []T
	Rows, Cols int
	Op         BinaryOp
	In         [2]Operand[T]
}

// ReduceOp selects the sums that Reduce computes, where d is X - Center.
type ReduceOp int

// The reductions.
const (
	ReduceSum      ReduceOp = iota // Σ X
	ReduceMoments                  // Σ d and Σ d*d
	ReduceProducts                 // Σ G and Σ G*d, with G masked by Gate
	ReduceOpCount  int      = iota
)

// Reduce adds each channel's two sums to Sums and ProductSums. Channel c has the elements row*RowStep + c*ChannelStep +
// i, for i < RunLen. RunLen is 1 if ChannelStep is 1.
type Reduce[T any] struct {
	Sums, ProductSums, X, G, Center []T
	Op                              ReduceOp
	Rows, RowStep                   int
	Channels, ChannelStep, RunLen   int
	Gate                            Gate[T]
}

// RowMinMax sets Dst[row] = Sign * max(Sign * Src[row]), and propagates NaN.
type RowMinMax[T any] struct {
	Dst, Src []T
	Cols     int
	Sign     T
}

// Softmax normalizes Scale*Src along Len, in the first Cols columns of Count matrices of Len×Inner. If G is not empty,
// it computes the input gradient instead, and Src is the softmax output.
type Softmax[T any] struct {
	Dst, Src, G             []T
	Count, Len, Inner, Cols int
	Scale                   T
}
