package kernels

// Axis views an array as (Outer, Len, Inner). The Len indices are called channels; channels-last has Inner 1.
type Axis struct{ Outer, Len, Inner int }

func (axis Axis) size() int { return axis.Outer * axis.Len * axis.Inner }
