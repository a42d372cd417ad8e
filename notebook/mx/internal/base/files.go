package base

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/libsvm"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// TextOptions configures the parsing of CSV and LibSVM files. A zero field is detected from the file, except DType, which
// defaults to float32.
type TextOptions struct {
	DecimalSeparator string
	FirstIndex       *int
	FeatureCount     int
	DType            ndarray.DType
}

// ReadData reads a data file of any supported format. A CSV file yields one array, and a LibSVM file "data" and "label".
func (env *Env) ReadData(name string, options TextOptions) ([]ndarray.NamedArray, error) {
	decimal, isValidSeparator := map[string]byte{"": 0, ".": '.', ",": ','}[options.DecimalSeparator]
	indexBase := libsvm.AutoDetect
	if options.FirstIndex != nil {
		indexBase = map[int]libsvm.IndexBase{0: libsvm.ZeroBased, 1: libsvm.OneBased}[*options.FirstIndex]
	}
	if !isValidSeparator {
		return nil, diag.New(python.ValueError, "decimal must be '.' or ',', got %q", options.DecimalSeparator)
	} else if options.FirstIndex != nil && indexBase == libsvm.AutoDetect {
		return nil, diag.New(python.ValueError, "first_index must be 0 or 1, got %d", *options.FirstIndex)
	}
	data, err := files.Read(env.Files, name, func(f files.File) (formats.Data, error) {
		if err := env.Runtime.CheckMemoryLimit(int(f.Size())); err != nil {
			return formats.Data{}, diag.InFile(name, err)
		}
		return formats.ReadData(name, f, f.Size(), decimal)
	})
	list, annotations := []ndarray.NamedArray{{Array: data.Image}}, []string{""}
	switch {
	case data.Image != nil:
		return list, nil
	case data.Table != nil:
		list[0].Array, annotations = data.Table.Values, data.Table.Notes
	case data.LibSVM != nil:
		list[0].Name = "data"
		if list[0].Array, annotations[0], err = data.LibSVM.BuildMatrixByIndex(options.FeatureCount, indexBase); data.LibSVM.Labels != nil {
			list = append(list, ndarray.NamedArray{Name: "label", Array: data.LibSVM.Labels})
		}
	default:
		return data.Arrays, err
	}
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].Array, err = formats.ConvertExact(list[i].Array, cmp.Or(options.DType, ndarray.Float32))
	}
	for i := 0; i < len(annotations) && err == nil; i++ {
		err = env.Emit(output.Text{Text: name + ": " + annotations[i] + "\n"})
	}
	return list, diag.InFile(name, err)
}

// ReadArrays is ReadData with default options.
func (env *Env) ReadArrays(name string) ([]ndarray.NamedArray, error) {
	return env.ReadData(name, TextOptions{})
}

// ReadModel reads an MXNet or ONNX model file.
func (env *Env) ReadModel(name string) (*formats.Model, error) {
	return files.Read(env.Files, name, func(f files.File) (*formats.Model, error) {
		return formats.ReadModel(name, f, f.Size(), env.Runtime.Registry(), files.ToFS(env.Files))
	})
}

// WriteArrays writes list in the format that name's extension selects, followed by others. It replaces all files or none.
func (env *Env) WriteArrays(name string, list []ndarray.NamedArray, others ...files.Output) error {
	if err := env.Runtime.Wait(sliceutil.Map(list, func(n ndarray.NamedArray) *ndarray.Array { return n.Array })...); err != nil {
		return err
	}
	arrays := files.Output{Name: name, Write: func(w io.Writer) error {
		switch strings.ToLower(path.Ext(name)) {
		case ".npy":
			if len(list) != 1 {
				return diag.New(python.ValueError, "a .npy file holds exactly one array, got %d; use .npz", len(list))
			}
			return npy.Write(w, list[0].Array)
		case ".npz":
			list = slices.Clone(list)
			for i := range list {
				if list[i].Name == "" {
					list[i].Name = "arr_" + strconv.Itoa(i)
				}
			}
			return npy.WriteArchive(w, list)
		}
		return mxnet.WriteParams(w, list)
	}}
	return files.SaveAll(env.Files, append([]files.Output{arrays}, others...)...)
}
