package ndarray

import (
	"fmt"

	"github.com/glassnet/glassnet/core/diag"
)

// Storage says which of an array's elements are stored. The zero value means "not known yet".
type Storage uint8

// The storage types, in the order of MXNet's codes.
const (
	UnknownStorage Storage = iota
	Dense
	RowSparse // whole rows (slices along the first axis), with their sorted indices
	CSR       // a matrix's entries, row by row, with their sorted columns
)

var storageNames = []string{"unknown", "default", "row_sparse", "csr"}

// ParseStorage parses "default", "row_sparse" or "csr".
func ParseStorage(name string) (Storage, error) {
	return parseName[Storage]("storage type", name, storageNames)
}

// StorageFromCode returns the storage type of an MXNet storage code.
func StorageFromCode(code int) (Storage, error) {
	if code < 0 || code >= int(CSR) {
		return UnknownStorage, diag.New("bad-storage", "the storage type code %d is not 0, 1 or 2", code)
	}
	return Storage(code + 1), nil
}

// Code returns MXNet's storage code.
func (s Storage) Code() int { return int(s) - 1 }

// IsSparse reports whether the storage is RowSparse or CSR.
func (s Storage) IsSparse() bool { return s > Dense }

func (s Storage) String() string { return storageNames[s] }

// MarshalText writes the storage type's name.
func (s Storage) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Spec describes an array without holding it. Parts of it may be unknown during inference.
type Spec struct {
	Shape   Shape
	DType   DType
	Storage Storage
	Layout  Layout
}

// DenseSpec returns the spec of a dense channels-first array.
func DenseSpec(dtype DType, shape Shape) Spec {
	return Spec{Shape: shape, DType: dtype, Storage: Dense}
}

// UnknownSpec returns a spec whose shape, dtype and storage type are unknown.
func UnknownSpec() Spec { return Spec{Shape: UnknownShape()} }

// StoragesOf returns each spec's storage type.
func StoragesOf(specs []Spec) []Storage {
	storages := make([]Storage, len(specs))
	for i, spec := range specs {
		storages[i] = spec.Storage
	}
	return storages
}

// Bytes is the size of the array in dense form, or 0 while that is unknown.
func (s Spec) Bytes() int { return max(s.Shape.Size(), 0) * s.DType.Size() }

// Equal reports whether all fields of two specs are equal.
func (s Spec) Equal(other Spec) bool {
	return s.DType == other.DType && s.Storage == other.Storage && s.Layout == other.Layout &&
		s.Shape.Equal(other.Shape)
}

// Check rejects a spec that is incomplete or invalid for an array.
func (s Spec) Check() error {
	if err := s.Shape.CheckLimits(); err != nil {
		return err
	}
	switch {
	case !s.Shape.Known() || s.DType == UnknownDType || s.Storage == UnknownStorage:
		return diag.New("bad-shape", "an array needs a full shape, dtype and storage type, not %v", s)
	case s.Storage == CSR && len(s.Shape) != 2:
		return diag.New("bad-storage", "csr storage holds matrices, but the shape is %v", s.Shape)
	case s.Storage == RowSparse && len(s.Shape) == 0:
		return diag.New("bad-storage", "row_sparse storage cannot hold a scalar")
	}
	return nil
}

func (s Spec) String() string {
	text := fmt.Sprintf("%v %v", s.Shape, s.DType)
	if s.Storage.IsSparse() {
		text += " " + s.Storage.String()
	}
	if s.Layout != ChannelsFirst {
		text += " " + s.Layout.String()
	}
	return text
}
