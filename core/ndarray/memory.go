package ndarray

import (
	"sync/atomic"
	"unsafe"
)

// Alignment is the boundary, in bytes, on which arrays and temp space start: one cache line, one AVX-512 vector.
const Alignment = 64

// Align rounds a byte count up to a multiple of Alignment.
func Align(bytes int) int { return (bytes + Alignment - 1) &^ (Alignment - 1) }

// Allocate returns zeroed, aligned bytes.
func Allocate(bytes int) []byte {
	if bytes == 0 {
		return nil
	}
	raw := make([]byte, bytes+Alignment-1)
	adviseHugePages(raw)
	start := int(-uintptr(unsafe.Pointer(&raw[0])) % Alignment)
	return raw[start : start+bytes : start+bytes]
}

// As views bytes as elements of a fixed-size type that holds no pointers.
func As[T any](bytes []byte) []T {
	var element T
	n := len(bytes) / int(unsafe.Sizeof(element))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), n)
}

// BytesOf views elements as their bytes.
func BytesOf[T any](values []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)))
}

// Memory is the state that an array shares with its views. The dependency engine uses its address as their key.
type Memory struct {
	version atomic.Uint64
}

// VersionTracker detects writes to any of Arrays since the last Mark.
type VersionTracker struct {
	Arrays    []*Array
	markedSum uint64
}

// Changed reports whether an array was written after the last Mark, or Mark was never called.
func (w *VersionTracker) Changed() bool { return w.markedSum != w.sumVersions() }

// Mark records the arrays' current versions.
func (w *VersionTracker) Mark() { w.markedSum = w.sumVersions() }

// sumVersions changes at every write, because versions only increase.
func (w *VersionTracker) sumVersions() uint64 {
	sum := uint64(1)
	for _, a := range w.Arrays {
		sum += a.Version()
	}
	return sum
}

// Overlaps reports whether writing one array could change the other.
func Overlaps(a, b *Array) bool {
	if a == b {
		return true
	}
	x, y := uintptr(unsafe.Pointer(unsafe.SliceData(a.data))), uintptr(unsafe.Pointer(unsafe.SliceData(b.data)))
	return x < y+uintptr(len(b.data)) && y < x+uintptr(len(a.data))
}

// SameBuffer reports whether two arrays occupy exactly the same bytes.
func SameBuffer(a, b *Array) bool {
	return len(a.data) == len(b.data) && unsafe.SliceData(a.data) == unsafe.SliceData(b.data)
}
