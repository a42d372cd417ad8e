package disk_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

func newWriteFunc(text string, writeErr error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, writeErr)
	}
}

func readText(fileSystem files.FileSystem, name string) (string, error) {
	return files.Read(fileSystem, name, func(f files.File) (string, error) {
		content, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
		return string(content), err
	})
}

func openConfined(t *testing.T, directory string) files.FileSystem {
	root, err := os.OpenRoot(directory)
	require.NoError(t, err)
	t.Cleanup(func() { root.Close() })
	return disk.NewConfined(root)
}

func TestFailedWritePreservesFileAndRemovesTemporary(t *testing.T) {
	for _, fileSystem := range []files.FileSystem{openConfined(t, t.TempDir()), disk.NewUnconfined(t.TempDir()), &files.Memory{}} {
		require.NoError(t, files.Save(fileSystem, "weights", newWriteFunc("old", nil)))
		require.ErrorContains(t, files.Save(fileSystem, "weights", newWriteFunc("new", io.ErrShortWrite)), "weights cannot be written")
		text, err := readText(fileSystem, "./weights")
		require.NoError(t, err)
		names, err := fileSystem.List(".")
		require.NoError(t, err)
		assert.Equal(t, []string{"old", "weights"}, append([]string{text}, names...))
		_, err = readText(fileSystem, "weight")
		assert.ErrorContains(t, err, "did you mean weights?")
	}
}

func TestConfinedRejectsPathsOutsideRoot(t *testing.T) {
	outer := t.TempDir()
	inner, outside := filepath.Join(outer, "inner"), filepath.Join(outer, "outside")
	require.NoError(t, errors.Join(os.Mkdir(inner, 0o700), os.WriteFile(outside, []byte("x"), 0o600), os.Symlink(outer, filepath.Join(inner, "link"))))
	for _, name := range []string{"../outside", outside, "link/outside"} {
		_, err := readText(openConfined(t, inner), name)
		require.Error(t, err, name)
		require.Error(t, files.Save(openConfined(t, inner), name, newWriteFunc("y", nil)), name)
		text, _ := readText(disk.NewUnconfined(inner), name)
		assert.Equal(t, "x", text)
	}
}
