package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

func inferShapes(t typedGraph, log *report.Recorder) error {
	unresolved := slices.DeleteFunc(slices.Clone(t.graph.Variables()), func(n *graph.Node) bool { return t.specs.Of(n.Out(0)).Shape.Known() })
	err := t.specs.InferShapes(t.graph.Nodes)
	if err == nil && inferReshapedLabels(t) {
		err = t.specs.InferShapes(t.graph.Nodes)
	}
	for _, n := range unresolved {
		if shape := t.specs.Of(n.Out(0)).Shape; shape.Known() {
			log.RecordApplied(n, "has shape %v, inferred from its consumers", shape)
		} else {
			log.RecordRejected(n, "has the incomplete shape %v, which no consumer determines", shape)
		}
	}
	log.SetSummary("the shapes of %s were inferred", diag.FormatCount(log.AppliedCount(), "variable"))
	return err
}

// inferReshapedLabels gives a label of unknown rank the shape that it is reshaped to for its loss layer, since no
// rule determines its own. It reports whether it changed a shape.
func inferReshapedLabels(t typedGraph) (changed bool) {
	labels := newNodeSet(t.graph.Labels())
	for _, n := range t.graph.Nodes {
		if len(n.Inputs) != 1 || !labels[n.Inputs[0].Node.ID] || !slices.Contains(n.Aliases(), graph.Alias{Identity: true}) {
			continue
		}
		if label, reshaped := t.specs.Of(n.Inputs[0]), t.specs.Of(n.Out(0)); !label.Shape.HasRank() && reshaped.Shape.Known() {
			label.Shape, changed = reshaped.Shape, true
		}
	}
	return changed
}

func inferDTypes(t typedGraph, log *report.Recorder) error {
	unresolved := slices.DeleteFunc(slices.Clone(t.graph.Variables()), func(n *graph.Node) bool {
		return t.specs.Of(n.Out(0)).DType != ndarray.UnknownDType
	})
	err := t.specs.InferTypes(t.graph.Nodes)
	for _, n := range unresolved {
		if dtype := t.specs.Of(n.Out(0)).DType; dtype != ndarray.Float32 {
			log.RecordApplied(n, "has dtype %v, inferred from its consumers", dtype)
		}
	}
	log.SetSummary("the dtypes of %s were inferred", diag.FormatCount(len(unresolved), "variable"))
	return err
}

// inferSpecs infers the shapes and dtypes of nodes.
func inferSpecs(specs graph.Specs, nodes []*graph.Node) error {
	if err := specs.InferShapes(nodes); err != nil {
		return err
	}
	return specs.InferTypes(nodes)
}

// inferCompleteSpecs is inferSpecs for the nodes that a pass has added, whose specs must be complete.
func inferCompleteSpecs(specs graph.Specs, nodes []*graph.Node) error {
	if err := inferSpecs(specs, nodes); err != nil {
		return err
	}
	return requireCompleteSpecs(specs, nodes)
}

// requireCompleteSpecs reports the first value with an unknown shape or dtype, which is the most likely cause of the rest.
func requireCompleteSpecs(specs graph.Specs, nodes []*graph.Node) error {
	for _, n := range nodes {
		for _, v := range n.Outs() {
			switch spec := specs.Of(v); {
			case isDynamic(n):
			case !spec.Shape.Known():
				return newUnknownShapeError(v, spec.Shape)
			case spec.DType == ndarray.UnknownDType:
				return n.WrapError(diag.New("unknown-dtype", "the dtype of %s cannot be inferred", v.Name()))
			}
		}
	}
	return nil
}

func newUnknownShapeError(v graph.Value, shape ndarray.Shape) error {
	n, partialShape := v.Node, ""
	if shape.HasRank() {
		partialShape = " beyond " + shape.String()
	}
	hasNamedDims := len(n.NamedDims()) > 0
	if !n.IsVariable() && !hasNamedDims {
		return n.WrapError(diag.New("unknown-shape", "the shape of %s cannot be inferred%s", v.Name(), partialShape))
	}
	err := n.WrapError(diag.New("unknown-shape", "the shape is not known%s", partialShape))
	if hasNamedDims {
		return err.WithNote("the model declares it as (%s)", n.Attrs[graph.DimsKey]).
			WithHint("give the shape of %s, or the size of each named dimension", n.Name)
	}
	return err.WithHint("give the shape of %s; the shapes of weights then follow", n.Name)
}
