package nn

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// SlidingWindow describes a sliding window, with one entry for each spatial dimension.
type SlidingWindow struct {
	kernel, stride, dilate, pad []int
	padEnd                      []int // the trailing padding, if it differs from pad
}

// completeTuple validates the length of a tuple attribute, and fills an empty one with fallback.
func completeTuple(name string, tuple *[]int, dimensions, fallback int) error {
	if len(*tuple) == 0 {
		*tuple = slices.Repeat([]int{fallback}, dimensions)
	}
	if len(*tuple) != dimensions {
		return diag.New("bad-attribute", "%s is %v, but the kernel has %s",
			name, ndarray.Shape(*tuple), diag.FormatCount(dimensions, "dimension"))
	}
	return nil
}

func checkKernelRank(kernel []int) error {
	if len(kernel) < 1 || len(kernel) > 3 {
		return diag.New("bad-attribute", "kernel is %v, but must have 1, 2 or 3 dimensions", ndarray.Shape(kernel))
	}
	return nil
}

// checkImage rejects data whose rank is not the kernel's plus a batch axis and a channel axis.
func checkImage(s *graph.Shapes, dimensions int) error {
	if data := s.In[0]; data.HasRank() && len(data) != dimensions+2 {
		return diag.New("shape-mismatch", "a kernel of %s needs data of rank %d (batch, channels, %s), but %s has shape %v",
			diag.FormatCount(dimensions, "dimension"), dimensions+2,
			diag.FormatList([]string{"depth", "height", "width"}[3-dimensions:]), s.Node.Inputs[0].Name(), data)
	}
	return nil
}

// DilatedSize returns the dilated kernel size in dimension i.
func (w SlidingWindow) DilatedSize(i int) int {
	if w.dilate == nil {
		return w.kernel[i]
	}
	return (w.kernel[i]-1)*w.dilate[i] + 1
}

// totalPadding returns the leading plus the trailing padding in dimension i.
func (w SlidingWindow) totalPadding(i int) int {
	if len(w.padEnd) > 0 {
		return w.pad[i] + w.padEnd[i]
	}
	return 2 * w.pad[i]
}

// checkFits rejects a window that is larger than the padded image in dimension i.
func (w SlidingWindow) checkFits(s *graph.Shapes, i int) error {
	if padded := s.In[0][i+2] + w.totalPadding(i); w.DilatedSize(i) > padded {
		return diag.New("shape-mismatch", "the kernel spans %d positions on axis %d, but %s has shape %v, which is %d with padding",
			w.DilatedSize(i), i+2, s.Node.Inputs[0].Name(), s.In[0], padded).WithHint("use a larger input or more padding")
	}
	return nil
}

// toKernelWindow returns the kernels.Window between two channels-last physical shapes.
func (w SlidingWindow) toKernelWindow(in, out ndarray.Shape) kernels.Window {
	return kernels.Window{
		In: padTo3D(in[1:len(in)-1], 1), Out: padTo3D(out[1:len(out)-1], 1), Kernel: padTo3D(w.kernel, 1),
		Stride: padTo3D(w.stride, 1), Dilate: padTo3D(w.dilate, 1), Pad: padTo3D(w.pad, 0),
	}
}

func padTo3D(values []int, unused int) [3]int {
	full := [3]int{unused, unused, unused}
	copy(full[3-len(values):], values)
	return full
}

// expandChannelsLast expands an operator whose layout attribute is channels-last, by transposing its first imageCount
// inputs and its result.
func expandChannelsLast(b *graph.Builder, n *graph.Node, layout string, imageCount int) []graph.Value {
	if layout == "None" || layout[1] == 'C' {
		return nil
	}
	rank := len(layout)
	axes := ndarray.Shape(sliceutil.Iota(rank))
	toChannelsFirst := graph.Attrs{"axes": slices.Concat(axes[:1], axes[rank-1:], axes[1:rank-1]).String()}
	inputs := slices.Clone(n.Inputs)
	for i := range imageCount {
		inputs[i] = b.Apply("transpose", toChannelsFirst, inputs[i])
	}
	attrs := graph.Attrs{}
	for key, value := range n.Attrs {
		if key != "layout" {
			attrs[key] = value
		}
	}
	result := b.Apply(n.Op.Name, attrs, inputs...)
	return []graph.Value{b.Apply("transpose", graph.Attrs{"axes": ndarray.ChannelsLast.Physical(axes).String()}, result)}
}

// OutputSize returns the output size in dimension i for the given input size.
func (w SlidingWindow) OutputSize(i, size int) int {
	return (size+w.totalPadding(i)-w.DilatedSize(i))/w.stride[i] + 1
}
