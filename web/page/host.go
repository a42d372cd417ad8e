// Package page renders the playground's static HTML: the toolbar, the two panes, the gallery and the dialogs. The
// scripts in package assets add the dynamic content.
package page

import (
	"encoding/json/jsontext"
	"slices"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/web/assets"
)

// ContentSecurityPolicy allows only same-origin resources, plus data URLs for the images of arrays.
const ContentSecurityPolicy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'"

// Host describes the server or static site that serves the page.
type Host struct {
	// StorageLocation is the display name of the save location. DirectoryID distinguishes directories that are served
	// from the same origin at different times.
	StorageLocation, DirectoryID string
	// AssetsURL is the base URL of package assets' files, with a trailing slash.
	AssetsURL string
	Gallery   []Card
	// Site is nil unless the page is part of a static site.
	Site *Site
}

// Card is a notebook in the gallery.
type Card struct {
	examples.Example
	ThumbnailURL string
}

// Site is the configuration that a static site's scripts read. URLs are relative to the page.
type Site struct {
	// LessonURLs and FileURLs map the names of the input notebooks and data files to their URLs.
	LessonURLs map[string]string `json:"lessons"`
	FileURLs   map[string]string `json:"files"`
	// InitialNotebook is the name of the notebook that opens by default.
	InitialNotebook string  `json:"opening"`
	Preview         Preview `json:"preview"`
}

// Preview is the recorded output of the initial notebook: the "parse" result and a full frame.
type Preview struct {
	Parsed jsontext.Value `json:"parsed"`
	Frame  jsontext.Value `json:"frame"`
}

// NewServerHost returns the Host of a server that mounts assets.Handler at assets/.
func NewServerHost(directoryName, directoryID string) Host {
	host := Host{StorageLocation: directoryName + "/", DirectoryID: directoryID, AssetsURL: "assets/"}
	for _, example := range examples.List() {
		host.Gallery = append(host.Gallery, Card{example, host.AssetsURL + assets.ThumbnailName(example)})
	}
	return host
}

// groupCards splits Gallery into runs of cards with the same Group.
func (h Host) groupCards() (groups [][]Card) {
	for rest := h.Gallery; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c Card) bool { return c.Group != rest[0].Group })
		if n < 0 {
			n = len(rest)
		}
		groups, rest = append(groups, rest[:n]), rest[n:]
	}
	return groups
}

func hasBrowserEngine() bool { return assets.EngineSize() > 0 }
