// Package disk implements files.FileSystem on the operating system's file system.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/glassnet/glassnet/notebook/files"
)

var errNotRegular = errors.New("not a regular file")

// fileOps is the subset of os.Root that diskFileSystem uses.
type fileOps interface {
	Name() string
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Rename(from, to string) error
	Remove(name string) error
}

// Grant allows symbolic links in a confined directory to resolve to one file outside it.
type Grant struct {
	// Path is absolute, and contains no links.
	Path     string
	Writable bool
}

type diskFileSystem struct {
	ops    fileOps
	grants []Grant
}

// NewConfined returns a file system in which no path or symbolic link resolves outside root, except to the files in
// grants. If grants is not empty, root.Name() must be absolute. The caller closes root.
func NewConfined(root *os.Root, grants ...Grant) files.FileSystem {
	return diskFileSystem{root, grants}
}

// NewUnconfined returns a file system with access to every path, as for a script run from a terminal. Relative names
// are resolved against directory.
func NewUnconfined(directory string) files.FileSystem {
	return diskFileSystem{ops: baseDirectory(directory)}
}

// resolveGrant returns unconfined operations and the resolved path if name links to a granted file, and otherwise d.ops
// and name.
func (d diskFileSystem) resolveGrant(name string, forWriting bool) (fileOps, string) {
	if len(d.grants) > 0 && filepath.IsLocal(name) {
		target, err := filepath.EvalSymlinks(baseDirectory(d.ops.Name()).resolvePath(name))
		if err == nil && slices.ContainsFunc(d.grants, func(g Grant) bool { return g.Path == target && (g.Writable || !forWriting) }) {
			return baseDirectory("."), target
		}
	}
	return d.ops, name
}

type regularFile struct {
	*os.File
	size int64
}

func (f regularFile) Size() int64 { return f.size }

func (d diskFileSystem) Open(name string) (files.File, error) {
	f, err := openRegular(d.resolveGrant(name, false))
	if err != nil {
		return nil, err
	}
	return f, nil
}

func openRegular(ops fileOps, name string) (regularFile, error) {
	// Opening a FIFO would block, and could not be canceled.
	info, err := ops.Stat(name)
	if err != nil {
		return regularFile{}, err
	}
	if !info.Mode().IsRegular() {
		return regularFile{}, errNotRegular
	}
	f, err := ops.OpenFile(name, os.O_RDONLY, 0)
	return regularFile{f, info.Size()}, err
}

func (d diskFileSystem) List(name string) ([]string, error) {
	return listNames(d.ops, filepath.Clean(name))
}

func listNames(ops fileOps, directory string) ([]string, error) {
	f, err := ops.OpenFile(directory+string(filepath.Separator), os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// baseDirectory implements unconfined fileOps, resolving relative names against the directory that it names.
type baseDirectory string

// resolvePath does not clean the name; see joinSibling.
func (d baseDirectory) resolvePath(name string) string {
	if d == "." || filepath.IsAbs(name) {
		return name
	}
	return string(d) + string(filepath.Separator) + name
}

func (d baseDirectory) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(d.resolvePath(name), flag, mode)
}

func (d baseDirectory) Name() string                           { return string(d) }
func (d baseDirectory) Stat(name string) (fs.FileInfo, error)  { return os.Stat(d.resolvePath(name)) }
func (d baseDirectory) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.resolvePath(name)) }
func (d baseDirectory) Readlink(name string) (string, error)   { return os.Readlink(d.resolvePath(name)) }
func (d baseDirectory) Rename(oldName, name string) error {
	return os.Rename(d.resolvePath(oldName), d.resolvePath(name))
}
func (d baseDirectory) Remove(name string) error { return os.Remove(d.resolvePath(name)) }
