package ndarray

import (
	"syscall"
	"unsafe"
)

// adviseHugePages requests 2 MiB pages for bytes, since many Linux systems enable them only by madvise. They reduce TLB
// misses in kernels that read megabytes per step. The range is rounded out to whole pages, so that adjacent arrays
// share them.
func adviseHugePages(bytes []byte) {
	const minBytes, hugePageBytes = 64 << 10, 2 << 20
	if len(bytes) < minBytes {
		return
	}
	from := uintptr(unsafe.Pointer(&bytes[0]))
	to := (from + uintptr(len(bytes)) + hugePageBytes - 1) &^ (hugePageBytes - 1)
	from &^= hugePageBytes - 1
	syscall.RawSyscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE) //nolint:errcheck // a failure only costs speed
}
