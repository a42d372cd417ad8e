//go:build unix && !aix && !solaris

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// markInUse takes a lock that the kernel releases when the process exits. On a file system without locks it fails, and
// isAbandoned returns false.
func markInUse(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX) }

// isAbandoned holds its lock until f is closed, so markInUse waits for the removal.
func isAbandoned(f *os.File) bool {
	return syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
}

// copyOwner sets the group separately, since only root may set the user.
func copyOwner(f *os.File, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(-1, int(stat.Gid))
		_ = f.Chown(int(stat.Uid), -1)
	}
}
