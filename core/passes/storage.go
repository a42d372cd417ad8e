package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// inferStorage sets every storage type in one forward traversal, and returns the dispatch modes other than
// DenseDispatch. An operator may make an undeclared input variable sparse, and the storage type of a caller's gradient
// array constrains its producer.
func inferStorage(t typedGraph, gradArguments []*graph.Node, options *plan.Options, log *report.Recorder) (map[graph.NodeID]graph.Dispatch, error) {
	for i, v := range getGradients(t.graph, gradArguments) {
		t.specs.Of(v).Storage = options.GradStorages[gradArguments[i].Name]
	}
	setStorages := func(n *graph.Node, values []graph.Value, storages []ndarray.Storage) {
		for i, v := range values {
			if spec := t.specs.Of(v); spec.Storage == ndarray.UnknownStorage {
				if spec.Storage = storages[i]; spec.Storage.IsSparse() {
					log.RecordApplied(v.Node, "%s is %v, by the rule of %v", v.Name(), spec.Storage, n)
				}
			}
		}
	}
	modes := map[graph.NodeID]graph.Dispatch{}
	for _, n := range t.graph.Nodes {
		if n.IsVariable() {
			continue
		}
		in, out := t.getStorages(n.Inputs), t.getStorages(n.Outs())
		mode, _ := graph.InferStorage(n, in, out)
		if options.Settings.MXNetFallbacks && n.Op.FallsBackInMXNet != nil && n.Op.FallsBackInMXNet(n, mode) {
			mode = graph.FallbackDispatch
		}
		if mode != graph.DenseDispatch {
			modes[n.ID] = mode
		}
		setStorages(n, n.Inputs, in)
		setStorages(n, n.Outs(), out)
	}
	for _, n := range t.graph.Nodes {
		for _, v := range n.Outs() {
			spec := t.specs.Of(v)
			if spec.Storage == ndarray.UnknownStorage {
				spec.Storage = ndarray.Dense
			}
			if err := spec.Check(); err != nil && spec.Storage.IsSparse() {
				return nil, n.WrapError(err)
			}
		}
	}
	log.SetSummary("%s inferred to be sparse", diag.FormatCount(log.AppliedCount(), "value"))
	return modes, nil
}

func explainDispatch(t typedGraph, modes map[graph.NodeID]graph.Dispatch, log *report.Recorder) {
	counts := map[graph.Dispatch]int{}
	for _, n := range t.graph.Nodes {
		if n.IsVariable() {
			continue
		}
		mode := modes[n.ID]
		if counts[mode]++; mode == graph.DenseDispatch {
			continue
		}
		in, out := t.getStorages(n.Inputs), t.getStorages(n.Outs())
		if mode == graph.FallbackDispatch {
			log.RecordRejected(n, "has no kernel for %s, so it falls back to the dense one", plan.FormatStorageSignature(in, out))
		} else if slices.ContainsFunc(slices.Concat(in, out), ndarray.Storage.IsSparse) {
			log.RecordApplied(n, "has a kernel for %s", plan.FormatStorageSignature(in, out))
		}
	}
	log.SetSummary("%d on dense kernels, %d on storage-aware kernels, %d falling back",
		counts[graph.DenseDispatch], counts[graph.SparseDispatch], counts[graph.FallbackDispatch])
}
