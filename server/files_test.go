package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const notebookURL = "/api/files/n.py?token=TOKEN"

func TestWriteRequiresMatchingETag(t *testing.T) {
	f := startServer(t)
	firstVersion := f.sendRequest("PUT", notebookURL, "one", "If-None-Match", "*").header.Get("ETag")
	assert.Equal(t, firstVersion, f.sendRequest("GET", notebookURL, "").header.Get("ETag"))
	assert.Equal(t, http.StatusNotModified, f.sendRequest("GET", notebookURL, "", "If-None-Match", firstVersion).status)
	assert.Equal(t, http.StatusPreconditionFailed, f.sendRequest("PUT", notebookURL, "two", "If-None-Match", "*").status)

	for range 2 { // the second request simulates a retry after a lost response
		assert.Equal(t, http.StatusNoContent, f.sendRequest("PUT", notebookURL, "two", "If-Match", firstVersion).status)
	}
	assert.Equal(t, http.StatusPreconditionFailed, f.sendRequest("PUT", notebookURL, "three", "If-Match", firstVersion).status)
	assert.Equal(t, "two", f.sendRequest("GET", notebookURL, "").body)

	require.NoError(t, os.Remove(filepath.Join(f.directory, "n.py")))
	assert.Equal(t, http.StatusPreconditionFailed, f.sendRequest("PUT", notebookURL, "three", "If-Match", firstVersion).status)
	assert.JSONEq(t, "[]", f.sendRequest("GET", "/api/list/?token=TOKEN", "").body)
}

func TestExactlyOneConcurrentWriteSucceeds(t *testing.T) {
	f := startServer(t)
	version := f.sendRequest("PUT", notebookURL, "start").header.Get("ETag")
	var successCount atomic.Int32
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if f.sendRequest("PUT", notebookURL, fmt.Sprint(i), "If-Match", version).status == http.StatusNoContent {
				successCount.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, successCount.Load())
}

func TestTruncatedAndOversizedUploadsPreserveFile(t *testing.T) {
	f := startServer(t)
	f.sendRequest("PUT", notebookURL, "original")
	for length, status := range map[int]string{100: "422", maxUploadBytes + 1: "413"} {
		conn, err := net.DialTCP("tcp", nil, f.address)
		require.NoError(t, err)
		fmt.Fprintf(conn, "PUT /api/files/n.py?token=%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\nhalf", f.token, length)
		require.NoError(t, conn.CloseWrite())
		rawResponse, _ := io.ReadAll(conn)
		conn.Close()
		assert.Contains(t, string(rawResponse), "HTTP/1.1 "+status)
	}
	assert.Equal(t, "original", f.sendRequest("GET", notebookURL, "").body)
	assert.JSONEq(t, `["n.py"]`, f.sendRequest("GET", "/api/list/?token=TOKEN", "").body)
}

func TestRenameRejectsExistingTarget(t *testing.T) {
	f := startServer(t)
	f.sendRequest("PUT", notebookURL, "mine")
	f.sendRequest("PUT", "/api/files/taken.py?token=TOKEN", "theirs")
	conflict := f.sendRequest("POST", "/api/rename/n.py?token=TOKEN&to=taken.py", "")
	assert.Equal(t, http.StatusPreconditionFailed, conflict.status)
	assert.Contains(t, conflict.body, "exists")
	assert.Equal(t, http.StatusNoContent, f.sendRequest("POST", "/api/rename/n.py?token=TOKEN&to=sub/m.py", "").status)
	assert.JSONEq(t, `["sub/", "taken.py"]`, f.sendRequest("GET", "/api/list/?token=TOKEN", "").body)
	assert.Equal(t, "mine", f.sendRequest("GET", "/api/files/sub/m.py?token=TOKEN", "").body)
}

func TestPathsCannotEscapeRoot(t *testing.T) {
	f, outside := startServer(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("hidden"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(f.directory, "link")))
	f.sendRequest("PUT", notebookURL, "mine")
	for _, directory := range []string{"link", "%2E%2E%2F" + filepath.Base(outside), "%2F" + outside[1:]} {
		for _, r := range []response{
			f.sendRequest("GET", "/api/list/"+directory+"?token=TOKEN", ""),
			f.sendRequest("GET", "/api/files/"+directory+"/secret?token=TOKEN", ""),
			f.sendRequest("PUT", "/api/files/"+directory+"/secret?token=TOKEN", "changed"),
			f.sendRequest("POST", "/api/rename/n.py?token=TOKEN&to="+directory+"/moved", ""),
			f.sendRequest("POST", "/api/rename/"+directory+"/secret?token=TOKEN&to=taken", ""),
		} {
			assert.GreaterOrEqual(t, r.status, http.StatusBadRequest, directory)
		}
	}
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	content, err := os.ReadFile(filepath.Join(outside, "secret"))
	require.NoError(t, err)
	assert.Equal(t, "hidden", string(content))
}

func TestFilesAreServedAsOctetStream(t *testing.T) {
	f := startServer(t)
	f.sendRequest("PUT", "/api/files/a.html?token=TOKEN", "<html><script></script>")
	r := f.sendRequest("GET", "/api/files/a.html?token=TOKEN", "")
	assert.Equal(t, "application/octet-stream", r.header.Get("Content-Type"))
	assert.Equal(t, "nosniff", r.header.Get("X-Content-Type-Options"))
}
