package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// conversionOverhead is a conversion's fixed cost in bytes. It makes the cut prefer fewer conversions of small values.
const conversionOverhead = 4096

// assignLayouts returns the graph with its layout conversions, and the layout of each channels-last node. A node
// requires channels-last (the source), requires channels-first (the sink), or accepts either. A value is converted
// unless its producer and consumers agree, so the optimal assignment is a minimum cut.
func assignLayouts(t typedGraph, log *report.Recorder) (*graph.Graph, map[graph.NodeID]ndarray.Layout, error) {
	network, vertices := newFlowNetwork(), map[graph.NodeID]int{}
	hasSourceNode := false
	for _, n := range t.graph.Nodes {
		switch {
		case n.IsVariable() || n.Op.Layouts == nil:
			vertices[n.ID] = sinkVertex
		case n.Op.Layouts.Native:
			vertices[n.ID], hasSourceNode = sourceVertex, true
		case allowsChannelsLast(t.specs, n):
			vertices[n.ID] = network.addVertex()
		default:
			vertices[n.ID] = sinkVertex
		}
	}
	if !hasSourceNode {
		log.SetSummary("no operator prefers channels-last")
		return t.graph, nil, nil
	}
	addConversionCosts(t, network, vertices)
	isChannelsLast, layouts := network.computeMinCut(), map[graph.NodeID]ndarray.Layout{}
	for _, n := range t.graph.Nodes {
		if !isChannelsLast[vertices[n.ID]] {
			continue
		}
		layouts[n.ID] = ndarray.ChannelsLast
		for i, v := range n.Outs() {
			if spec := t.specs.Of(v); n.IsImageOutput(i) && hasDistinctLayouts(spec) {
				spec.Layout = ndarray.ChannelsLast
			}
		}
		if n.Op.Layouts.Native {
			log.RecordApplied(n, "computes channels-last, as its kernels require")
		} else {
			log.RecordApplied(n, "computes channels-last, which avoids conversions")
		}
	}
	g, err := insertConversions(t, layouts, log)
	return g, layouts, err
}

// allowsChannelsLast reports whether the image operands of n are dense and have one rank from 3 to 5.
func allowsChannelsLast(specs graph.Specs, n *graph.Node) bool {
	rank := -1
	isCompatible := func(v graph.Value) bool {
		spec := specs.Of(v)
		if rank < 0 {
			rank = len(spec.Shape)
		}
		return len(spec.Shape) == rank && spec.Storage == ndarray.Dense
	}
	for i, v := range n.Inputs {
		if n.IsImage(i) && !isCompatible(v) {
			return false
		}
	}
	for i, v := range n.Outs() {
		if n.IsImageOutput(i) && !isCompatible(v) {
			return false
		}
	}
	return rank >= 3 && rank <= 5
}

// hasDistinctLayouts reports whether the two layouts order the elements of spec differently.
func hasDistinctLayouts(spec *ndarray.Spec) bool {
	return spec.Storage == ndarray.Dense && ndarray.ChannelsLast.Canonicalize(spec.Shape) != ndarray.ChannelsFirst
}

// addConversionCosts adds, for each value, a hyperedge over its producer and consumers with the cost of one conversion.
func addConversionCosts(t typedGraph, network *flowNetwork, vertices map[graph.NodeID]int) {
	endpoints := map[graph.Value][]int{}
	addEndpoint := func(v graph.Value, n *graph.Node, isImage bool) {
		vertex := sinkVertex
		if isImage {
			vertex = vertices[n.ID]
		}
		endpoints[v] = append(endpoints[v], vertex)
	}
	for _, n := range t.graph.Nodes {
		for i, v := range n.Inputs {
			if !n.UsesOnlySpec(i) {
				addEndpoint(v, n, n.IsImage(i))
			}
		}
	}
	for _, v := range t.graph.Outputs {
		addEndpoint(v, nil, false)
	}
	for _, n := range t.graph.Nodes {
		for i, v := range n.Outs() {
			if spec := t.specs.Of(v); hasDistinctLayouts(spec) {
				addEndpoint(v, n, !n.IsVariable() && n.IsImageOutput(i))
				network.addHyperedge(endpoints[v], spec.Bytes()+conversionOverhead)
			}
		}
	}
}

// insertConversions converts each value at most once, and adds the new nodes to layouts.
func insertConversions(t typedGraph, layouts map[graph.NodeID]ndarray.Layout, log *report.Recorder) (*graph.Graph, error) {
	type valueKey struct {
		node  graph.NodeID
		index int
	}
	converted, convertedBytes := map[valueKey]graph.Value{}, 0
	convertValue := func(v graph.Value, layout ndarray.Layout, consumerName string) graph.Value {
		spec := *t.specs.Of(v)
		if spec.Layout == layout || !hasDistinctLayouts(&spec) {
			return v
		}
		key := valueKey{v.Node.ID, v.Index}
		if _, found := converted[key]; !found {
			opName := ops.ToChannelsFirstName
			if layout == ndarray.ChannelsLast {
				opName = ops.ToChannelsLastName
			}
			result := t.newBuilder(v.Node, v.Name()+opName).Apply(opName, nil, v)
			spec.Layout = layout
			*t.specs.Of(result), layouts[result.Node.ID] = spec, ndarray.ChannelsLast
			converted[key], convertedBytes = result, convertedBytes+spec.Bytes()
			log.RecordApplied(result.Node, "converts %s (%s) to %v for %s", v.Name(), diag.Bytes(spec.Bytes()), layout, consumerName)
		}
		return converted[key]
	}
	g, err := t.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		inputs := slices.Clone(n.Inputs)
		for i, v := range inputs {
			switch {
			case n.UsesOnlySpec(i):
			case n.IsImage(i):
				inputs[i] = convertValue(v, layouts[n.ID], n.Name)
			default:
				inputs[i] = convertValue(v, ndarray.ChannelsFirst, n.Name)
			}
		}
		if slices.Equal(inputs, n.Inputs) {
			return nil, nil
		}
		return n.WithInputs(inputs, n.ControlDeps).Outs(), nil
	})
	if err != nil {
		return t.graph, err
	}
	outputs := slices.Clone(g.Outputs)
	for i, v := range outputs {
		outputs[i] = convertValue(v, ndarray.ChannelsFirst, "the caller")
	}
	log.SetSummary("%s of %s in total", diag.FormatCount(len(converted), "conversion"), diag.Bytes(convertedBytes))
	return graph.New(outputs...), nil
}
