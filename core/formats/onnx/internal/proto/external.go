package proto

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
)

// maxExternalReadFactor lets tensors share bytes, but keeps a small file from exhausting memory.
const maxExternalReadFactor = 4

// readExternalData reads the values that the entries of external_data describe. Their file must be in the model's
// directory or a subdirectory.
func (d *decoder) readExternalData(spec ndarray.Spec, entries map[string]string) (*ndarray.Array, error) {
	location := path.Clean(entries["location"])
	if !fs.ValidPath(location) || strings.ContainsAny(location, `\:`) {
		return nil, fmt.Errorf("the external data location %q is not a relative path within the model's directory", entries["location"])
	}
	if d.files == nil {
		return nil, fmt.Errorf("the external data file %q was not provided with the model: %w", location, fs.ErrNotExist)
	}
	directory, _ := path.Split(d.modelPath)
	if err := checkLinks(d.files, d.modelPath, directory+location); err != nil {
		return nil, err
	}
	file, err := d.files.Open(directory + location)
	if err != nil {
		return nil, fmt.Errorf("the external data file %q cannot be opened: %w", location, err)
	}
	defer file.Close()
	info, err := file.Stat()
	content, isSeekable := file.(io.ReaderAt)
	if err != nil || !isSeekable || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the external data location %q is not a regular file", location)
	}
	offset, err := parseByteCount(entries, "offset", 0)
	if err != nil {
		return nil, err
	}
	length, err := parseByteCount(entries, "length", int64(spec.Bytes()))
	if err != nil {
		return nil, err
	}
	if offset+length > info.Size() {
		return nil, fmt.Errorf("the external data ends at byte %d of %q, which has %d bytes", offset+length, location, info.Size())
	}
	if d.externalBytes[location] += length; d.externalBytes[location] > maxExternalReadFactor*info.Size() {
		return nil, fmt.Errorf("the tensors in %q total more than %d times its %d bytes", location, maxExternalReadFactor, info.Size())
	}
	return readRawData(spec, content, offset, length)
}

func parseByteCount(entries map[string]string, key string, fallback int64) (int64, error) {
	text, ok := entries[key]
	if !ok {
		return fallback, nil
	}
	count, err := strconv.ParseInt(text, 10, 62) // 62 bits keep offset+length from overflowing
	if err != nil || count < 0 {
		return 0, fmt.Errorf("the external data %s must be a non-negative byte count, got %q", key, text)
	}
	return count, nil
}
