package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// TempRegion is a range of a primitive's temp space.
type TempRegion[T ndarray.Element] struct{ from, to int }

// ReserveTemp appends a region of n elements to p's temp space.
func ReserveTemp[T ndarray.Element](p *graph.Primitive, n int) TempRegion[T] {
	from, bytes := p.TempBytes, n*ndarray.DTypeOf[T]().Size()
	p.TempBytes += ndarray.Align(bytes)
	return TempRegion[T]{from, from + bytes}
}

// Values returns the region's elements in c.
func (r TempRegion[T]) Values(c *graph.Call) []T { return ndarray.As[T](c.Temp[r.from:r.to]) }

// CombinePerOutput combines kernels that each write one output. Only those of requested outputs run, and one that
// overwrites an input runs last.
func CombinePerOutput(parts ...graph.Kernel) graph.Kernel {
	return func(sig *graph.Signature) (*graph.Primitive, error) {
		combined := &graph.Primitive{SkipsNull: true}
		var first, last []*graph.Primitive
		for i, request := range sig.Requests {
			if request == graph.Null || sig.Out[i].Shape.Size() == 0 {
				continue
			}
			part, err := parts[i](sig)
			if err != nil {
				return nil, err
			}
			combined.TempBytes = max(combined.TempBytes, part.TempBytes)
			if combined.Name == "" {
				combined.Name = part.Name
			}
			if request == graph.InPlace {
				last = append(last, part)
			} else {
				first = append(first, part)
			}
		}
		combined.InPlace = len(last) == 1 && last[0].InPlace
		ordered := slices.Concat(first, last)
		combined.Run = func(c *graph.Call) error {
			for _, part := range ordered {
				if err := part.Run(c); err != nil {
					return err
				}
			}
			return nil
		}
		return combined, nil
	}
}
