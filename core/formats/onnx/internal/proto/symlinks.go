package proto

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// maxLinkCount exceeds every operating system's limit on the symbolic links in one path.
const maxLinkCount = 255

// checkLinks keeps a downloaded model from reading unrelated files as its weights. The external data path must resolve
// into the model's directory or, if the model is itself a symbolic link, into the directory of its target.
func checkLinks(files fs.FS, model, data string) error {
	modelDirectory, _ := filepath.Split(model)
	directories := []string{resolveLinks(files, modelDirectory)}
	if targetDirectory := filepath.Dir(resolveLinks(files, model)); targetDirectory != directories[0] {
		directories = append(directories, listBlobDirectories(targetDirectory)...)
	}
	target := resolveLinks(files, data)
	if slices.ContainsFunc(directories, func(directory string) bool {
		relative, err := filepath.Rel(directory, target)
		return err == nil && filepath.IsLocal(relative)
	}) {
		return nil
	}
	return diag.New("bad-file", "the external data path %q resolves to %q, outside the model's directory", data, target).
		WithHint("replace the symbolic link with a copy of the file")
}

var blobShard = regexp.MustCompile(`(^|/)blobs/[0-9a-f]{2}$`)

// listBlobDirectories adds Hugging Face's shared store to the directory of a model's target. A repository's blob is in
// CACHE/REPOSITORY/blobs, or is a link from there into CACHE/blobs/XX.
func listBlobDirectories(directory string) []string {
	switch {
	case blobShard.MatchString(filepath.ToSlash(directory)):
		return []string{filepath.Dir(directory)}
	case filepath.Base(directory) == "blobs":
		return []string{directory, filepath.Join(directory, "..", "..", "blobs")}
	}
	return []string{directory}
}

// resolveLinks is filepath.EvalSymlinks for an fs.FS. It keeps a component that cannot be examined, since opening the
// path then fails.
func resolveLinks(files fs.FS, name string) string {
	resolved, pending := ".", []string(nil)
	enqueue := func(name string) {
		volume := filepath.VolumeName(name)
		components := strings.Split(filepath.ToSlash(name[len(volume):]), "/")
		if len(components) > 1 && components[0] == "" {
			resolved = volume + string(filepath.Separator)
		}
		pending = append(components, pending...)
	}
	enqueue(name)
	for linkCount := 0; len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		pending = pending[1:]
		if target, err := fs.ReadLink(files, filepath.ToSlash(next)); err == nil && linkCount <= maxLinkCount {
			linkCount++
			enqueue(target)
		} else {
			resolved = next
		}
	}
	return resolved
}
