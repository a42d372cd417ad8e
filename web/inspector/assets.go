package inspector

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
)

//go:embed assets
var assets embed.FS

// Assets holds inspector.css, inspector.js and their imports, to be served from one directory.
// The page must load theme.CSS first.
func Assets() fs.FS {
	directory, _ := fs.Sub(assets, "assets") // the path is valid
	return directory
}

func readAsset(name string) string {
	content, err := fs.ReadFile(Assets(), name)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// bundleAsset replaces the first import of each file with that file's content, recursively.
// The first group of importPattern is the imported path.
func bundleAsset(name, importPattern string) string {
	pattern, isIncluded := regexp.MustCompile(importPattern), map[string]bool{}
	var includeFile func(name string) string
	includeFile = func(name string) string {
		if isIncluded[name] {
			return ""
		}
		isIncluded[name] = true
		return pattern.ReplaceAllStringFunc(readAsset(name), func(statement string) string {
			return includeFile(path.Clean(pattern.FindStringSubmatch(statement)[1]))
		})
	}
	return includeFile(name)
}
