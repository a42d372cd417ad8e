package tensor

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// The names of the layout conversions that the layout pass inserts.
const (
	ToChannelsLastName  = "_to_channels_last"
	ToChannelsFirstName = "_to_plain"
)

// registerLayoutConversions marks only one side of each conversion as an image, so the kernel sees both physical
// shapes and transposes between them.
func registerLayoutConversions(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: ToChannelsLastName, Internal: true,
		Doc:    "Stores an image with its channels innermost. Its values and shape stay the same.",
		Inputs: opbuild.DataInput, Shape: graph.SameShape, Layouts: &graph.Layouts{Native: true, FixedIn: []int{0}},
		BatchSplit: opbuild.SplitAllInputs,
		Dense: graph.Kernels{Any: func(sig *graph.Signature) (*graph.Primitive, error) {
			logical := sig.In[0].Shape
			return newTransposePrimitive(logical[0], logical[1], logical[2:].Size()), nil
		}},
	})
	registry.MustAdd(&graph.Op{
		Name: ToChannelsFirstName, Internal: true,
		Doc:    "Stores a channels-last image in row-major order. Its values and shape stay the same.",
		Inputs: opbuild.DataInput, Shape: graph.SameShape, Layouts: &graph.Layouts{Native: true, FixedOut: []int{0}},
		BatchSplit: opbuild.SplitAllInputs,
		Dense: graph.Kernels{Any: func(sig *graph.Signature) (*graph.Primitive, error) {
			logical := sig.Out[0].Shape
			return newTransposePrimitive(logical[0], logical[2:].Size(), logical[1]), nil
		}},
	})
}

func newTransposePrimitive(batch, rows, columns int) *graph.Primitive {
	return &graph.Primitive{Run: func(c *graph.Call) error {
		ndarray.Transpose(c.Machine, c.Out[0], c.In[0], batch, rows, columns)
		return nil
	}}
}
