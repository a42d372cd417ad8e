package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/python"
)

// exportModelSignature is that of MXNet 1.9. Earlier releases call in_shapes and in_types input_shape and input_type.
const exportModelSignature = `export_model(sym, params, in_shapes=None, in_types="float32", onnx_file_path="model.onnx", ` +
	`verbose=False, dynamic=False, dynamic_input_shapes=None, run_shape_inference=False, input_type=None, input_shape=None)`

func (ns *Namespace) exportModel(network, params python.Value, shapes []base.Dims, dtypes python.Value, outputPath string, verbose, dynamic bool,
	dynamicShapes [][]python.Value, declareValues bool, legacyDTypes python.Value, legacyShapes []base.Dims,
) (string, error) {
	g, err := ns.resolveGraph(network)
	if err != nil {
		return "", python.PrefixError("sym", err)
	}
	weights, err := ns.resolveWeights(g, params)
	if err != nil {
		return "", python.PrefixError("params", err)
	}
	if legacyShapes != nil {
		shapes = legacyShapes
	}
	if legacyDTypes != nil && legacyDTypes != python.None {
		dtypes = legacyDTypes
	}
	labels := g.Labels()
	inputs := graph.NamesOf(slices.DeleteFunc(g.Variables(), func(n *graph.Node) bool {
		return weights[n.Name] != nil || slices.Contains(labels, n)
	}))
	options, err := ns.newExportOptions(inputs, shapes, dtypes, weights)
	if err != nil {
		return "", err
	}
	onnxOptions := workload.ONNXOptions{MaximizeDynamicAxes: dynamic && dynamicShapes == nil, DeclareValues: declareValues}
	if dynamicShapes != nil {
		if !dynamic {
			return "", diag.New(python.ValueError, "dynamic_input_shapes needs dynamic=True")
		}
		if onnxOptions.DynamicAxes, err = parseDynamicAxes(inputs, shapes, dynamicShapes); err != nil {
			return "", python.PrefixError("dynamic_input_shapes", err)
		}
	}
	if verbose {
		for i, n := range g.Nodes {
			if err := ns.env.Machine.Log(fmt.Sprintf("Converting idx: %d, op: %s, name: %s", i, n.OpName(), n.Name)); err != nil {
				return "", err
			}
		}
	}
	write, err := workload.ExportONNX(g, options, weights, onnxOptions)
	if err != nil {
		return "", err
	}
	return outputPath, files.Save(ns.env.Files, outputPath, write)
}

// resolveGraph returns the graph of v, which is a symbol or the path of a model file.
func (ns *Namespace) resolveGraph(v python.Value) (*graph.Graph, error) {
	if s, ok := v.(*sym.Symbol); ok {
		return s.Graph(), nil
	}
	filename, ok := starlark.AsString(v)
	if !ok {
		return nil, python.NewTypeMismatch("a symbol or the path of a -symbol.json file", v)
	}
	loaded, err := ns.env.ReadModel(filename)
	if err != nil {
		return nil, err
	}
	return loaded.Graph, nil
}

// resolveWeights returns g's weights from v: the path of a .params file, a dict of arrays, or a list of such dicts. As in
// MXNet, it ignores names that g lacks, so that a subgraph can be exported with the parameters of the full network.
func (ns *Namespace) resolveWeights(g *graph.Graph, v python.Value) (map[string]*ndarray.Array, error) {
	var list []ndarray.NamedArray
	var err error
	if filename, ok := starlark.AsString(v); ok {
		list, err = ns.env.ReadArrays(filename)
	} else {
		dictionaries, isSequence := python.AsSequence(v)
		if !isSequence {
			dictionaries = []python.Value{v}
		}
		for _, dict := range dictionaries {
			var set np.ArraySet
			if _, isDict := dict.(*starlark.Dict); !isDict {
				return nil, python.NewTypeMismatch("the path of a .params file, a dict of arrays, or a list of such dicts", dict)
			}
			if err := ns.env.Machine.Convert(dict, &set); err != nil {
				return nil, err
			}
			list = append(list, set.ToNamed("")...)
		}
	}
	supplied, weights := map[string]*ndarray.Array{}, map[string]*ndarray.Array{}
	for _, named := range list {
		supplied[mxnet.TrimKindPrefix(named.Name)] = named.Array
	}
	for _, n := range g.Variables() {
		weights[n.Name] = cmp.Or(supplied[n.Name], n.Contents)
	}
	maps.DeleteFunc(weights, func(_ string, weight *ndarray.Array) bool { return weight == nil })
	return weights, cmp.Or(err, ns.env.Runtime.Wait(slices.Collect(maps.Values(weights))...))
}

// newExportOptions returns the options that give each input and weight its shape and dtype.
func (ns *Namespace) newExportOptions(inputs []string, shapes []base.Dims, dtypes python.Value, weights map[string]*ndarray.Array) (plan.Options, error) {
	options := sym.NewSpecOptions(nil, nil)
	options.Registry, options.Machine = ns.env.Runtime.Registry(), ns.env.Runtime.Machine()
	if _, isSequence := python.AsSequence(dtypes); !isSequence {
		dtypes = slices.Repeat(starlark.Tuple{dtypes}, len(shapes))
	}
	var types []base.DType
	if err := ns.env.Machine.Convert(dtypes, &types); err != nil {
		return options, python.PrefixError("in_types", err)
	}
	if len(shapes) != len(inputs) || len(types) != len(inputs) {
		return options, diag.New(python.ValueError, "in_shapes has %s and in_types has %s, but the symbol has %s that params lacks: %s",
			diag.FormatCount(len(shapes), "shape"), diag.FormatCount(len(types), "dtype"),
			diag.FormatCount(len(inputs), "input"), diag.FormatList(inputs))
	}
	for i, name := range inputs {
		shape, err := shapes[i].ToShape()
		if err != nil {
			return options, python.PrefixError("in_shapes", err)
		}
		options.Shapes[name], options.DTypes[name] = shape, types[i].OrDefault(ndarray.Float32)
	}
	for name, weight := range weights {
		options.Shapes[name], options.DTypes[name] = weight.Shape(), weight.DType()
	}
	return options, nil
}

// parseDynamicAxes parses dynamic_input_shapes. A dynamic size is None or a name, and a static size must equal that in
// shapes.
func parseDynamicAxes(inputs []string, shapes []base.Dims, dynamicShapes [][]python.Value) (workload.DynamicAxes, error) {
	if !slices.EqualFunc(shapes, dynamicShapes, func(a base.Dims, b []python.Value) bool { return len(a) == len(b) }) {
		return nil, diag.New(python.ValueError, "expected as many shapes as in_shapes has, each of the same rank")
	}
	axes := workload.DynamicAxes{}
	for i, input := range inputs {
		names := make([]string, len(shapes[i]))
		for axis, size := range dynamicShapes[i] {
			if name, isName := starlark.AsString(size); isName || size == python.None {
				names[axis], axes[input] = cmp.Or(name, workload.NameDynamicAxis(input, axis)), names
			} else if fixed, err := starlark.AsInt32(size); err != nil || fixed != shapes[i][axis] {
				return nil, diag.New(python.ValueError, "axis %d of %s is %v; expected None, a name, or the %d of in_shapes",
					axis, input, size, shapes[i][axis])
			}
		}
	}
	return axes, nil
}
