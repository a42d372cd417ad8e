package array

import (
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
)

// SliceContiguous returns an array that shares the memory of the selected elements, if they are contiguous.
func (h *Handle) SliceContiguous(s indexing.Selection) (data *ndarray.Array, isContiguous bool) {
	start, isContiguous := s.ContiguousStart()
	if !isContiguous {
		return nil, false
	}
	spec := ndarray.DenseSpec(h.Data.DType(), s.Shape)
	return h.Data.View(spec, start*spec.DType.Size()), true
}

// Gather returns a copy of the selected elements.
func (h *Handle) Gather(s indexing.Selection) (*ndarray.Array, error) {
	source, err := h.WaitForData()
	if err != nil {
		return nil, err
	}
	selected, err := h.env.Runtime.NewArray(ndarray.DenseSpec(source.DType(), s.Shape), source.Device())
	if err != nil {
		return nil, err
	}
	s.Gather(selected, source)
	return selected, nil
}

// Scatter assigns source, broadcast and converted, to the selected elements.
func (h *Handle) Scatter(s indexing.Selection, source *Handle) error {
	broadcast, err := indexing.SelectBroadcast(source.Data.Shape(), s.Shape)
	if err != nil {
		return err
	}
	values, err := source.ToDense(h.Data.DType())
	if err != nil {
		return err
	}
	destination, err := h.WaitForData()
	if err != nil {
		return err
	}
	defer h.writeBack()
	if start, ok := s.ContiguousStart(); ok && values.Size() == 1 {
		fillPattern(destination.Bytes()[start*len(values.Bytes()):][:s.Shape.Size()*len(values.Bytes())], values.Bytes())
		destination.BumpVersion()
		return nil
	}
	if values.Size() != s.Shape.Size() || ndarray.Overlaps(values, destination) {
		if values, err = NewHandle(h.env, values).Gather(broadcast); err != nil {
			return err
		}
	}
	s.Scatter(destination, values)
	return nil
}

func fillPattern(bytes, pattern []byte) {
	for filled := copy(bytes, pattern); filled < len(bytes); filled *= 2 {
		copy(bytes[filled:], bytes[:filled])
	}
}
