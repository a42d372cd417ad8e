package abi

// Clamp limits a result to [Low, High] if Enabled.
type Clamp[T any] struct {
	Enabled   bool
	Low, High T
}

// Gate zeroes a gradient unless Low < Y*Scale + Shift < High. If Scale is empty it tests Y itself; an empty Y disables
// it.
type Gate[T any] struct {
	Y, Scale, Shift []T
	Low, High       T
}

// Combine sets the dense matrix Dst to g*A + X*B + C + Residual, and Gated to g, where g is G masked by Gate. Gated, X
// and Residual may be empty. The channels are the columns or, if Planar, the rows.
type Combine[T any] struct {
	Dst, Gated, G, X, Residual []T
	A, B, C                    []T
	Rows, Cols                 int
	Planar                     bool
	Gate                       Gate[T]
	Clamp                      Clamp[T]
}

// NormOp is a pass of layer normalization, where n is (X-Mean)/Deviation.
type NormOp int

// The passes.
const (
	NormForward     NormOp = iota // computes Mean and Deviation, and sets Dst = n*Gamma + Beta
	NormGradData                  // sets Dst to X's gradient
	NormGradWeights               // adds G*n to Gamma and G to Beta
)

// Norm runs one pass of layer normalization over Rows rows.
type Norm[T any] struct {
	Dst, X, G, Gamma, Beta, Mean, Deviation []T
	Op                                      NormOp
	Rows, Cols, RowStep                     int
	Eps, InverseCols                        T
}
