package formats

import (
	"bytes"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/csv"
	"github.com/glassnet/glassnet/core/formats/image"
	"github.com/glassnet/glassnet/core/formats/libsvm"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/textencoding"
)

// MaxDataBytes is the maximum size of a CSV, LibSVM or image file.
const MaxDataBytes = 2 << 30

// Data is the content of a data file. Exactly one field is set, or none for an empty list of arrays.
type Data struct {
	Arrays []ndarray.NamedArray
	Table  *csv.Table
	LibSVM *libsvm.File
	Image  *ndarray.Array
}

// ReadData reads the formats of ReadArrays, and also CSV, LibSVM, PNG and JPEG. decimalMark is passed to csv.Read.
func ReadData(name string, r io.ReaderAt, size int64, decimalMark byte) (Data, error) {
	data, err := readData(name, io.NewSectionReader(r, 0, size), decimalMark)
	return data, diag.InFile(name, err)
}

func readData(name string, r *io.SectionReader, decimalMark byte) (data Data, err error) {
	prefix, err := readPrefix(r)
	if err != nil {
		return data, err
	}
	if !image.HasMagic(prefix) && !isText(prefix) {
		data.Arrays, err = readArrays(r)
		return data, err
	}
	if r.Size() > MaxDataBytes {
		return data, diag.New("too-large", "a text or image file must be at most %s, got %s",
			diag.Bytes(MaxDataBytes), diag.Bytes(int(r.Size())))
	}
	content := make([]byte, r.Size())
	if _, err := io.ReadFull(r, content); err != nil {
		return data, UnwrapPathError(err)
	}
	switch {
	case image.HasMagic(prefix):
		data.Image, err = image.Read(content)
	case isLibSVM(name, content):
		data.LibSVM, err = libsvm.Read(content)
	default:
		data.Table, err = csv.Read(content, decimalMark)
	}
	return data, err
}

// isText reports whether prefix has no control characters, which binary formats have in their first bytes.
func isText(prefix []byte) bool {
	text, err := textencoding.Decode(prefix)
	return err == nil && prefix[0] != 0x93 && !bytes.HasPrefix(prefix, []byte("PK")) &&
		!slices.ContainsFunc(text, func(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\n\r\f\x1a", rune(b)) })
}

// isLibSVM falls back on the extension of name for a file whose first lines have labels but no features.
func isLibSVM(name string, content []byte) bool {
	text, _ := textencoding.DecodeLines(content[:min(len(content), 1<<16)]) // libsvm.Read and csv.Read report decoding errors
	return libsvm.MatchesFormat(text) || strings.HasSuffix(strings.ToLower(path.Ext(name)), "svm")
}

// ConvertExact converts values to dtype. It returns an error if an integer dtype cannot represent a value exactly.
func ConvertExact(values *ndarray.Array, dtype ndarray.DType) (*ndarray.Array, error) {
	result, err := ndarray.Convert(values, dtype, values.Storage())
	if err != nil || dtype.IsFloat() {
		return result, err
	}
	converted := result.StoredValues().Float64s()
	for i, x := range values.StoredValues().Float64s() {
		if x != converted[i] || math.Abs(x) >= 1<<53 {
			return nil, diag.New("bad-dtype", "the value %v cannot be represented exactly as %v", x, dtype)
		}
	}
	return result, nil
}
