//go:build js && wasm

package main

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall/js"

	"github.com/glassnet/glassnet/notebook/files"
)

// hostFileSystem accesses the page's files through glassnetHost. Content stays in JavaScript memory until ReadAt
// copies it.
type hostFileSystem struct{ host js.Value }

func (f hostFileSystem) callHost(method, name string, args ...any) (js.Value, error) {
	if name = path.Clean(name); !fs.ValidPath(name) {
		return js.Null(), errors.New("the path is outside the notebook's directory")
	}
	result, err := awaitPromise(f.host.Call("ask", append([]any{method, name}, args...)...))
	if err == nil && result.IsNull() {
		err = fs.ErrNotExist
	}
	return result, err
}

func (f hostFileSystem) Open(name string) (files.File, error) {
	content, err := f.callHost("read", name)
	if err != nil {
		return nil, err
	}
	return hostFile{content}, nil
}

func (f hostFileSystem) Write(outputs ...files.Output) error {
	contents, err := files.RenderOutputs(outputs)
	for i, content := range contents {
		array := js.Global().Get("Uint8Array").New(len(content))
		js.CopyBytesToJS(array, content)
		if _, err := f.callHost("write", outputs[i].Name, array); err != nil {
			return err
		}
	}
	return err
}

func (f hostFileSystem) List(name string) ([]string, error) {
	list, err := f.callHost("list", name)
	if err != nil {
		return nil, err
	}
	names := make([]string, list.Length())
	for i := range names {
		names[i] = strings.TrimSuffix(list.Index(i).String(), "/")
	}
	return names, nil
}

// hostFile reads from a JavaScript Uint8Array.
type hostFile struct{ content js.Value }

func (f hostFile) Size() int64 { return int64(f.content.Length()) }

func (hostFile) Close() error { return nil }

func (f hostFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	n := js.CopyBytesToGo(p, f.content.Call("subarray", offset))
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
