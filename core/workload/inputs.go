package workload

import (
	"cmp"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
)

func (w *Workload) readInputs() error {
	withNameCheck := func(apply func(name, value string) error) func(name, value string) error {
		seenValues := map[string]string{}
		return func(name, value string) error {
			if previous, isRepeated := seenValues[name]; isRepeated && previous != value {
				return diag.New("bad-flag", "an earlier flag has %s=%s", name, previous)
			}
			seenValues[name] = value
			if slices.Contains(w.UnusedInputs, name) {
				w.Notes = append(w.Notes, "no output depends on the input "+name)
				return nil
			}
			if w.isFlagInput[name] = true; !w.isVariable[name] && !slices.Contains(passes.ListDimNames(w.Graph), name) {
				return passes.NewUnknownVariableError(w.Graph, name)
			}
			return apply(name, value)
		}
	}
	b := &w.binding
	return cmp.Or(
		forEachAssignment("shape", w.flags.Shape, strings.LastIndex, withNameCheck(func(name, value string) (err error) {
			b.Shapes[name], err = parseShape(value)
			return err
		})),
		forEachAssignment("stype", w.flags.Stype, strings.LastIndex, withNameCheck(func(name, value string) (err error) {
			b.Storages[name], err = ndarray.ParseStorage(value)
			return err
		})),
		forEachAssignment("input", w.flags.Input, strings.Index, withNameCheck(func(name, file string) error {
			data, err := readDataFile(w.files, file, w.flags.decimalMark())
			if err != nil {
				return err
			}
			if data.Table != nil || data.LibSVM != nil || data.Image != nil {
				w.pendingInputs = append(w.pendingInputs, pendingInput{name, file, data})
				return nil
			}
			array, err := selectArray(data.Arrays, name)
			if err == nil {
				err = w.setArray(name, array)
			}
			return diag.InFile(file, err)
		})),
	)
}

func readDataFile(files fs.FS, file string, decimalMark byte) (formats.Data, error) {
	return readFile(files, file, func(name string, r io.ReaderAt, size int64) (formats.Data, error) {
		return formats.ReadData(name, r, size, decimalMark)
	})
}

func readNamedArray(files fs.FS, file, name string) (*ndarray.Array, error) {
	arrays, err := readFile(files, file, formats.ReadArrays)
	if err != nil {
		return nil, err
	}
	array, err := selectArray(arrays, name)
	return array, diag.InFile(file, err)
}

// selectArray returns the only element of arrays, or else the one with the given name.
func selectArray(arrays []ndarray.NamedArray, name string) (*ndarray.Array, error) {
	var names []string
	for _, named := range arrays {
		if named.Array != nil && (len(arrays) == 1 || mxnet.TrimKindPrefix(named.Name) == name) {
			return named.Array, nil
		}
		names = append(names, strconv.Quote(named.Name))
	}
	err := diag.New("bad-file", "the file holds %s, and none is named %q", diag.FormatCount(len(arrays), "array"), name)
	if len(names) > 0 {
		err = err.WithNote("the array names are %s", diag.FormatList(names))
	}
	return nil, err
}
