package graph

// Selector finds groups of nodes that one node can replace.
type Selector struct {
	Name, Doc string
	// Training means that the replacement has a gradient, and is valid in training mode.
	Training bool
	// Match is called on each node that is not yet fused, in reverse topological order. It returns nil for no match.
	Match func(m Matcher, n *Node) *Fusion
}

// Matcher provides the graph queries that a selector may use.
type Matcher interface {
	Specs() Specs
	// SoleConsumer returns the consumer of v if v is dense and has exactly one use, by a node that is not yet fused.
	// Otherwise it returns nil.
	SoleConsumer(v Value) *Node
	// IsWeight reports whether v depends only on weights, so that it is recomputed only when they change.
	IsWeight(v Value) bool
}

// Fusion is a group of nodes and its replacement. The pass rejects a group if a node outside it reads an intermediate
// value.
type Fusion struct {
	// Members lists the group's nodes in topological order. The result is output 0 of the last one.
	Members []*Node
	// Replace returns the operator, attributes and inputs of the fused node. It may use b to build those inputs.
	Replace func(b *Builder) (op string, attrs Attrs, inputs []Value)
}

// AddSelector registers a selector. Each runs over the whole graph, in the order in which they were added.
func (r *Registry) AddSelector(s Selector) { r.selectors = append(r.Selectors(), s) }

// Selectors returns the selectors, in order.
func (r *Registry) Selectors() []Selector { return r.selectors[:len(r.selectors):len(r.selectors)] }
