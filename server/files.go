package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"sync"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

const maxUploadBytes = 4 << 30

var (
	errVersionMismatch = errors.New("the file has changed since it was read")
	errFileExists      = errors.New("a file of that name exists")
)

// fileHandler serves the files under root. A file's version is the SHA-256 of its content, sent as the ETag.
type fileHandler struct {
	root  *os.Root
	files files.FileSystem
	// writeMu makes the version check and the file replacement atomic.
	writeMu sync.Mutex
}

func newFileHandler(root *os.Root, grants []disk.Grant) *fileHandler {
	return &fileHandler{root: root, files: disk.NewConfined(root, grants...)}
}

// wrapHandler passes the URL's file name to serve, and maps the returned error to an HTTP status.
func (h *fileHandler) wrapHandler(serve func(http.ResponseWriter, *http.Request, string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := cmp.Or(r.PathValue("name"), ".")
		err := serve(w, r, name)
		if err == nil {
			return
		}
		status := http.StatusUnprocessableEntity
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case errors.Is(err, fs.ErrNotExist):
			status = http.StatusNotFound
		case errors.Is(err, errVersionMismatch), errors.Is(err, errFileExists):
			status = http.StatusPreconditionFailed
		case tooLarge:
			status = http.StatusRequestEntityTooLarge
			err = fmt.Errorf("the upload exceeds the limit of %s", diag.Bytes(maxUploadBytes))
		}
		http.Error(w, fmt.Sprintf("%s: %v", name, formats.UnwrapPathError(err)), status)
	}
}

// listDirectory responds with the directory's entry names. Subdirectory names end in a slash.
func (h *fileHandler) listDirectory(w http.ResponseWriter, _ *http.Request, name string) error {
	names, err := h.files.List(name)
	if err != nil {
		return err
	}
	for i, entry := range names {
		if info, err := h.root.Stat(path.Join(name, entry)); err == nil && info.IsDir() {
			names[i] += "/"
		}
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(append([]string{}, names...))
}

// copyAndHash copies src to dst and returns the content's ETag.
func copyAndHash(dst io.Writer, src io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(dst, hash), src)
	return fmt.Sprintf(`"%x"`, hash.Sum(nil)), err
}

func newFileReader(file files.File) io.ReadSeeker { return io.NewSectionReader(file, 0, file.Size()) }

func (h *fileHandler) readFile(w http.ResponseWriter, r *http.Request, name string) error {
	file, err := h.files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	version, err := copyAndHash(io.Discard, newFileReader(file))
	if err != nil {
		return err
	}
	w.Header().Set("ETag", version)
	w.Header().Set("Content-Type", "application/octet-stream") // prevents interpretation as HTML or a script
	http.ServeContent(w, r, "", time.Time{}, newFileReader(file))
	return nil
}

// writeFile replaces a file atomically. If-Match requires that version, and If-None-Match requires that the file not
// exist.
func (h *fileHandler) writeFile(w http.ResponseWriter, r *http.Request, name string) error {
	if r.ContentLength > maxUploadBytes {
		return &http.MaxBytesError{Limit: maxUploadBytes}
	}
	if err := h.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	var version string
	unlock := func() {}
	err := h.files.Write(files.Output{Name: name, Write: func(dst io.Writer) (err error) {
		if version, err = copyAndHash(dst, http.MaxBytesReader(w, r.Body, maxUploadBytes)); err != nil {
			return err
		}
		h.writeMu.Lock() // after the copy, so that a slow upload does not block other writes
		unlock = h.writeMu.Unlock
		return h.checkReplaceable(name, r.Header, version)
	}})
	unlock()
	if err == nil {
		w.Header().Set("ETag", version)
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// checkReplaceable evaluates the preconditions in header. Identical content always passes, so that a retried write is
// idempotent.
func (h *fileHandler) checkReplaceable(name string, header http.Header, newVersion string) error {
	expectedVersion, mustBeNew := header.Get("If-Match"), header.Get("If-None-Match") != ""
	if expectedVersion == "" && !mustBeNew {
		return nil
	}
	file, err := h.files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		if mustBeNew {
			return nil
		}
		return errVersionMismatch
	} else if err != nil {
		return err
	}
	defer file.Close()
	switch currentVersion, err := copyAndHash(io.Discard, newFileReader(file)); {
	case err != nil || currentVersion == newVersion:
		return err
	case mustBeNew:
		return errFileExists
	case currentVersion != expectedVersion:
		return errVersionMismatch
	}
	return nil
}

// renameFile moves a file to the query parameter "to", unless that path exists.
func (h *fileHandler) renameFile(w http.ResponseWriter, r *http.Request, name string) error {
	h.writeMu.Lock()
	defer h.writeMu.Unlock()
	newName := r.URL.Query().Get("to")
	if _, err := h.root.Lstat(newName); err == nil {
		return errFileExists
	}
	if err := h.root.MkdirAll(path.Dir(newName), 0o777); err != nil {
		return err
	}
	if err := h.root.Rename(name, newName); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
