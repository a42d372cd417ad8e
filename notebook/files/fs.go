package files

import (
	"io"
	"io/fs"
	"path"
	"time"
)

// ToFS adapts fileSystem to fs.FS, for readers that open additional files by name. The result implements fs.ReadLinkFS
// if fileSystem implements linkReader.
func ToFS(fileSystem FileSystem) fs.FS {
	if links, ok := fileSystem.(linkReader); ok {
		return linkFSAdapter{fsAdapter{fileSystem}, links}
	}
	return fsAdapter{fileSystem}
}

// linkReader is what fs.ReadLinkFS adds to fs.FS.
type linkReader interface {
	Lstat(name string) (fs.FileInfo, error)
	ReadLink(name string) (string, error)
}

type linkFSAdapter struct {
	fsAdapter
	linkReader
}

type fsAdapter struct{ fileSystem FileSystem }

func (f fsAdapter) Open(name string) (fs.File, error) {
	file, err := f.fileSystem.Open(name)
	if err != nil {
		return nil, err
	}
	return &fileAdapter{io.NewSectionReader(file, 0, file.Size()), file, path.Base(name)}, nil
}

// fileAdapter implements both fs.File and fs.FileInfo.
type fileAdapter struct {
	*io.SectionReader
	io.Closer
	name string
}

func (f *fileAdapter) Stat() (fs.FileInfo, error) { return f, nil }
func (f *fileAdapter) Name() string               { return f.name }
func (*fileAdapter) Mode() fs.FileMode            { return 0o444 }
func (*fileAdapter) ModTime() time.Time           { return time.Time{} }
func (*fileAdapter) IsDir() bool                  { return false }
func (*fileAdapter) Sys() any                     { return nil }
