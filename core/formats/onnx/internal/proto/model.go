package proto

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Model is a decoded ModelProto.
type Model struct {
	Graph     *Graph
	Opset     int               // of the standard domain, or 0 if the file declares none
	Functions map[string]*Graph // keyed like Node.Op
}

// Graph is a main graph, a subgraph or the body of a function.
type Graph struct {
	Nodes        []*Node
	Inputs       []ValueInfo
	Initializers []Tensor
	Outputs      []string
	OutputTypes  []ValueInfo           // empty for a function
	DefaultAttrs map[string]*Attribute // only for a function
}

// ValueInfo is the declared type of a value.
type ValueInfo struct {
	Name  string
	DType ndarray.DType
	Dims  []string // sizes, symbolic names or "?"; nil if the rank is not declared
	Err   error    // set if the type is unsupported
}

// Node is a decoded NodeProto. An omitted optional input or output has the name "".
type Node struct {
	Name            string
	Op              string // "domain.op:overload", without the standard domain or an empty overload
	Inputs, Outputs []string
	Attrs           map[string]*Attribute
}

// Attribute is a decoded AttributeProto. A scalar is stored as a list of length one.
type Attribute struct {
	Ints      []int
	Floats    []float64
	Strings   []string
	Tensor    *Tensor
	Graph     *Graph
	Reference string // the attribute of the enclosing function that supplies the value
	isList    bool
}

// ConvertToInts returns the elements of array as ints, without rounding int64 values through float64.
func ConvertToInts(array *ndarray.Array) []int {
	wide := make([]int64, array.Size())
	ndarray.CastInto(wide, array)
	return sliceutil.Map(wide, func(i int64) int { return int(i) })
}

// ListSubgraphs returns the graphs in the attributes of n, ordered by attribute name.
func (n *Node) ListSubgraphs() []*Graph {
	var bodies []*Graph
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if b := n.Attrs[name].Graph; b != nil {
			bodies = append(bodies, b)
		}
	}
	return bodies
}

// ListCapturedValues returns the sorted names of the outer-scope values that the subgraphs of n use.
func (n *Node) ListCapturedValues() []string {
	var names []string
	for _, b := range n.ListSubgraphs() {
		free := b.ListUsedValues()
		for _, input := range b.Inputs {
			delete(free, input.Name)
		}
		for _, t := range b.Initializers {
			delete(free, t.Name)
		}
		for _, inner := range b.Nodes {
			for _, output := range inner.Outputs {
				delete(free, output)
			}
		}
		names = slices.AppendSeq(names, maps.Keys(free))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ListUsedValues returns the set of names that are node inputs, captured values or outputs of the graph.
func (b *Graph) ListUsedValues() map[string]bool {
	isUsed := map[string]bool{}
	markUsed := func(names []string) {
		for _, name := range names {
			isUsed[name] = true
		}
	}
	markUsed(b.Outputs)
	for _, n := range b.Nodes {
		markUsed(n.Inputs)
		markUsed(n.ListCapturedValues())
	}
	delete(isUsed, "")
	return isUsed
}

// String formats the value for display, truncating a long list.
func (a *Attribute) String() string {
	const maxItems = 16
	ints, floats, strs := a.Ints, a.Floats, a.Strings
	switch t := a.Tensor; {
	case a.Graph != nil:
		return "a graph of " + diag.FormatCount(len(a.Graph.Nodes), "node")
	case t == nil:
	case t.Array == nil:
		return "a tensor"
	case t.Array.Size() > maxItems:
		return t.Array.Spec().String()
	case t.Array.DType() == ndarray.Int64:
		ints = ConvertToInts(t.Array)
	default:
		floats = t.Array.Float64s()
	}
	items := slices.Clone(strs[:min(len(strs), maxItems+1)])
	for _, i := range ints[:min(len(ints), maxItems+1)] {
		items = append(items, strconv.Itoa(i))
	}
	for _, x := range floats[:min(len(floats), maxItems+1)] {
		bitSize := 32
		if math.Abs(x) > math.MaxFloat32 {
			bitSize = 64
		}
		items = append(items, strconv.FormatFloat(x, 'g', -1, bitSize))
	}
	if len(items) > maxItems {
		items = append(items[:maxItems], "…")
	}
	if len(items) == 1 && !a.isList {
		return items[0]
	}
	return fmt.Sprintf("(%s)", strings.Join(items, ", "))
}
