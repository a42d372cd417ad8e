package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	templModule = "github.com/a-h/templ"
	stubPackage = "github.com/glassnet/glassnet/wasm/build/templstubs"
)

// copyTemplWithStubs copies templ's runtime packages into directory, with package templstubs in place of net/http and
// html/template. It returns the path of a go.mod that uses the copy.
func copyTemplWithStubs(directory string) (string, error) {
	if _, err := runGo(nil, "mod", "download", templModule); err != nil {
		return "", err
	}
	original, err := runGo(nil, "list", "-m", "-f", "{{.Dir}}", templModule)
	if err != nil {
		return "", err
	}
	imports := strings.NewReplacer(
		`"net/http"`, fmt.Sprintf("http %q", stubPackage), `"html/template"`, fmt.Sprintf("template %q", stubPackage))
	for _, pattern := range []string{"go.mod", ".version", "*.go", "runtime/*.go", "safehtml/*.go", "internal/*/*.go"} {
		names, _ := fs.Glob(os.DirFS(original), pattern) // the patterns are well formed
		for _, name := range names {
			if err := copyFile(filepath.Join(original, name), filepath.Join(directory, "templ", name), imports.Replace); err != nil {
				return "", err
			}
		}
	}

	modFile := filepath.Join(directory, "go.mod")
	replace := fmt.Sprintf("\nreplace %s => %q\n", templModule, "./"+filepath.ToSlash(directory)+"/templ")
	if err := copyFile("go.mod", modFile, func(text string) string { return text + replace }); err != nil {
		return "", err
	}
	return modFile, copyFile("go.sum", filepath.Join(directory, "go.sum"), strings.Clone)
}

func copyFile(from, to string, edit func(string) string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.WriteFile(to, []byte(edit(string(content))), 0o666)
}
