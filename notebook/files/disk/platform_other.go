//go:build !unix || aix || solaris

package disk

import (
	"io/fs"
	"os"
	"time"
)

// maxWriteInterval far exceeds the time between two writes of an active save.
const maxWriteInterval = 24 * time.Hour

// markInUse is a no-op: without flock, isAbandoned uses the modification time.
func markInUse(*os.File) {}

// isAbandoned closes f, since Windows cannot remove an open file.
func isAbandoned(f *os.File) bool {
	defer f.Close()
	info, err := f.Stat()
	return err == nil && time.Since(info.ModTime()) > maxWriteInterval
}

func copyOwner(*os.File, fs.FileInfo) {}
