// Package npy reads and writes NumPy's .npy and .npz files.
package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

const (
	magic = "\x93NUMPY"
	// maxHeaderBytes far exceeds the header of any numeric array.
	maxHeaderBytes = 1 << 16
)

var typeCodes = map[ndarray.DType]string{
	ndarray.Float32: "f4", ndarray.Float64: "f8", ndarray.Float16: "f2", ndarray.Uint8: "u1",
	ndarray.Int32: "i4", ndarray.Int8: "i1", ndarray.Int64: "i8", ndarray.Bool: "b1",
	ndarray.Int16: "i2", ndarray.Uint16: "u2",
}

// widenedDTypes maps the NumPy integer types that MXNet lacks to the dtypes in which they are read.
var widenedDTypes = map[string]ndarray.DType{"i2": ndarray.Int32, "u2": ndarray.Int32, "u4": ndarray.Int64, "u8": ndarray.Int64}

var (
	descrPattern        = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)(\w*)`)
	fortranOrderPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern        = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\sL,]*)\)`)
)

type header struct {
	spec                    ndarray.Spec
	typeCode                string // a kind letter and a size in bytes, such as "f4"
	bigEndian, fortranOrder bool
}

// Read reads size bytes of a .npy file, in either byte order and in C or Fortran order.
// Integers of a type that MXNet lacks are widened.
func Read(r io.Reader, size int64) (*ndarray.Array, error) {
	limited := &io.LimitedReader{R: r, N: size}
	text, err := readHeaderText(limited)
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil, err
	}
	elementBytes := int(h.typeCode[1] - '0')
	storedBytes := h.spec.Shape.Size() * elementBytes
	if int64(storedBytes) > limited.N {
		return nil, diag.New("bad-file", "the file is truncated: %v requires %s, but only %s remain",
			h.spec, diag.Bytes(storedBytes), diag.Bytes(int(limited.N)))
	}
	array := ndarray.Zeros(h.spec.DType, h.spec.Shape...)
	if _, err := io.ReadFull(limited, array.Bytes()[:storedBytes]); err != nil {
		return nil, diag.New("bad-file", "the values cannot be read: %w", err)
	}
	if h.bigEndian {
		for value := range slices.Chunk(array.Bytes()[:storedBytes], elementBytes) {
			slices.Reverse(value)
		}
	}
	if err := widenIntegers(array, h.typeCode); err != nil {
		return nil, err
	}
	if h.spec.DType == ndarray.Bool {
		for i, b := range array.Bytes() {
			array.Bytes()[i] = min(b, 1)
		}
	}
	if h.fortranOrder {
		return convertToRowMajor(array), nil
	}
	return array, nil
}

// widenIntegers converts in place the values of NumPy type code, which are packed at the start of a's buffer.
func widenIntegers(a *ndarray.Array, code string) error {
	switch data := a.Bytes(); code {
	case "i2":
		widenInPlace(ndarray.As[int32](data), ndarray.As[int16](data))
	case "u2":
		widenInPlace(ndarray.As[int32](data), ndarray.As[uint16](data))
	case "u4":
		widenInPlace(ndarray.As[int64](data), ndarray.As[uint32](data))
	case "u8":
		if index := slices.IndexFunc(ndarray.As[int64](data), func(x int64) bool { return x < 0 }); index >= 0 {
			return diag.New("bad-dtype", "the uint64 value %d does not fit in int64", ndarray.As[uint64](data)[index])
		}
	}
	return nil
}

func widenInPlace[Wide int32 | int64, Narrow int16 | uint16 | uint32](wide []Wide, narrow []Narrow) {
	for i := len(wide) - 1; i >= 0; i-- {
		wide[i] = Wide(narrow[i])
	}
}

func readHeaderText(r io.Reader) (string, error) {
	truncatedErr := diag.New("bad-file", "the file is empty, or truncated within its header")
	var preamble [len(magic) + 6]byte
	if _, err := io.ReadFull(r, preamble[:len(magic)+4]); err != nil {
		return "", truncatedErr
	}
	if string(preamble[:len(magic)]) != magic {
		return "", diag.New("bad-file", "not a .npy file: the magic string is %q", preamble[:len(magic)])
	}
	if preamble[len(magic)] > 1 { // from format version 2, the header length has four bytes
		if _, err := io.ReadFull(r, preamble[len(magic)+4:]); err != nil {
			return "", truncatedErr
		}
	}
	length := binary.LittleEndian.Uint32(preamble[len(magic)+2:])
	if length > maxHeaderBytes {
		return "", diag.New("too-large", "the header length is %d bytes, which exceeds the limit of %d", length, maxHeaderBytes)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return "", truncatedErr
	}
	return string(text), nil
}

func parseHeader(text string) (header, error) {
	descr, order, dims := descrPattern.FindStringSubmatch(text), fortranOrderPattern.FindStringSubmatch(text),
		shapePattern.FindStringSubmatch(text)
	if descr == nil || order == nil || dims == nil {
		return header{}, diag.New("bad-file", "the header %.100q does not describe a numeric array", strings.TrimSpace(text))
	}
	h := header{ndarray.DenseSpec(widenedDTypes[descr[2]], nil), descr[2], descr[1] == ">", order[1] == "True"}
	for dtype, code := range typeCodes {
		if code == descr[2] && h.spec.DType == ndarray.UnknownDType {
			h.spec.DType = dtype
		}
	}
	if h.spec.DType == ndarray.UnknownDType {
		return h, diag.New("bad-dtype", "the NumPy dtype %q is not one of %v", descr[2], ndarray.DTypes()).
			WithHint("convert the array with astype before saving")
	}
	for _, dim := range strings.FieldsFunc(dims[1], func(r rune) bool { return r < '0' || r > '9' }) {
		d, _ := strconv.Atoi(dim) // overflow yields MaxInt, which Check rejects
		h.spec.Shape = append(h.spec.Shape, d)
	}
	return h, h.spec.Check()
}

// convertToRowMajor returns a row-major copy of a, whose buffer is in column-major order.
func convertToRowMajor(a *ndarray.Array) *ndarray.Array {
	shape, elementBytes := a.Shape(), a.DType().Size()
	result, strides, index := ndarray.Zeros(a.DType(), shape...), make([]int, len(shape)), make([]int, len(shape))
	for axis := range shape {
		strides[axis] = shape[axis+1:].Size() * elementBytes
	}
	offset := 0
	for element := range slices.Chunk(a.Bytes(), elementBytes) {
		copy(result.Bytes()[offset:], element)
		for axis := range shape {
			index[axis]++
			if offset += strides[axis]; index[axis] < shape[axis] {
				break
			}
			offset, index[axis] = offset-shape[axis]*strides[axis], 0
		}
	}
	return result
}

// Write writes a .npy file. A sparse array is converted to dense.
func Write(w io.Writer, a *ndarray.Array) error {
	if a.Storage().IsSparse() {
		var err error
		if a, err = ndarray.Convert(a, a.DType(), ndarray.Dense); err != nil {
			return err
		}
	}
	byteOrder := "<"
	if a.DType().Size() == 1 {
		byteOrder = "|"
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': %v, }", byteOrder, typeCodes[a.DType()], a.Shape())
	const preambleBytes = len(magic) + 4
	text += strings.Repeat(" ", ndarray.Align(preambleBytes+len(text)+1)-preambleBytes-len(text)-1) + "\n"
	preamble := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(preamble, text...)); err != nil {
		return err
	}
	_, err := w.Write(a.Bytes())
	return err
}
