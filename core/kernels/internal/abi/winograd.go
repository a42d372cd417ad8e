package abi

import "slices"

// The matrices of one Winograd variant, as indices into an element of Matrices.
const (
	MatrixInput       = iota
	MatrixOutputGrad  // the transpose of MatrixOutput
	MatrixWeightsGrad // the transpose of MatrixWeights
	MatrixWeights
	MatrixOutput
	MatrixTaps // the left inverse of MatrixWeights
	MatrixKindCount
)

// ReadsImage reports whether a Transform with this matrix kind clips its reads to the bounds of each Patch.
func ReadsImage(kind int) bool { return kind <= MatrixOutputGrad }

// SetsEnergies reports whether a Transform by this kind of matrix sets Energies.
func SetsEnergies(kind int) bool { return kind <= MatrixWeightsGrad }

// MaxSide is the maximum dimension of a matrix, and TransformScratchLen is the length of Transform.Scratch.
const (
	MaxSide             = 6
	TransformScratchLen = MaxSide * MaxSide * MaxCols
)

// Patch holds the offsets of a Transform's source and destination rectangles. For a rectangle in an image, only rows
// Top to Bottom-1 and columns Left to Right-1 are valid: the rest reads as zero, or is not written.
type Patch struct{ Src, Dst, Top, Bottom, Left, Right int }

// Transform sets Dst = V·Src·Hᵀ for each patch, where V is Matrices[VerticalVariant][Matrix], H is
// Matrices[HorizontalVariant][Matrix], and an entry is a run of Cols elements. Epilogue applies only to MatrixOutput.
// If ReadsImage(Matrix), the results may be padded to whole vectors.
type Transform[T any] struct {
	Dst, Src, Scratch                                []T
	Patches                                          []Patch
	Matrix, VerticalVariant, HorizontalVariant, Cols int
	DstRow, DstCol, SrcRow, SrcCol                   int
	Epilogue[T]
	Energies []T // output: the sum of squares of each patch's inputs
}

// WinogradVariant is the algorithm F(Size, Taps), for one dimension.
type WinogradVariant struct{ Size, Taps int }

// WinogradVariants lists the supported variants, and Matrices holds their transforms.
var (
	WinogradVariants = []WinogradVariant{{1, 1}, {2, 3}, {4, 3}, {2, 5}}
	Matrices         = [][][][]float64{
		slices.Repeat([][][]float64{{{1}}}, MatrixKindCount), buildToomCookMatrices(3, 0, 1, -1),
		buildToomCookMatrices(3, interpolationPoints...), buildToomCookMatrices(5, interpolationPoints...),
	}
)

// interpolationPoints replace the usual ±1 and ±2: a pair on either side of 1 keeps the matrix entries closer in
// magnitude, which reduces rounding error.
var interpolationPoints = []float64{0, 0.625, -0.625, 1.5, -1.5}

// buildToomCookMatrices returns the matrices of the Toom-Cook correlation that evaluates at points and at infinity.
func buildToomCookMatrices(taps int, points ...float64) [][][]float64 {
	size := len(points) + 1
	input, weights, output := make([][]float64, size), make([][]float64, size), make([][]float64, size-taps+1)
	for i := range size {
		input[i] = make([]float64, size)
		input[i][0] = 1
		divisor := 1.0
		for j, root := range points {
			if j == i {
				continue
			}
			for k, lower := 0, 0.0; k < size; k++ { // multiplies the polynomial by x - root
				input[i][k], lower = lower-root*input[i][k], input[i][k]
			}
			if i < len(points) {
				divisor *= points[i] - root
			}
		}
		weights[i] = evaluatePowers(points, i, taps, divisor)
		for k, power := range evaluatePowers(points, i, len(output), 1) {
			output[k] = append(output[k], power)
		}
	}
	interpolation := transposeMatrix(input)[:taps] // uses only the finite points
	for _, row := range interpolation {
		row[size-1] = 0
	}
	return [][][]float64{input, transposeMatrix(output), transposeMatrix(weights), weights, output, interpolation}
}

func transposeMatrix(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, x := range row {
			t[j] = append(t[j], x)
		}
	}
	return t
}

// evaluatePowers returns 1, x, x², ... divided by divisor, for x = points[i]. At infinity, where i == len(points), only
// the highest power is nonzero.
func evaluatePowers(points []float64, i, n int, divisor float64) []float64 {
	row := make([]float64, n)
	if i == len(points) {
		row[n-1] = 1
		return row
	}
	for k, power := 0, 1.0; k < n; k, power = k+1, power*points[i] {
		row[k] = power / divisor
	}
	return row
}
