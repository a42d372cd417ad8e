package site

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

func createDirectory(t *testing.T, contents map[string]string) string {
	directory, files := t.TempDir(), fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, os.CopyFS(directory, files))
	return directory
}

func listPaths(t *testing.T, directory string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(directory), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func newTestSite(t *testing.T, name string) Site {
	s := Site{pageName: []byte("page"), name: []byte("content")}
	require.NoError(t, s.addServiceWorker())
	return s
}

func TestWriteReplacesOnlyPreviousExport(t *testing.T) {
	directory := createDirectory(t, map[string]string{"CNAME": "example.org"})
	require.NoError(t, newTestSite(t, "assets/old/solutions.bin").Write(&disk.Guard{}, directory))
	require.NoError(t, newTestSite(t, "assets/new.bin").Write(&disk.Guard{}, directory))
	assert.Equal(t, []string{"CNAME", "assets", "assets/new.bin", pageName, serviceWorkerName}, listPaths(t, directory))

	other := createDirectory(t, map[string]string{pageName: "a home page"})
	assert.ErrorContains(t, newTestSite(t, "a.bin").Write(&disk.Guard{}, other), "index.html already exists")
	assert.Equal(t, []string{pageName}, listPaths(t, other))
}

func TestWriteRejectsRemovingInputFile(t *testing.T) {
	directory, guard := t.TempDir(), &disk.Guard{}
	require.NoError(t, newTestSite(t, "old.bin").Write(guard, directory))
	_, err := ReadInputs(guard, []string{filepath.Join(directory, "old.bin")})
	require.NoError(t, err)
	require.ErrorContains(t, newTestSite(t, "new.bin").Write(guard, directory), "would replace")
	assert.Equal(t, []string{pageName, "old.bin", serviceWorkerName}, listPaths(t, directory))
}

func TestReadInputsSkipsHiddenFilesAndExports(t *testing.T) {
	directory := createDirectory(t, map[string]string{"b.py": "", "a.py": "", "data/x.csv": "1", ".env": "", ".git/config": ""})
	require.NoError(t, newTestSite(t, "a.bin").Write(&disk.Guard{}, filepath.Join(directory, "public")))
	inputs, err := ReadInputs(&disk.Guard{}, []string{directory, filepath.Join(directory, "data/x.csv")})
	require.NoError(t, err)
	assert.Equal(t, []File{{"a.py", []byte{}}, {"b.py", []byte{}}, {"data/x.csv", []byte("1")}, {"x.csv", []byte("1")}}, inputs)

	_, err = ReadInputs(&disk.Guard{}, []string{filepath.Join(directory, "c.py")})
	assert.ErrorContains(t, err, "c.py")
	_, _, err = partitionInputs([]File{{Name: "x.csv"}, {Name: "x.csv"}})
	assert.ErrorContains(t, err, "duplicate input file name x.csv")
}

func TestUserNotebooksReplaceLessonsButNotZoo(t *testing.T) {
	lessons, data, err := partitionInputs([]File{
		{"z.py", []byte("\ufeff# %% [markdown]\r\n# ## The `sum`\r\n#\r\n# Add **two**\r\n# [arrays](a.html). Then more.\r\n")},
		{"x.csv", nil},
		{"a.PY", []byte("print(1)")},
	})
	require.NoError(t, err)
	assert.Equal(t, []File{{"x.csv", nil}}, data)
	assert.Equal(t, examples.Example{Name: "z.py", Title: "The sum", Summary: "Add two arrays.", Group: examples.Lessons, Number: 1},
		lessons[0].Example)
	assert.Equal(t, "a.PY", lessons[1].Title)
	assert.Equal(t, examples.Zoo, lessons[2].Group)
}

func TestPreviewRecordsOutputsAndPlanWithoutWritingFiles(t *testing.T) {
	directory := newMemoryFileSystem([]File{{"x.csv", []byte("20,22")}})
	p, err := recordPreview(t.Context(), `# %%
print(mx.nd.load("x.csv")[0].sum().asscalar())
mx.plan(mx.sym.relu(mx.sym.Variable("x"), name="bend"), x=(4,))
# %%
mx.nd.save("made.params", [mx.nd.ones((1,))])
`, directory)
	require.NoError(t, err)
	var frame struct {
		Cells     []struct{ Blocks map[int]string }
		Inspector json.RawMessage
	}
	require.NoError(t, json.Unmarshal(p.Frame, &frame))
	assert.Contains(t, frame.Cells[0].Blocks[0], "42")
	assert.Contains(t, string(frame.Inspector), "bend")
	names, err := directory.List(".")
	require.NoError(t, err)
	assert.Equal(t, []string{"x.csv"}, names)
}
