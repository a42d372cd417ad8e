package model

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/exec"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineONNX(mx *python.Module) {
	newModule := func(name string) *python.Module {
		return python.NewModule(name, "ONNX models.").
			AddFunction("import_model(model_file)", "Returns the symbol, and dicts of its parameters and auxiliary states.", ns.importModel).
			AddFunction(exportModelSignature, "Saves a symbol and its parameters as an ONNX file, and returns the file's path.", ns.exportModel)
	}
	mx.Set("onnx", newModule("mx.onnx"))
	mx.Set("contrib", python.NewModule("mx.contrib", "").Set("onnx", newModule("mx.contrib.onnx")))
}

func (ns *Namespace) importModel(name string) (_ *sym.Symbol, _, _ python.Keywords, err error) {
	imported, err := ns.env.ReadModel(name)
	if err != nil {
		return nil, nil, nil, err
	}
	auxiliary := graph.NamesOf(imported.Graph.AuxiliaryStates())
	selectWeights := func(states bool) python.Keywords {
		return ns.nd.WrapNamed(slices.DeleteFunc(slices.Clone(imported.Weights), func(weight ndarray.NamedArray) bool {
			return slices.Contains(auxiliary, weight.Name) != states
		}))
	}
	return ns.sym.NewSymbol(imported.Graph.Outputs...), selectWeights(false), selectWeights(true), nil
}

func (ns *Namespace) translateSymbol(s *sym.Symbol, sources starlark.Tuple, keywords python.Keywords) (*sym.Symbol, python.Keywords, error) {
	arrays := map[string]*ndarray.Array{}
	shapes, err := sym.MatchVariables[base.Dims](ns.env.Machine, s.Graph(), nil, nil, keywords)
	if err != nil {
		return nil, nil, err
	}
	for _, source := range sources {
		maps.Copy(arrays, exec.CollectArrays(source))
	}
	options := sym.NewSpecOptions(shapes, nil)
	options.Registry = ns.env.Runtime.Registry()
	g, weights, err := workload.LowerToMXNet(s.Graph(), options, arrays)
	if err != nil {
		return nil, nil, err
	}
	return ns.sym.NewSymbol(g.Outputs...), ns.nd.WrapNamed(weights), nil
}
