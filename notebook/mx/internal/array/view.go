package array

import (
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
)

// view emulates a strided view, which ndarray.Array cannot represent, with a copy that is synchronized in both directions.
type view struct {
	parent    *Handle
	selection indexing.Selection
	data      *ndarray.Array
	version   uint64 // the parent's version at the last synchronization
}

// SyncView updates a strided view if its parent has been written since the last synchronization.
func (h *Handle) SyncView() {
	if v := h.view; v != nil {
		v.parent.SyncView()
		if parent := v.parent.Data; parent.Version() != v.version {
			v.selection.Gather(v.data, parent)
			v.version = parent.Version()
		}
	}
}

// writeBack propagates a write to a strided view to its parent.
func (h *Handle) writeBack() {
	if v := h.view; v != nil {
		v.selection.Scatter(v.parent.Data, v.data)
		v.parent.writeBack()
		v.version = v.parent.Data.Version()
	}
}

// IsStridedView reports whether Data is a copy that emulates a strided view.
func (h *Handle) IsStridedView() bool { return h.view != nil }

// NewView returns a handle whose elements are the selected ones of h: a write through either is visible through both.
func (h *Handle) NewView(s indexing.Selection) (*Handle, error) {
	if data, isContiguous := h.SliceContiguous(s); isContiguous {
		return &Handle{Data: data, env: h.env, view: h.view}, nil
	}
	data, err := h.Gather(s)
	if err != nil {
		return nil, err
	}
	return &Handle{Data: data, env: h.env, view: &view{h, s, data, h.Data.Version()}}, nil
}

// NewReshapedView returns a handle to reshaped, a result of ReshapeData. As in NumPy, it is a copy if no strides
// could express the new shape.
func (h *Handle) NewReshapedView(reshaped *ndarray.Array) *Handle {
	if v := h.view; v != nil && v.selection.Shape.Equal(h.Data.Shape()) && !v.selection.CanReshapeWithoutCopy(reshaped.Shape()) {
		h.SyncView()
		return NewHandle(h.env, reshaped.Clone())
	}
	return &Handle{Data: reshaped, env: h.env, view: h.view}
}
