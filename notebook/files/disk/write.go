package disk

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/notebook/files"
)

// maxLinkDepth is Linux's limit.
const maxLinkDepth = 40

// Write completes a temporary file for every output before it renames the first.
func (d diskFileSystem) Write(outputs ...files.Output) error {
	staged := make([]*temporaryFile, len(outputs))
	for i, output := range outputs {
		temporary, err := d.stageOutput(output)
		if temporary != nil {
			defer temporary.discard()
		}
		if err != nil {
			return newWriteError(output, err)
		}
		staged[i] = temporary
	}
	for i, temporary := range staged {
		if err := temporary.commit(); err != nil {
			return newWriteError(outputs[i], err)
		}
	}
	return nil
}

func newWriteError(output files.Output, err error) error {
	return &fs.PathError{Op: "write", Path: output.Name, Err: formats.UnwrapPathError(err)}
}

// stageOutput writes output to a temporary file in its target's directory. The caller must discard a non-nil result,
// even after an error.
func (d diskFileSystem) stageOutput(output files.Output) (*temporaryFile, error) {
	ops, name := d.resolveGrant(output.Name, true)
	mode := fs.FileMode(0o666)
	original, err := ops.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case !original.Mode().IsRegular():
		return nil, errNotRegular
	default:
		mode = original.Mode().Perm()
	}
	target, err := followLinks(ops, name)
	if err != nil {
		return nil, err
	}
	temporary, err := createTemporary(ops, target, mode)
	if err != nil {
		return nil, err
	}
	if original != nil {
		copyPermissions(temporary.file, original)
	}
	buffered := bufio.NewWriter(temporary.file)
	if err := output.Write(buffered); err != nil {
		return temporary, err
	}
	if err := buffered.Flush(); err != nil {
		return temporary, err
	}
	return temporary, temporary.file.Sync()
}

// copyPermissions restores the owner and the mode bits that the umask cleared. It ignores errors: a file system or user
// that cannot set them must not prevent saving.
func copyPermissions(f *os.File, original fs.FileInfo) {
	copyOwner(f, original)
	_ = f.Chmod(original.Mode().Perm())
}

// followLinks returns the name at the end of a chain of symbolic links, which need not exist.
func followLinks(ops fileOps, name string) (string, error) {
	for range maxLinkDepth {
		if info, err := ops.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return name, nil //nolint:nilerr // opening the name reports the error
		}
		target, err := ops.Readlink(name)
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(target) {
			target = joinSibling(name, target)
		}
		name = target
	}
	return "", errors.New("too many levels of symbolic links")
}

// joinSibling does not clean the path, since ".." after a linked directory is not its lexical parent.
func joinSibling(name, sibling string) string {
	directory, _ := filepath.Split(name)
	return directory + sibling
}
