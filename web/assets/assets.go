// Package assets embeds the files that the page loads: its scripts and styles, the inspector's, and the output of
// `make assets`.
//
// The WebAssembly engine is one of these files, so the engine must not import this package.
package assets

import (
	"bytes"
	"context"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/web/gallery"
	"github.com/glassnet/glassnet/web/inspector"
	"github.com/glassnet/glassnet/web/internal/theme"
	"github.com/glassnet/glassnet/web/transcript"
)

//go:embed static all:built
var embedded embed.FS

// EngineSize returns the compressed size of the browser engine in bytes. It is 0 after a plain `go install`, which
// also omits the editor.
func EngineSize() int64 {
	info, err := fs.Stat(embedded, "built/engine.zstd.bin")
	if err != nil {
		return 0
	}
	return info.Size()
}

// Loader returns the content of one asset.
type Loader func() ([]byte, error)

// Files returns the loaders of the scripts, the style sheets and the engine, keyed by path.
func Files() map[string]Loader {
	loaders := map[string]Loader{"theme.css": func() ([]byte, error) { return []byte(theme.CSS + transcript.CSS), nil }}
	addFiles := func(prefix string, fileSystem fs.FS, pattern string) {
		names, _ := fs.Glob(fileSystem, pattern) // the patterns are well formed
		for _, name := range names {
			loaders[prefix+name] = func() ([]byte, error) { return fs.ReadFile(fileSystem, name) }
		}
	}
	addFiles("", embedded, "*/[^.]*")
	addFiles("inspector/", inspector.Assets(), "*")
	return loaders
}

// ThumbnailName returns the path at which Handler serves the thumbnail of example.
func ThumbnailName(example examples.Example) string { return "pictures/" + example.Name + ".svg" }

func renderThumbnail(example examples.Example) ([]byte, error) {
	text, err := examples.Read(example.Name)
	if err != nil {
		return nil, err
	}
	return gallery.RenderThumbnail(context.Background(), text, &files.Memory{})
}

// Handler serves Files and the thumbnails. Each thumbnail is rendered on its first request.
func Handler() http.Handler {
	loaders := Files()
	for _, example := range examples.List() {
		loaders[ThumbnailName(example)] = sync.OnceValues(func() ([]byte, error) { return renderThumbnail(example) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		load := loaders[strings.TrimPrefix(r.URL.Path, "/")]
		if load == nil {
			http.NotFound(w, r)
		} else if content, err := load(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			http.ServeContent(w, r, path.Base(r.URL.Path), time.Time{}, bytes.NewReader(content))
		}
	})
}
