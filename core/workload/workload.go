package workload

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Workload is a model with the arrays, shapes and settings from its flags and files.
type Workload struct {
	*formats.Model
	// Notes holds informational messages for the user.
	Notes []string
	// Roles holds the role of each variable after ResolveOptions or Bind.
	Roles map[string]graph.Role

	flags         Flags
	files         fs.FS
	runtime       *executor.Runtime
	binding       executor.Binding
	isVariable    map[string]bool
	isFlagInput   map[string]bool // the names given to --input, --shape or --stype
	pendingInputs []pendingInput
	paramsFile    string   // the weights file, once it has been read
	unusedParams  []string // the names in paramsFile that the graph lacks
}

// Open reads the model and every file that the flags name. The files must implement io.ReaderAt.
func Open(runtime *executor.Runtime, files fs.FS, flags Flags) (*Workload, error) {
	settings, err := flags.Settings()
	if err != nil {
		return nil, err
	}
	w := &Workload{flags: flags, files: files, runtime: runtime, isVariable: map[string]bool{}, isFlagInput: map[string]bool{}}
	w.binding = executor.Binding{Arrays: map[string]*ndarray.Array{}, Options: plan.Options{
		Settings: &settings, Registry: runtime.Registry(),
		Shapes: map[string]ndarray.Shape{}, Storages: map[string]ndarray.Storage{},
	}}
	if flags.Device != "" {
		if w.binding.Device, err = ndarray.ParseDevice(flags.Device); err != nil {
			return nil, err
		}
	}
	w.Model, err = readFile(files, flags.Model, func(name string, r io.ReaderAt, size int64) (*formats.Model, error) {
		return formats.ReadModel(name, r, size, runtime.Registry(), files)
	})
	if err != nil {
		return nil, err
	}
	for _, n := range w.Graph.Variables() {
		w.isVariable[n.Name] = true
	}
	if err := w.readInputs(); err != nil {
		return nil, err
	}
	if err := w.checkFlagsApply(); err != nil {
		return nil, err
	}
	if err := w.readParams(flags.Params); err != nil {
		return nil, err
	}
	for _, weight := range w.Weights {
		if w.binding.Arrays[weight.Name] == nil {
			if err := w.setArray(weight.Name, weight.Array); err != nil {
				return nil, diag.InFile(flags.Model, err)
			}
		}
	}
	return w, w.resolvePendingInputs()
}

// setArray binds array to the named variable, converting it to the storage type of --stype.
func (w *Workload) setArray(name string, array *ndarray.Array) (err error) {
	if shape, isSet := w.binding.Shapes[name]; isSet && !shape.Equal(array.Shape()) {
		return diag.New("shape-mismatch", "%s has shape %v in the file, but --shape specifies %v", name, array.Shape(), shape)
	}
	if storage, isSet := w.binding.Storages[name]; isSet && storage != array.Storage() {
		if array, err = w.convertArray(array, array.DType(), storage); err != nil {
			return err
		}
	}
	w.binding.Arrays[name] = array
	return nil
}

func (w *Workload) convertArray(array *ndarray.Array, dtype ndarray.DType, storage ndarray.Storage) (*ndarray.Array, error) {
	result, err := w.runtime.NewArray(ndarray.Spec{Shape: array.Shape(), DType: dtype, Storage: storage}, array.Device())
	if err != nil {
		return nil, err
	}
	return result, ndarray.Copy(result, array)
}

// ResolveOptions returns the planning options. It reads the default checkpoint only if a shape cannot be inferred.
func (w *Workload) ResolveOptions() (plan.Options, error) {
	variables, err := w.resolveVariables()
	if err == nil && slices.ContainsFunc(variables, func(v plan.Variable) bool { return !v.Spec.Shape.Known() }) {
		if err = w.readDefaultParams(); err == nil {
			_, err = w.resolveVariables()
		}
	}
	return w.binding.PlanOptions(), err
}

// resolveVariables casts the inputs to the model's dtypes, and assigns roles and gradient requests.
func (w *Workload) resolveVariables() ([]plan.Variable, error) {
	if err := w.castInputs(); err != nil {
		return nil, err
	}
	inferred, err := passes.Infer(w.Graph, w.binding.PlanOptions())
	if err != nil {
		return nil, err
	}
	if err := w.checkDimFlags(inferred); err != nil {
		return nil, err
	}
	w.Roles = w.Graph.Roles(graph.RoleHints{
		Inputs: slices.Collect(maps.Keys(w.isFlagInput)), Weights: slices.Collect(maps.Keys(w.binding.Arrays)),
	})
	return inferred.Variables, w.resolveGradientRequests(inferred.Variables)
}

// castInputs converts each input whose dtype conflicts with the weights' dtype, such as NumPy's default float64.
func (w *Workload) castInputs() error {
	options := w.binding.PlanOptions()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(w.binding.Arrays)), func(name string) bool { return !w.isFlagInput[name] })
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		delete(options.DTypes, name)
	}
	inferred, err := passes.Infer(w.Graph, options)
	if err != nil {
		return err
	}
	for _, v := range inferred.Variables {
		if !w.isFlagInput[v.Name] && !v.Label {
			options.DTypes[v.Name] = v.Spec.DType
		}
	}
	for _, v := range inferred.Variables {
		array := w.binding.Arrays[v.Name]
		if array == nil || !w.isFlagInput[v.Name] || array.DType() == v.Spec.DType {
			continue
		}
		options.DTypes[v.Name] = array.DType()
		if _, err := passes.Infer(w.Graph, options); err == nil && !v.Input {
			continue
		}
		options.DTypes[v.Name] = v.Spec.DType
		w.Notes = append(w.Notes, fmt.Sprintf("%s is converted from %v to the model's %v", v.Name, array.DType(), v.Spec.DType))
		if w.binding.Arrays[v.Name], err = w.convertArray(array, v.Spec.DType, array.Storage()); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workload) isInput(v plan.Variable) bool {
	return w.isFlagInput[v.Name] || w.Roles[v.Name].IsData()
}
