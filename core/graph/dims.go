package graph

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// DimsKey is the annotation that declares a shape whose sizes may have names: "batch, 3, ?, 224". Unlike in ShapeKey,
// which it overrides, 0 is a size and an empty list is a scalar.
const DimsKey = "__dims__"

// Dims returns the entries of a variable's DimsKey: numbers, names, and "?" for a size that has neither.
func (n *Node) Dims() []string {
	dims := strings.FieldsFunc(n.Attrs[DimsKey], func(r rune) bool { return r == ',' })
	return sliceutil.Map(dims, strings.TrimSpace)
}

// NamedDims maps each axis of a variable whose size has a name to that name.
func (n *Node) NamedDims() map[int]string {
	names := map[int]string{}
	for axis, dim := range n.Dims() {
		if parseDimSize(dim) == ndarray.Unknown && dim != "?" {
			names[axis] = dim
		}
	}
	return names
}

func parseDimSize(dim string) int {
	if size, err := strconv.Atoi(dim); err == nil && size >= 0 {
		return size
	}
	return ndarray.Unknown
}
