package graph

import (
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// The annotations with which a variable declares its spec, spelled as in MXNet's files.
const (
	ShapeKey   = "__shape__"
	DTypeKey   = "__dtype__"
	StorageKey = "__storage_type__"
)

// Declared returns the spec that a variable's annotations declare.
func (n *Node) Declared() (ndarray.Spec, error) {
	if n.Contents != nil {
		return n.Contents.Spec(), nil
	}
	spec := ndarray.UnknownSpec()
	var err error
	if _, ok := n.Attrs[DimsKey]; ok {
		spec.Shape = sliceutil.Map(n.Dims(), parseDimSize)
	} else if text, ok := n.Attrs[ShapeKey]; ok {
		var dims []int
		tuple := Attribute{Type: "tuple of int", minValue: math.Inf(-1)}
		if err := tuple.parse(reflect.ValueOf(&dims).Elem(), text); err != nil {
			return spec, n.WrapError(diag.New("bad-attribute", "%s is %q, but %w", ShapeKey, text, err))
		}
		spec.Shape = ShapeFromMXNet1(dims)
		err = spec.Shape.CheckLimits()
	}
	if text, ok := n.Attrs[DTypeKey]; ok && err == nil {
		spec.DType, err = parseCoded(text, ndarray.DTypeFromCode, ndarray.ParseDType)
	}
	if text, ok := n.Attrs[StorageKey]; ok && err == nil {
		spec.Storage, err = parseCoded(text, ndarray.StorageFromCode, ndarray.ParseStorage)
	}
	if err != nil {
		return spec, n.WrapError(err)
	}
	return spec, nil
}

// Declare returns the annotations that declare the known parts of a spec.
func Declare(spec ndarray.Spec) Attrs {
	attrs := Attrs{}
	if spec.Shape.HasRank() && len(spec.Shape) > 0 {
		attrs[ShapeKey] = ndarray.Shape(sliceutil.Map(spec.Shape, func(d int) int { return max(d, 0) })).String()
	}
	if spec.DType != ndarray.UnknownDType {
		attrs[DTypeKey] = strconv.Itoa(spec.DType.Code())
	}
	if spec.Storage != ndarray.UnknownStorage {
		attrs[StorageKey] = strconv.Itoa(spec.Storage.Code())
	}
	return attrs
}

// ShapeFromMXNet1 converts an MXNet 1.x shape attribute, in which 0 is an unknown size and () an unknown rank.
func ShapeFromMXNet1(dims []int) ndarray.Shape {
	if len(dims) == 0 {
		return ndarray.UnknownShape()
	}
	shape := slices.Clone(dims)
	for i, d := range shape {
		if d == 0 {
			shape[i] = ndarray.Unknown
		}
	}
	return shape
}

// parseCoded parses a name or a numeric code. Code -1 means unknown.
func parseCoded[T any](text string, byCode func(int) (T, error), byName func(string) (T, error)) (T, error) {
	code, err := strconv.Atoi(text)
	if err != nil {
		return byName(text)
	}
	if code == -1 {
		var unknown T
		return unknown, nil
	}
	return byCode(code)
}
