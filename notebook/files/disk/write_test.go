//go:build unix

package disk_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// runOnEachFileSystem runs test on a confined and an unconfined file system, each in a new working directory.
func runOnEachFileSystem(t *testing.T, test func(t *testing.T, fileSystem files.FileSystem)) {
	for name, isConfined := range map[string]bool{"confined": true, "unconfined": false} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if isConfined {
				test(t, openConfined(t, "."))
			} else {
				test(t, disk.NewUnconfined("."))
			}
		})
	}
}

func assertContent(t *testing.T, name, expected string) {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, expected, string(content), name)
}

func TestWriteReplacesSymlinkTarget(t *testing.T) {
	runOnEachFileSystem(t, func(t *testing.T, fileSystem files.FileSystem) {
		require.NoError(t, os.MkdirAll("a/b", 0o700))
		for link, target := range map[string]string{"alias": "a/b", "a/b/second": "../target", "first": "alias/second", "loop": "loop"} {
			require.NoError(t, os.Symlink(target, link))
		}
		for _, text := range []string{"created", "replaced"} {
			require.NoError(t, files.Save(fileSystem, "first", newWriteFunc(text, nil)))
			assertContent(t, "a/target", text)
			assertContent(t, "first", text)
		}
		assert.ErrorContains(t, files.Save(fileSystem, "loop", newWriteFunc("", nil)), "loop cannot be written")
	})
}

func TestWritePreservesModeAndAppliesUmaskToNewFiles(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	runOnEachFileSystem(t, func(t *testing.T, fileSystem files.FileSystem) {
		require.NoError(t, os.Symlink("target", "link"))
		for i, expected := range []fs.FileMode{0o640, 0o666, 0o600, 0o755} {
			if i > 0 {
				require.NoError(t, os.Chmod("target", expected))
			}
			require.NoError(t, files.Save(fileSystem, "link", newWriteFunc("x", nil)))
			info, err := os.Stat("target")
			require.NoError(t, err)
			assert.Equal(t, expected, info.Mode())
		}
	})
}

func TestWriteReplacesAllFilesOrNone(t *testing.T) {
	test := func(t *testing.T, fileSystem files.FileSystem) {
		require.NoError(t, files.Save(fileSystem, "first", newWriteFunc("old", nil)))
		require.ErrorContains(t, files.SaveAll(fileSystem, files.Output{Name: "first", Write: newWriteFunc("new", nil)},
			files.Output{Name: "second", Write: newWriteFunc("new", io.ErrShortWrite)}), "second cannot be written")
		text, err := readText(fileSystem, "first")
		require.NoError(t, err)
		assert.Equal(t, "old", text)
		names, err := fileSystem.List(".")
		require.NoError(t, err)
		assert.Equal(t, []string{"first"}, names)
	}
	runOnEachFileSystem(t, test)
	test(t, &files.Memory{})
}

const stalledSaveVariable = "GLASSNET_TEST_STALLED_SAVE"

// TestMain also serves as a child process whose save blocks until its standard input closes.
func TestMain(m *testing.M) {
	if name := os.Getenv(stalledSaveVariable); name != "" {
		fmt.Println(files.Save(disk.NewUnconfined("."), name, func(w io.Writer) error {
			fmt.Println("writing")
			_, err := io.Copy(w, os.Stdin)
			return err
		}))
		return
	}
	m.Run()
}

func TestWriteRemovesOnlyAbandonedTemporaryFiles(t *testing.T) {
	program, err := os.Executable()
	require.NoError(t, err)
	runOnEachFileSystem(t, func(t *testing.T, fileSystem files.FileSystem) {
		require.NoError(t, os.WriteFile(".glassnet-notes", nil, 0o600))
		child := exec.CommandContext(t.Context(), program)
		child.Env = append(os.Environ(), stalledSaveVariable+"=weights")
		stdin, err := child.StdinPipe()
		require.NoError(t, err)
		defer stdin.Close()
		stdout, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)

		saveAndListHidden := func() []string {
			require.NoError(t, files.Save(fileSystem, "other", newWriteFunc("x", nil)))
			names, err := filepath.Glob(".glassnet-*")
			require.NoError(t, err)
			return names
		}
		assert.Len(t, saveAndListHidden(), 2)
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
		assert.Equal(t, []string{".glassnet-notes"}, saveAndListHidden())
	})
}

func TestGrantAppliesOnlyToItsPath(t *testing.T) {
	outer, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(outer)
	require.NoError(t, os.Mkdir("served", 0o700))
	for _, name := range []string{"model", "notebook", "private"} {
		require.NoError(t, os.WriteFile(name, []byte("old"), 0o600))
		require.NoError(t, os.Symlink("../"+name, "served/"+name))
	}
	root, err := os.OpenRoot(filepath.Join(outer, "served"))
	require.NoError(t, err)
	defer root.Close()
	fileSystem := disk.NewConfined(root, disk.Grant{Path: filepath.Join(outer, "model")},
		disk.Grant{Path: filepath.Join(outer, "notebook"), Writable: true})
	for name, expected := range map[string][2]bool{
		"model": {true, false}, "notebook": {true, true}, "private": {false, false}, "../notebook": {false, false},
	} {
		_, readErr := readText(fileSystem, name)
		writeErr := files.Save(fileSystem, name, newWriteFunc("new", nil))
		assert.Equal(t, expected, [2]bool{readErr == nil, writeErr == nil}, name)
	}
	assertContent(t, "served/model", "old")
	assertContent(t, "notebook", "new")
}
