// Package site exports the playground as static files that use the browser engine and need no server.
//
// All paths except index.html and the service worker contain a content hash, so a cache cannot mix two exports,
// regardless of the host's caching headers.
package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/web/assets"
	"github.com/glassnet/glassnet/web/page"
)

const (
	pageName          = "index.html"
	serviceWorkerName = "service-worker.js"
)

//go:embed service-worker.js
var serviceWorker []byte

// File is an input notebook or data file. Notebooks open a data file by Name.
type File struct {
	Name    string
	Content []byte
}

// Site maps slash-separated paths to file contents.
type Site map[string][]byte

// Build returns a site whose lessons are the notebooks in inputs, in order, or the bundled lessons if inputs has none.
func Build(ctx context.Context, inputs []File) (Site, error) {
	if assets.EngineSize() == 0 {
		return nil, diag.New("not-built", "cannot export a site: the binary was built without the browser engine").
			WithHint("use a binary from `make build` or `make dist`")
	}
	lessons, data, err := partitionInputs(inputs)
	if err != nil {
		return nil, err
	}
	s := Site{}
	host := page.Host{StorageLocation: "this browser’s files/", Site: &page.Site{
		LessonURLs: map[string]string{}, FileURLs: map[string]string{}, InitialNotebook: lessons[0].Name,
	}}
	if host.AssetsURL, err = s.addAssets(); err != nil {
		return nil, err
	}
	// Web hosts block, execute or rewrite files by extension, but serve .bin unchanged.
	for _, file := range data {
		host.Site.FileURLs[file.Name] = s.addHashedFile(file.Content, ".bin")
	}
	for _, l := range lessons {
		thumbnail, err := l.renderThumbnail(ctx, data)
		if err != nil {
			return nil, err
		}
		host.Gallery = append(host.Gallery, page.Card{Example: l.Example, ThumbnailURL: s.addHashedFile(thumbnail, ".svg")})
		if l.isUserProvided {
			host.Site.LessonURLs[l.Name] = s.addHashedFile([]byte(l.text), ".bin")
		}
	}
	if host.Site.Preview, err = recordPreview(ctx, lessons[0].text, newMemoryFileSystem(data)); err != nil {
		return nil, diag.InFile(lessons[0].Name, err)
	}
	var html bytes.Buffer
	if err := page.Page(host).Render(ctx, &html); err != nil {
		return nil, err
	}
	s[pageName] = html.Bytes()
	return s, s.addServiceWorker()
}

// addHashedFile stores content under its hash, and returns the path.
func (s Site) addHashedFile(content []byte, extension string) string {
	name := "files/" + Site{"": content}.computeHash() + extension
	s[name] = content
	return name
}

// addAssets stores all assets in one hashed directory, because they use relative references, and returns its path.
func (s Site) addAssets() (directory string, err error) {
	assetFiles := Site{}
	for name, source := range assets.Files() {
		if assetFiles[name], err = source(); err != nil {
			return "", err
		}
	}
	directory = "assets/" + assetFiles.computeHash() + "/"
	for name, content := range assetFiles {
		s[directory+name] = content
	}
	return directory, nil
}

// addServiceWorker stores the service worker, prefixed with the manifest of files to cache.
func (s Site) addServiceWorker() error {
	encoded, err := json.Marshal(manifest{Version: s.computeHash(), Names: s.sortedNames()})
	s[serviceWorkerName] = slices.Concat([]byte(manifestPrefix), encoded, []byte(";\n\n"), serviceWorker)
	return err
}

// manifest lists the files of an export. It is assigned in the service worker's first statement.
type manifest struct {
	Version string   `json:"version"`
	Names   []string `json:"names"`
}

const manifestPrefix = "self.inventory = "

func (s Site) sortedNames() []string { return slices.Sorted(maps.Keys(s)) }

func (s Site) computeHash() string {
	sum := sha256.New()
	for _, name := range s.sortedNames() {
		fmt.Fprintf(sum, "%q %d ", name, len(s[name]))
		sum.Write(s[name])
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}
