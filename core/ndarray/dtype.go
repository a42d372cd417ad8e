package ndarray

import (
	"slices"
	"strings"

	"github.com/x448/float16"

	"github.com/glassnet/glassnet/core/diag"
)

// DType is an element type. The zero value means "not known yet".
type DType uint8

// The element types, in the order of MXNet's type codes.
const (
	UnknownDType DType = iota
	Float32
	Float64
	Float16
	Uint8
	Int32
	Int8
	Int64
	Bool
	Int16
	Uint16
)

var dtypeNames = []string{"unknown", "float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool", "int16", "uint16"}

// Element is a Go type that an array can hold.
type Element interface {
	float32 | float64 | float16.Float16 | uint8 | int32 | int8 | int64 | bool | int16 | uint16
}

// DTypes lists every element type.
func DTypes() []DType {
	return []DType{Float32, Float64, Float16, Uint8, Int32, Int8, Int64, Bool, Int16, Uint16}
}

// DTypeOf returns the dtype of the Go type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *float16.Float16:
		return Float16
	case *uint8:
		return Uint8
	case *int32:
		return Int32
	case *int8:
		return Int8
	case *int64:
		return Int64
	case *int16:
		return Int16
	case *uint16:
		return Uint16
	}
	return Bool
}

// ParseDType parses a name such as "float32".
func ParseDType(name string) (DType, error) { return parseName[DType]("dtype", name, dtypeNames) }

// DTypeFromCode returns the dtype of an MXNet type code.
func DTypeFromCode(code int) (DType, error) {
	if code < 0 || code >= len(dtypeNames)-1 {
		return UnknownDType, diag.New("bad-dtype", "the dtype code %d is not one of %s", code, diag.FormatList(dtypeNames[1:]))
	}
	return DType(code + 1), nil
}

// Code returns MXNet's type code.
func (t DType) Code() int { return int(t) - 1 }

func (t DType) String() string { return dtypeNames[t] }

// MarshalText writes the type's name.
func (t DType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Size is the width of one element in bytes.
func (t DType) Size() int { return int([...]uint8{0, 4, 8, 2, 1, 4, 1, 8, 1, 2, 2}[t]) }

// IsFloat reports whether the type is a floating-point one.
func (t DType) IsFloat() bool { return t >= Float32 && t <= Float16 }

// IsSigned reports whether the type has negative values.
func (t DType) IsSigned() bool { return t != Uint8 && t != Uint16 && t != Bool }

// parseName returns the index of name in names. Index 0 is reserved for "unknown".
func parseName[T ~uint8](kind, name string, names []string) (T, error) {
	if i := slices.Index(names, strings.ToLower(strings.TrimSpace(name))); i > 0 {
		return T(i), nil
	}
	return 0, diag.New("bad-name", "%q is not a %s", name, kind).Suggest(name, names[1:])
}
