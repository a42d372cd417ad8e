package workload

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/libsvm"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
)

// pendingInput is a CSV, LibSVM or image input, whose dtype and shape depend on the model.
type pendingInput struct {
	name, file string
	formats.Data
}

// resolvePendingInputs binds the pending inputs. Labels are last, since their shapes are inferred from the other
// inputs.
func (w *Workload) resolvePendingInputs() error {
	if len(w.pendingInputs) == 0 {
		return nil
	}
	if err := w.readDefaultParams(); err != nil {
		return err
	}
	labels := map[string]bool{}
	for _, n := range w.Graph.Labels() {
		labels[n.Name] = true
	}
	for _, isLabel := range []bool{false, true} {
		for _, in := range w.pendingInputs {
			if labels[in.name] == isLabel {
				if err := w.resolveInput(in, labels); err != nil {
					return diag.InFile(in.file, err)
				}
			}
		}
	}
	w.pendingInputs = nil
	return nil
}

func (w *Workload) resolveInput(in pendingInput, labels map[string]bool) (err error) {
	delete(w.binding.Arrays, in.name) // --input overrides the weights file
	expected := w.inferVariableSpec(in.name)
	var array *ndarray.Array
	switch {
	case in.Image != nil:
		array, err = w.preprocessImage(in, expected.Shape)
	case in.Table != nil:
		w.addInputNotes(in, in.Table.Notes...)
		array, err = reshapeTable(in.Table.Values, expected.Shape)
	case !labels[in.name]:
		array, err = w.buildLibSVMMatrix(in, expected.Shape)
	case in.LibSVM.Labels == nil:
		err = diag.New("bad-file", "the file has no labels for %s", in.name)
	default:
		array, err = reshapeTable(in.LibSVM.Labels, expected.Shape)
	}
	if err == nil {
		array, err = formats.ConvertExact(array, expected.DType)
	}
	if err == nil {
		err = w.setArray(in.name, array)
	}
	if err != nil || in.LibSVM == nil || in.LibSVM.Labels == nil || len(labels) != 1 {
		return err
	}
	if in.name = slices.Collect(maps.Keys(labels))[0]; w.isFlagInput[in.name] || w.binding.Arrays[in.name] != nil {
		return nil
	}
	w.isFlagInput[in.name] = true
	w.addInputNotes(in, "the labels are bound to "+in.name)
	return w.resolveInput(in, labels)
}

func (w *Workload) addInputNotes(in pendingInput, notes ...string) {
	for _, note := range notes {
		w.Notes = append(w.Notes, in.file+": "+note)
	}
}

// inferVariableSpec infers the spec of the named variable. It ignores inference errors, which planning reports.
func (w *Workload) inferVariableSpec(name string) ndarray.Spec {
	if inferred, err := passes.Infer(w.Graph, w.binding.PlanOptions()); err == nil {
		for _, v := range inferred.Variables {
			if v.Name == name {
				return v.Spec
			}
		}
	}
	return ndarray.DenseSpec(ndarray.Float32, ndarray.UnknownShape())
}

// acceptsShape reports whether inference succeeds if the named variable has the given shape.
func (w *Workload) acceptsShape(name string, shape ndarray.Shape) bool {
	options := w.binding.PlanOptions()
	options.Shapes[name] = shape
	_, err := passes.Infer(w.Graph, options)
	return err == nil
}

// reshapeTable reshapes table to match expected, unless that would split a row across examples.
func reshapeTable(table *ndarray.Array, expected ndarray.Shape) (*ndarray.Array, error) {
	rows := table.Shape()[0]
	switch width := table.Size() / rows; {
	case !expected.HasRank():
	case len(expected) > 0 && expected[1:].Size() == width:
		return table.Reshape(expected.With(0, rows))
	case expected.Size() == table.Size() && (rows == 1 || width == 1 || expected[len(expected)-1] == width):
		return table.Reshape(expected)
	case len(expected) == 1 && rows == 1:
		return table.Reshape(ndarray.Shape{width})
	}
	return table, nil
}

// findFeatureCount returns the width that the model requires of a LibSVM input, or 0 if it accepts any. If shape
// inference does not determine the width, the dimensions of the weights are tried as candidates.
func (w *Workload) findFeatureCount(in pendingInput, expected ndarray.Shape) int {
	if len(expected) == 2 && expected[1] > 0 {
		return expected[1]
	}
	acceptsWidth := func(width int) bool { return w.acceptsShape(in.name, ndarray.Shape{in.LibSVM.RowCount(), width}) }
	minWidth := in.LibSVM.MinWidth(w.flags.indexBase())
	if acceptsWidth(minWidth) && acceptsWidth(minWidth+1) {
		return 0
	}
	sizes := map[int]bool{minWidth - 1: true} // the width if the indices start at 1
	for _, shape := range w.binding.PlanOptions().Shapes {
		for _, size := range shape {
			sizes[size] = true
		}
	}
	for _, width := range slices.Insert(slices.Sorted(maps.Keys(sizes)), 0, minWidth) {
		if width > 0 && acceptsWidth(width) {
			return width
		}
	}
	return 0
}

func (w *Workload) buildLibSVMMatrix(in pendingInput, expected ndarray.Shape) (*ndarray.Array, error) {
	matrix, note, err := in.LibSVM.BuildMatrix(w.findFeatureCount(in, expected), w.flags.indexBase())
	if err != nil {
		return nil, err
	}
	if w.flags.indexBase() == libsvm.AutoDetect {
		note += "; --first-index overrides that"
	}
	w.addInputNotes(in, note)
	return matrix, nil
}
