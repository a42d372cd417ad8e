package reduce

import (
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// Attrs are the attributes that select the axes of a reduction.
type Attrs struct {
	Axes     []int `attr:"axis" default:"None" doc:"The axes to reduce; by default all."`
	KeepDims bool  `attr:"keepdims" default:"False" doc:"Whether the reduced axes stay, with size one."`
	Exclude  bool  `attr:"exclude" default:"False" doc:"Whether to reduce all axes except those in axis."`
}

// NewAxisAttrs returns the attributes that reduce one axis, or all axes if axis is nil.
func NewAxisAttrs(axis *int, keepDims bool) *Attrs {
	if axis == nil {
		return &Attrs{KeepDims: keepDims}
	}
	return &Attrs{Axes: []int{*axis}, KeepDims: keepDims}
}

// getReducedAxes returns a mask of the axes to reduce.
func (a *Attrs) getReducedAxes(data ndarray.Shape) ([]bool, error) {
	isReduced, err := opbuild.ResolveAxes(data, "axis", a.Axes)
	for axis := range isReduced {
		isReduced[axis] = len(a.Axes) == 0 || isReduced[axis] != a.Exclude
	}
	return isReduced, err
}

// InferShape returns the output shape for an input of shape data.
func (a *Attrs) InferShape(data ndarray.Shape) (ndarray.Shape, error) {
	isReduced, err := a.getReducedAxes(data)
	if err != nil {
		return nil, err
	}
	if a.KeepDims {
		return opbuild.CollapseAxes(data, isReduced), nil
	}
	var out ndarray.Shape
	for axis, size := range data {
		if !isReduced[axis] {
			out = append(out, size)
		}
	}
	return opbuild.EnsureRankOne(out), nil
}

// alignResult reshapes result to the rank of data, with size 1 on the reduced axes.
func (a *Attrs) alignResult(result opbuild.View, data ndarray.Shape) opbuild.View {
	if a.KeepDims {
		return result
	}
	isReduced, _ := a.getReducedAxes(data)
	return result.Reshape(opbuild.CollapseAxes(data, isReduced)...)
}

// hasCSRKernel reports whether MXNet has a csr kernel for this reduction.
func (a *Attrs) hasCSRKernel() bool {
	return len(a.Axes) == 1 && (a.Axes[0] == 0 || a.Axes[0] == 1) && !a.KeepDims && !a.Exclude
}
