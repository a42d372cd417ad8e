// Package formats reads array, data and model files, and detects each format from the content. Each subpackage
// implements one format. None opens a file: a reader takes the content, and a file name for error messages.
package formats

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/idx"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/ndarray"
)

// ReadArrays reads a .params, .npz, .npy, ONNX .pb or IDX file; an IDX file may be gzipped. An unnamed array has an
// empty Name.
func ReadArrays(name string, r io.ReaderAt, size int64) ([]ndarray.NamedArray, error) {
	arrays, err := readArrays(io.NewSectionReader(r, 0, size))
	return arrays, diag.InFile(name, err)
}

func readArrays(r *io.SectionReader) ([]ndarray.NamedArray, error) {
	prefix, err := readPrefix(r)
	if err != nil {
		return nil, err
	}
	var array *ndarray.Array
	switch {
	case bytes.HasPrefix(prefix, []byte{0x12, 0x01}):
		return mxnet.ReadParams(r, r.Size())
	case bytes.HasPrefix(prefix, []byte("PK")):
		return npy.ReadArchive(r, r.Size())
	case prefix[0] == 0x93:
		array, err = npy.Read(r, r.Size())
	case idx.HasMagic(prefix):
		array, err = idx.Read(r)
	case bytes.HasPrefix(prefix, []byte{0x1f, 0x8b}):
		var decompressor *gzip.Reader
		if decompressor, err = gzip.NewReader(r); err == nil {
			array, err = idx.Read(decompressor)
		}
	case onnx.StartsTensor(prefix):
		named, err := onnx.ReadTensor(r, r.Size())
		return []ndarray.NamedArray{named}, err
	default:
		err = diag.New("bad-file", "not a .params, .npy, .npz, .pb or IDX file: the content starts with %.16q", prefix)
	}
	if err != nil {
		return nil, err
	}
	return []ndarray.NamedArray{{Array: array}}, nil
}

// readPrefix returns up to 64 leading bytes of r. It rejects empty files and Git LFS pointers.
func readPrefix(r *io.SectionReader) ([]byte, error) {
	prefix := make([]byte, min(r.Size(), 64))
	if _, err := r.ReadAt(prefix, 0); len(prefix) == 0 {
		return nil, diag.New("bad-file", "the file is empty")
	} else if err != nil && err != io.EOF {
		return nil, diag.New("bad-file", "the file cannot be read: %w", UnwrapPathError(err))
	}
	if bytes.HasPrefix(prefix, []byte("version https://git-lfs")) {
		return nil, diag.New("bad-file", "the file is a Git LFS pointer").WithHint("run git lfs pull to download the content")
	}
	return prefix, nil
}

// UnwrapPathError returns the cause of an *fs.PathError, for messages that already name the file.
func UnwrapPathError(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
