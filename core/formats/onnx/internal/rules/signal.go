package rules

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

// addSignalRules lowers Fourier transforms to a GEMM with a table of sines and cosines, which is adequate for short
// frames.
func addSignalRules(table lower.RuleTable) {
	table.Define("DFT", "input dft_length axis", func(c *lower.Call) *lower.Expr {
		x, axis := c.Input(0).RequireMinRank(2), -2
		if c.HasAttr("axis") || c.OptionalInput(2) != nil || x.Rank() > 3 && !c.IsOpsetAtLeast(20) {
			axis = c.IntArg("axis", 2, 1)
		}
		c.Require(x.NormalizeAxis(axis) < x.Rank()-1, "axis must not be the last axis, which holds the real and imaginary parts")
		length, isInverse, oneSided := x.Shape[x.NormalizeAxis(axis)], c.BoolAttr("inverse"), c.BoolAttr("onesided")
		if isInverse && oneSided {
			length = 2 * (length - 1)
		}
		return applyDFT(x.MoveAxis(axis, -2), c.IntArg("dft_length", 1, length), isInverse, oneSided).MoveAxis(-2, axis)
	})
	table.Define("STFT", "signal frame_step window frame_length", func(c *lower.Call) *lower.Expr {
		signal, step, window := c.Input(0).RequireRank(3, 3), c.Input(1).Int(), c.OptionalInput(2)
		if window == nil {
			window = signal.Coerce(1).Broadcast(c.Input(3).RequireSingle().Ints())
		}
		length := window.Size()
		c.Require(step > 0 && length <= signal.Shape[1],
			"frame_length %d and frame_step %d are invalid for a signal of shape %v", length, step, signal.Shape)
		starts := c.Arange((signal.Shape[1]-length)/step+1, 0, 2).Mul(step)
		frames := signal.Take(1, starts.Add(c.Arange(length, 1, 2))).Mul(window.AlignToAxis(0, 2))
		return applyDFT(frames, length, false, c.IntAttr("onesided", 1) != 0)
	})
}

// applyDFT transforms along the second axis from the end. The last holds a real part, and may hold an imaginary one.
// If oneSided, the forward transform returns half the spectrum, and the inverse maps that half to a real signal.
func applyDFT(t *lower.Expr, length int, isInverse, oneSided bool) *lower.Expr {
	last := t.Rank() - 1
	t.Call.Require(length > 0 && (t.Shape[last] == 1 || t.Shape[last] == 2),
		"the transform length (%d) must be positive, and the last axis of shape %v must have size 1 or 2", length, t.Shape)
	in, out := length, length
	if oneSided && isInverse {
		in = length/2 + 1
	} else if oneSided {
		out = length/2 + 1
	}
	in = min(in, t.Shape[last-1])
	t = t.Slice(last-1, 0, in)
	newWaveTable := func(wave func(float64) float64) *lower.Expr {
		return t.Call.NewTable(t.DType, ndarray.Shape{in, out}, func(i int) float64 {
			angle := 2 * math.Pi * float64(i/out*(i%out)%length) / float64(length)
			if !isInverse {
				return wave(-angle)
			}
			if oneSided && 2*(i/out)%length != 0 { // the bin also accounts for its omitted conjugate
				return wave(angle) * 2 / float64(length)
			}
			return wave(angle) / float64(length)
		})
	}
	cos, sin := newWaveTable(math.Cos), newWaveTable(math.Sin)
	re, im := t.Index(last, 0).MatMul(cos), t.Index(last, 0).MatMul(sin)
	if t.Shape[last] == 2 {
		re, im = re.Sub(t.Index(last, 1).MatMul(sin)), im.Add(t.Index(last, 1).MatMul(cos))
	}
	if oneSided && isInverse {
		return t.Call.Stack(last, re)
	}
	return t.Call.Stack(last, re, im)
}
