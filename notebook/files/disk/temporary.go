package disk

import (
	"crypto/rand"
	"io/fs"
	"os"
	"regexp"
	"runtime"
)

const temporaryPrefix = ".glassnet-"

var temporaryNamePattern = regexp.MustCompile(`^` + regexp.QuoteMeta(temporaryPrefix) + `[A-Z2-7]{26,}$`)

// temporaryFile holds a file's new content until it is renamed to the target.
type temporaryFile struct {
	ops          fileOps
	file         *os.File
	name, target string
}

// createTemporary first removes the temporary files that killed processes left in the target's directory.
func createTemporary(ops fileOps, target string, mode fs.FileMode) (*temporaryFile, error) {
	removeAbandoned(ops, target)
	for {
		name := joinSibling(target, temporaryPrefix+rand.Text())
		f, err := ops.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		markInUse(f)
		if _, err := ops.Lstat(name); !os.IsNotExist(err) {
			return &temporaryFile{ops, f, name, target}, nil
		}
		f.Close() // a concurrent save removed it before it was marked
	}
}

// removeAbandoned ignores errors: the next save tries again.
func removeAbandoned(ops fileOps, target string) {
	entries, _ := listNames(ops, joinSibling(target, "."))
	for _, entry := range entries {
		if !temporaryNamePattern.MatchString(entry) {
			continue
		}
		name := joinSibling(target, entry)
		if f, err := openRegular(ops, name); err == nil {
			if isAbandoned(f.File) {
				_ = ops.Remove(name)
			}
			f.Close()
		}
	}
}

// commit keeps the file open, and so marked as in use, until it is renamed. Windows cannot rename an open file.
func (t *temporaryFile) commit() error {
	if runtime.GOOS == "windows" {
		if err := t.file.Close(); err != nil {
			return err
		}
	}
	return t.ops.Rename(t.name, t.target)
}

// discard closes the file, and removes it unless it was committed.
func (t *temporaryFile) discard() {
	t.file.Close()
	_ = t.ops.Remove(t.name)
}
