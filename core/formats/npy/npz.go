package npy

import (
	"archive/zip"
	"io"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// maxDeflateRatio is deflate's maximum compression ratio, which bounds the valid size of an entry.
const maxDeflateRatio = 1032

// ReadArchive reads a .npz file, which may be compressed. A SciPy sparse matrix is returned as one csr array.
func ReadArchive(r io.ReaderAt, size int64) ([]ndarray.NamedArray, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, diag.New("bad-file", "the .npz file is invalid or truncated: %w", err)
	}
	var arrays []ndarray.NamedArray
	remainingBytes, format := uint64(size)*maxDeflateRatio, ""
	for _, entry := range archive.File {
		name, isArray := strings.CutSuffix(entry.Name, ".npy")
		if !isArray {
			continue
		}
		if entryFormat := readSparseFormat(entry); entryFormat != "" {
			format = entryFormat
			continue
		}
		if entry.UncompressedSize64 > remainingBytes {
			return nil, diag.New("bad-file", "the entry %s declares more bytes than the file can hold", entry.Name)
		}
		remainingBytes -= entry.UncompressedSize64
		array, err := readEntry(entry)
		if err != nil {
			return nil, diag.From("bad-file", err).WithNote("in the entry %s", entry.Name)
		}
		arrays = append(arrays, ndarray.NamedArray{Name: name, Array: array})
	}
	if len(arrays) == 0 && format == "" && len(archive.File) > 0 {
		return nil, diag.New("bad-file", "the ZIP archive holds no .npy arrays; its first entry is %q", archive.File[0].Name).
			WithHint("save a PyTorch checkpoint's state_dict with numpy.savez, or export the model to ONNX")
	}
	if format == "" {
		return arrays, nil
	}
	matrix, err := assembleSparse(format, arrays)
	if err != nil {
		return nil, err
	}
	return []ndarray.NamedArray{{Array: matrix}}, nil
}

func readEntry(entry *zip.File) (*ndarray.Array, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	array, err := Read(content, int64(entry.UncompressedSize64))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(io.Discard, content) // zip verifies the checksum at EOF
	return array, err
}

// WriteArchive writes an uncompressed .npz file.
func WriteArchive(w io.Writer, arrays []ndarray.NamedArray) error {
	archive := zip.NewWriter(w)
	for _, named := range arrays {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: named.Name + ".npy"})
		if err != nil {
			return err
		}
		if err := Write(entry, named.Array); err != nil {
			return err
		}
	}
	return archive.Close()
}
