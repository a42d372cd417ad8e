package workload

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// ToMXNet returns functions that write the model's -symbol.json and .params files. params is nil without weights.
func (w *Workload) ToMXNet(fillWeights bool) (symbol, params func(io.Writer) error, err error) {
	if err := w.readDefaultParams(); err != nil {
		return nil, nil, err
	}
	g, arrays := w.Graph, maps.Clone(w.binding.Arrays)
	var weights []ndarray.NamedArray
	if IsForeign(w.Graph) || fillWeights {
		m, err := w.buildInferenceModel(fillWeights)
		if err != nil {
			return nil, nil, err
		}
		if arrays = m.weights; IsForeign(w.Graph) {
			if g, weights, err = w.legalizeForMXNet(m); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, n := range g.Variables() {
		if !IsForeign(w.Graph) && arrays[n.Name] != nil && !w.isFlagInput[n.Name] {
			weights = append(weights, ndarray.NamedArray{Name: n.Name, Array: arrays[n.Name]})
		}
	}
	inferred, _ := passes.Infer(g, plan.Options{Registry: w.runtime.Registry()}) // unknown operators can still be saved
	auxiliary := map[string]bool{}
	for _, v := range inferred.Variables {
		auxiliary[v.Name] = v.Auxiliary
	}
	if len(weights) > 0 {
		params = func(out io.Writer) error { return mxnet.WriteWeights(out, g, weights, auxiliary) }
	}
	return func(out io.Writer) error { return mxnet.WriteSymbol(out, g) }, params, mxnet.CheckWritable(g)
}

// legalizeForMXNet legalizes a lowered graph, and checks that its output shapes are unchanged.
func (w *Workload) legalizeForMXNet(m *inferenceModel) (*graph.Graph, []ndarray.NamedArray, error) {
	g, weights, err := mxnet.LegalizeForMXNet1(m.Graph, m.Specs, w.runtime.Registry(), func(name string) *ndarray.Array { return m.weights[name] })
	if err == nil {
		err = mxnet.CheckWritable(g)
	}
	if err != nil {
		return nil, nil, err
	}
	inferred, err := passes.Infer(g, plan.Options{Registry: w.runtime.Registry()})
	if err != nil || !slices.EqualFunc(inferred.Outputs, m.Outputs, func(a, b plan.Output) bool {
		return a.Spec.Shape.Equal(b.Spec.Shape) || len(b.Spec.Shape) == 0 && a.Spec.Shape.Size() == 1
	}) {
		return nil, nil, diag.New("cannot-save",
			"the graph depends on scalars or empty arrays, which MXNet 1.x operators do not support")
	}
	w.Notes = append(w.Notes, "the saved model accepts only the given input shapes")
	return g, weights, mxnet.CheckSpecs(inferred.Graph, inferred.Specs)
}

// IsForeign reports whether g has operators that must be lowered before it is written as an MXNet file or a cell.
func IsForeign(g *graph.Graph) bool { return slices.ContainsFunc(g.Nodes, (*graph.Node).IsForeign) }

// LowerToMXNet lowers a foreign graph to MXNet's operators, for the shapes in options. It also returns the weights,
// including the constants. An entry of arrays overrides the embedded weight of the same name.
func LowerToMXNet(g *graph.Graph, options plan.Options, arrays map[string]*ndarray.Array) (*graph.Graph, []ndarray.NamedArray, error) {
	if err := g.CheckContents(arrays); err != nil {
		return nil, nil, err
	}
	weights := map[string]*ndarray.Array{}
	for _, n := range g.Variables() {
		if n.Contents != nil || n.ContentsErr != nil {
			weights[n.Name] = cmp.Or(arrays[n.Name], n.Contents)
		}
	}
	options.Grads, options.Contents = nil, maps.Clone(weights)
	graphPlan, err := passes.Infer(g, options)
	if err != nil {
		return nil, nil, err
	}
	if IsForeign(graphPlan.Graph) {
		return nil, nil, diag.New("cannot-translate", "the model has data-dependent shapes, so it cannot be lowered to MXNet's operators")
	}
	return mxnet.LegalizeForMXNet1(graphPlan.Graph, graphPlan.Specs, graphPlan.Options.Registry, func(name string) *ndarray.Array { return weights[name] })
}
