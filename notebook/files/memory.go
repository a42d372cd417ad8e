package files

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// Memory is an in-memory FileSystem. The zero value is empty.
type Memory struct {
	mutex    sync.Mutex
	contents map[string][]byte
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// Put stores a file. The caller must not change content afterwards.
func (m *Memory) Put(name string, content []byte) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.contents == nil {
		m.contents = map[string][]byte{}
	}
	m.contents[path.Clean(name)] = content
}

// Open implements FileSystem.
func (m *Memory) Open(name string) (File, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	content, ok := m.contents[path.Clean(name)]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return memoryFile{bytes.NewReader(content)}, nil
}

// Write implements FileSystem.
func (m *Memory) Write(outputs ...Output) error {
	contents, err := RenderOutputs(outputs)
	for i, content := range contents {
		m.Put(outputs[i].Name, content)
	}
	return err
}

// List implements FileSystem.
func (m *Memory) List(directory string) ([]string, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	prefix, names := strings.TrimPrefix(path.Clean(directory)+"/", "./"), map[string]bool{}
	for name := range m.contents {
		if rest, hasPrefix := strings.CutPrefix(name, prefix); hasPrefix {
			entry, _, _ := strings.Cut(rest, "/")
			names[entry] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}
