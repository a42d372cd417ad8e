package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
)

// ListCheckpoints returns every PREFIX-NNNN.params in the directory of PREFIX-symbol.json, in ascending epoch order.
func ListCheckpoints(files fs.FS, model string) []string {
	directory, base := path.Split(filepath.ToSlash(model))
	prefix, isSymbol := strings.CutSuffix(base, "symbol.json")
	entries, err := fs.ReadDir(files, path.Clean(directory))
	if err != nil || !isSymbol {
		return nil
	}
	var names []string
	epochs := map[string]uint64{}
	for _, entry := range entries {
		rest, hasPrefix := strings.CutPrefix(entry.Name(), prefix)
		digits, isParams := strings.CutSuffix(rest, ".params")
		if epoch, err := strconv.ParseUint(digits, 10, 64); hasPrefix && isParams && err == nil {
			name := directory + entry.Name()
			names, epochs[name] = append(names, name), epoch
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(epochs[a], epochs[b]) })
	return names
}

// findLatestCheckpoint returns the last of ListCheckpoints, or "".
func findLatestCheckpoint(files fs.FS, model string) string {
	if names := ListCheckpoints(files, model); len(names) > 0 {
		return names[len(names)-1]
	}
	return ""
}

func (w *Workload) readParams(file string) error {
	if file == "" {
		return nil
	}
	arrays, err := readFile(w.files, file, formats.ReadArrays)
	if err != nil {
		return err
	}
	w.paramsFile = file
	matchCount := 0
	for _, named := range arrays {
		name := named.Name
		if !w.isVariable[name] {
			name = mxnet.TrimKindPrefix(name)
		}
		if w.isVariable[name] && named.Array != nil {
			matchCount++
		}
		switch {
		case named.Name == "":
			return diag.InFile(file, errors.New("the arrays are unnamed, so they cannot be matched to the graph's variables"))
		case !w.isVariable[name]:
			w.unusedParams = append(w.unusedParams, name)
		case named.Array != nil && w.binding.Arrays[name] == nil:
			if err := w.setArray(name, named.Array); err != nil {
				return diag.InFile(file, err)
			}
		}
	}
	if matchCount == 0 && file == w.flags.Params {
		return diag.InFile(file, w.newNoMatchingArraysError())
	}
	if len(w.unusedParams) > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("%s: the graph does not use %s", file, diag.FormatList(w.unusedParams)))
	}
	return nil
}

func (w *Workload) newNoMatchingArraysError() error {
	err := diag.New("missing-array", "--params holds no array that is named after a variable of the model")
	return w.withUnusedParamsNote(err).WithNote("the model has %s", diag.FormatList(graph.NamesOf(w.Graph.Variables())))
}

func (w *Workload) withUnusedParamsNote(err *diag.Error) *diag.Error {
	if len(w.unusedParams) == 0 {
		return err
	}
	return err.WithNote("arrays in the file that the graph does not use: %s", diag.FormatList(w.unusedParams))
}

func (w *Workload) readDefaultParams() error {
	if w.paramsFile != "" {
		return nil
	}
	return w.readParams(findLatestCheckpoint(w.files, w.flags.Model))
}
