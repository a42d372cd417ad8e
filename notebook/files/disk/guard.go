package disk

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/files"
)

// Guard is a command's file system. It records every file accessed through it, so that the command's outputs cannot
// overwrite them. The zero value is ready to use.
type Guard struct {
	mutex     sync.Mutex
	protected map[string]bool
}

// Protect records files that the command depends on.
func (g *Guard) Protect(names ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.protected == nil {
		g.protected = map[string]bool{}
	}
	for _, name := range names {
		g.protected[name] = true
	}
}

// Protected returns the recorded names, sorted.
func (g *Guard) Protected() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Sorted(maps.Keys(g.protected))
}

// Open opens and protects a file.
func (g *Guard) Open(name string) (files.File, error) {
	g.Protect(name)
	return NewUnconfined(".").Open(name)
}

// Write saves files on behalf of a notebook, which may overwrite files that it has read. The written files become
// protected.
func (g *Guard) Write(outputs ...files.Output) error {
	g.Protect(files.OutputNames(outputs)...)
	return NewUnconfined(".").Write(outputs...)
}

// List lists a directory.
func (*Guard) List(name string) ([]string, error) { return NewUnconfined(".").List(name) }

// Lstat describes a file without following a symbolic link.
func (*Guard) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

// ReadLink returns the target of a symbolic link.
func (*Guard) ReadLink(name string) (string, error) { return os.Readlink(name) }

// Save writes a command's outputs, all or none, if they pass CheckOutputs.
func (g *Guard) Save(outputs ...files.Output) error {
	if err := g.CheckOutputs(files.OutputNames(outputs)...); err != nil {
		return err
	}
	return files.SaveAll(g, outputs...)
}

// CheckOutputs fails if one of names resolves to a protected file, or two resolve to the same file.
func (g *Guard) CheckOutputs(names ...string) error {
	protected := g.Protected()
	for i, name := range names {
		isSame := func(other string) bool { return IsSameFile(name, other) }
		if index := slices.IndexFunc(protected, isSame); index >= 0 {
			return diag.New("file-in-use", "the output %s would replace %s, which this command uses", name, protected[index]).
				WithHint("choose another name for the output")
		}
		if index := slices.IndexFunc(names[:i], isSame); index >= 0 {
			return diag.New("file-in-use", "the outputs %s and %s are the same file", names[index], name).
				WithHint("choose another name for one of the outputs")
		}
	}
	return nil
}

// CheckImplicitOutput checks an output whose name was not passed as an argument. The file must not exist, or must
// already have the output's content, as it does when a command is repeated.
func CheckImplicitOutput(output files.Output) error {
	if _, err := os.Lstat(output.Name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	expected, actual := sha256.New(), sha256.New()
	if err := output.Write(expected); err != nil {
		return err
	}
	if f, err := openRegular(baseDirectory("."), output.Name); err == nil {
		defer f.Close()
		if _, err := io.Copy(actual, f); err == nil && bytes.Equal(expected.Sum(nil), actual.Sum(nil)) {
			return nil
		}
	}
	return diag.New("file-exists", "implicit output %s already exists and would be overwritten", output.Name).
		WithHint("remove the file, or choose another name for the output")
}

// IsSameFile reports whether a and b resolve to the same file, which need not exist yet.
func IsSameFile(a, b string) bool {
	if haveSameIdentity(a, b) {
		return true
	}
	a, errA := followLinks(baseDirectory("."), a)
	b, errB := followLinks(baseDirectory("."), b)
	return errA == nil && errB == nil && filepath.Base(a) == filepath.Base(b) &&
		haveSameIdentity(joinSibling(a, "."), joinSibling(b, "."))
}

func haveSameIdentity(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
