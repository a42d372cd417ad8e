// Package ndarray holds arrays: their element types, storage types and layouts, and the casts between them.
//
// An array does no locking. Elements are in the machine's byte order, which is little-endian on every target.
package ndarray

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
)

// Array is an n-dimensional array, dense or sparse.
type Array struct {
	spec    Spec
	device  Device
	memory  *Memory
	data    []byte  // the stored values
	indices []int64 // row_sparse: the stored rows; csr: each entry's column
	indptr  []int64 // csr: each row's start offset, then the entry count

	// SparseOrigin names the call that first produced the sparse values, for fallback messages. It may be empty.
	SparseOrigin string
}

// New returns an array of zeros. A sparse one stores nothing.
func New(spec Spec) (*Array, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if spec.Storage == Dense {
		return Wrap(spec, Allocate(spec.Bytes())), nil
	}
	a := Wrap(spec, nil)
	if spec.Storage == CSR {
		a.indptr = make([]int64, spec.Shape[0]+1)
	}
	return a, nil
}

// Zeros returns a dense array of zeros. It panics on a shape that New rejects.
func Zeros(dtype DType, shape ...int) *Array {
	a, err := New(DenseSpec(dtype, slices.Clone(shape)))
	if err != nil {
		panic(err)
	}
	return a
}

// FromValues returns a dense array that holds a copy of values, in row-major order.
func FromValues[T Element](values []T, shape ...int) (*Array, error) {
	spec := DenseSpec(DTypeOf[T](), slices.Clone(shape))
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if spec.Shape.Size() != len(values) {
		return nil, diag.New("shape-mismatch", "the shape %v holds %d values, but %d were given",
			spec.Shape, spec.Shape.Size(), len(values))
	}
	a := Zeros(spec.DType, shape...)
	copy(a.data, BytesOf(values))
	return a, nil
}

// Wrap returns a dense array backed by data, whose length must be spec.Bytes().
func Wrap(spec Spec, data []byte) *Array { return &Array{spec: spec, data: data, memory: new(Memory)} }

// Spec returns the shape, dtype, storage type and layout.
func (a *Array) Spec() Spec { return a.spec }

// Shape returns the dimensions, which the caller must not change.
func (a *Array) Shape() Shape { return a.spec.Shape }

// DType returns the element type.
func (a *Array) DType() DType { return a.spec.DType }

// Storage returns the storage type.
func (a *Array) Storage() Storage { return a.spec.Storage }

// Size is the number of elements, stored or not.
func (a *Array) Size() int { return a.spec.Shape.Size() }

// StoredBytes returns the size of the stored values and their indices.
func (a *Array) StoredBytes() int { return len(a.data) + 8*(len(a.indices)+len(a.indptr)) }

// Device returns the array's device.
func (a *Array) Device() Device { return a.device }

// SetDevice sets the device without moving the data. device must be a host device.
func (a *Array) SetDevice(device Device) { a.device = device }

// Memory returns the identity and version counter that the array shares with its views.
func (a *Array) Memory() *Memory { return a.memory }

// Version returns the count of writes to the array and its views. A change invalidates packed weights.
func (a *Array) Version() uint64 { return a.memory.version.Load() }

// BumpVersion records a write.
func (a *Array) BumpVersion() { a.memory.version.Add(1) }

// Bytes returns the stored values as bytes. As with Values, only kernels write through it.
func (a *Array) Bytes() []byte { return a.data }

// Values returns the stored values, not a copy. It panics if T is not the array's element type.
// Only kernels write through it, since the executor records their writes; everyone else uses Write.
func Values[T Element](a *Array) []T {
	if DTypeOf[T]() != a.spec.DType {
		panic(fmt.Sprintf("ndarray: a %v array was read as %v", a.spec.DType, DTypeOf[T]()))
	}
	return As[T](a.data)
}

// Write calls change with the stored values, and increments the version.
func Write[T Element](a *Array, change func(values []T)) {
	change(Values[T](a))
	a.BumpVersion()
}

// View returns a dense array backed by a's bytes, starting at offset.
func (a *Array) View(spec Spec, offset int) *Array {
	end := offset + spec.Bytes()
	return &Array{spec: spec, device: a.device, memory: a.memory, data: a.data[offset:end:end]}
}

// Reshape returns a view of a dense channels-first array with another shape of the same size.
func (a *Array) Reshape(shape Shape) (*Array, error) {
	spec := DenseSpec(a.DType(), shape)
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if err := a.checkViewable(); err != nil {
		return nil, err
	}
	if shape.Size() != a.Size() {
		return nil, diag.New("shape-mismatch", "%v has %d elements, but %v needs %d",
			a.Shape(), a.Size(), shape, shape.Size())
	}
	return a.View(spec, 0), nil
}

// Rows returns a view of rows [from, to) of a dense channels-first array.
func (a *Array) Rows(from, to int) (*Array, error) {
	if err := a.checkViewable(); err != nil {
		return nil, err
	}
	if len(a.Shape()) == 0 || from < 0 || to < from || to > a.Shape()[0] {
		return nil, diag.New("out-of-range", "rows %d to %d are outside the shape %v", from, to, a.Shape())
	}
	return a.View(DenseSpec(a.DType(), a.Shape().With(0, to-from)), from*a.rowBytes()), nil
}

// Resize gives a dense array a new shape and undefined contents. It is for outputs whose shape depends on data.
func (a *Array) Resize(shape Shape) {
	a.spec.Shape = shape
	a.resizeData(a.spec.Bytes())
}

func (a *Array) resizeData(bytes int) {
	if bytes > cap(a.data) {
		// Geometric growth avoids an allocation at each step when sizes vary.
		a.data = Allocate(max(bytes, cap(a.data)+cap(a.data)/4))
	}
	a.data = a.data[:bytes]
}

func (a *Array) rowBytes() int { return a.spec.Shape[1:].Size() * a.spec.DType.Size() }

func (a *Array) checkViewable() error {
	if a.spec.Storage != Dense || a.spec.Layout != ChannelsFirst {
		return diag.New("bad-storage", "a view requires a dense channels-first array, got %v", a.spec)
	}
	return nil
}

// NamedArray is an array with its name in a file.
type NamedArray struct {
	Name  string
	Array *Array
}

// SwapBytes reverses the byte order of each stored value, to read big-endian files.
func (a *Array) SwapBytes() {
	if width := a.DType().Size(); width > 1 {
		for value := range slices.Chunk(a.data, width) {
			slices.Reverse(value)
		}
	}
}
