package graph

import (
	"container/heap"
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Specs holds the inferred specs of each node's outputs. It is keyed by ID, so it stays valid when a pass rewires a
// graph.
type Specs map[NodeID][]ndarray.Spec

// Of returns a pointer to the spec of v. A new value has UnknownSpec.
func (s Specs) Of(v Value) *ndarray.Spec { return &s.Outputs(v.Node)[v.Index] }

// Outputs returns the specs of a node's outputs.
func (s Specs) Outputs(n *Node) []ndarray.Spec {
	specs, ok := s[n.ID]
	if !ok {
		specs = slices.Repeat([]ndarray.Spec{ndarray.UnknownSpec()}, n.NumOutputs())
		s[n.ID] = specs
	}
	return specs
}

// Inputs returns a copy of the specs of a node's inputs.
func (s Specs) Inputs(n *Node) []ndarray.Spec {
	return sliceutil.Map(n.Inputs, func(v Value) ndarray.Spec { return *s.Of(v) })
}

// InferShapes propagates shapes forward and backward to a fixed point. It continues after a conflict, and returns the
// first error.
func (s Specs) InferShapes(nodes []*Node) error {
	w := newWorklist(s, nodes, shapeProperty)
	w.drain()
	return w.err
}

// InferTypes does the same for dtypes. A variable that nothing determines becomes float32.
func (s Specs) InferTypes(nodes []*Node) error {
	return s.InferTypesWithDefault(nodes, func(*Node) ndarray.DType { return ndarray.Float32 })
}

// InferTypesWithDefault is InferTypes with a choice of dtype for each variable that nothing determines.
func (s Specs) InferTypesWithDefault(nodes []*Node, defaultType func(variable *Node) ndarray.DType) error {
	w := newWorklist(s, nodes, typeProperty)
	w.drain()
	for _, n := range nodes {
		if n.IsVariable() && s.Of(n.Out(0)).DType == ndarray.UnknownDType {
			w.update(n.Out(0), defaultType(n))
			w.drain()
		}
	}
	return w.err
}

// worklist revisits a node only when one of its operands has changed, so its time is near linear. It visits nodes in
// topological order, so that a conflict is reported at the earliest node.
type worklist[T any] struct {
	specs      Specs
	nodes      []*Node
	property   *property[T]
	dependents map[NodeID][]int // the indices of a node and of its consumers
	queue      indexHeap
	queued     []bool
	err        error
}

func newWorklist[T any](specs Specs, nodes []*Node, property *property[T]) *worklist[T] {
	w := &worklist[T]{
		specs: specs, nodes: nodes, property: property, dependents: make(map[NodeID][]int, len(nodes)),
		queued: make([]bool, len(nodes)),
	}
	for i, n := range nodes {
		if n.IsVariable() {
			continue
		}
		w.enqueue(i)
		w.dependents[n.ID] = append(w.dependents[n.ID], i)
		for _, input := range n.Inputs {
			w.dependents[input.Node.ID] = append(w.dependents[input.Node.ID], i)
		}
	}
	return w
}

func (w *worklist[T]) enqueue(i int) {
	if !w.queued[i] {
		w.queued[i] = true
		heap.Push(&w.queue, i)
	}
}

func (w *worklist[T]) drain() {
	for len(w.queue) > 0 {
		i := heap.Pop(&w.queue).(int)
		w.queued[i] = false
		if err := w.visit(w.nodes[i]); err != nil {
			w.queued[i] = true // prevents further visits
			if w.err == nil {
				w.err = w.nodes[i].WrapError(err)
			}
		}
	}
}

func (w *worklist[T]) knownValue(v Value) T { return *w.property.field(w.specs.Of(v)) }

func (w *worklist[T]) visit(n *Node) error {
	f := &inferenceContext[T]{Node: n, In: sliceutil.Map(n.Inputs, w.knownValue),
		Out: sliceutil.Map(n.Outs(), w.knownValue), property: w.property}
	if forward := n.Forward(); forward != nil {
		for i := range f.Out {
			f.SetOut(i, w.knownValue(forward.Inputs[i]))
		}
	} else if rule := w.property.rule(n.Op); rule != nil {
		if err := rule(f); err != nil && f.conflict == nil {
			return err
		}
	}
	if f.conflict != nil {
		return f.conflict
	}
	for i, value := range f.In {
		w.update(n.Inputs[i], value)
	}
	for i, value := range f.Out {
		w.update(n.Out(i), value)
	}
	return nil
}

func (w *worklist[T]) update(v Value, value T) {
	known := w.property.field(w.specs.Of(v))
	// Merge, since one value may be two of the node's inputs. The next visit then detects any conflict.
	if merged, _ := w.property.merge(*known, value); !w.property.equal(*known, merged) {
		*known = merged
		for _, i := range w.dependents[v.Node.ID] {
			w.enqueue(i)
		}
	}
}

type indexHeap []int

func (p indexHeap) Len() int           { return len(p) }
func (p indexHeap) Less(i, j int) bool { return p[i] < p[j] }
func (p indexHeap) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *indexHeap) Push(x any)        { *p = append(*p, x.(int)) }
func (p *indexHeap) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}

// InferStorage selects a node's dispatch mode and kernels, and sets the unknown entries of in and out. It may also
// replace known entries of out: see SparseRule.
func InferStorage(n *Node, in, out []ndarray.Storage) (Dispatch, Kernels) {
	dispatch, chosen := DenseDispatch, n.Op.Dense
	if n.Op.Sparse != nil {
		if sparse, ok := n.Op.Sparse(n, in, out); ok {
			dispatch, chosen = SparseDispatch, sparse
		}
	}
	for _, operands := range [][]ndarray.Storage{in, out} {
		for i, storage := range operands {
			if storage == ndarray.UnknownStorage {
				operands[i] = ndarray.Dense
			} else if storage.IsSparse() && dispatch == DenseDispatch {
				dispatch = FallbackDispatch
			}
		}
	}
	return dispatch, chosen
}
