//go:build unix

package kernels

import (
	"os"
	"syscall"
	"unsafe"
)

// allocateGuarded returns n elements that end at an unreadable page, so that even a read past them is caught.
func allocateGuarded[T any](n int) (s []T, trailingGuards int, free func()) {
	page, size := os.Getpagesize(), n*int(unsafe.Sizeof(*new(T)))
	end := roundUp(size, page)
	memory, err := syscall.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		err = syscall.Mprotect(memory[end:], syscall.PROT_NONE)
	}
	if err != nil {
		panic(err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[end-size])), n), 0, func() { _ = syscall.Munmap(memory) }
}
