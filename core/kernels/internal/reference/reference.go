// Package reference implements every kernel in Go. It is the baseline for the generated code, and runs for float64 and
// on processors without a back end. Package abi specifies each kernel. These kernels are bounds-checked, so running a
// driver on them also checks its addressing.
package reference

// Float is an element type.
type Float interface{ float32 | float64 }

// lanes is abi.TileGo.Lanes.
const lanes = 8
