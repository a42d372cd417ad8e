package graph

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Op is an operator's record. Passes read its properties, never its name. Only Name, Doc, the inputs and Shape are
// required.
type Op struct {
	Name    string
	Aliases []string
	Doc     string
	// Internal marks an operator that only passes instantiate. If it has no Shape rule, the pass sets its output
	// shapes.
	Internal bool
	// Attrs is the zero value of a struct that describes the attributes; see Attribute.
	Attrs any

	// Inputs names the inputs. A Variadic operator may leave it nil, and takes as many as it is given.
	Inputs   func(n *Node) []string
	Variadic bool
	// Outputs names the outputs, by default one. Visible counts the public outputs, by default all.
	Outputs func(n *Node) []string
	Visible func(n *Node) int

	// Mutates lists the inputs that the operator modifies. A variable bound to one is an auxiliary state.
	Mutates []int
	// Initializers holds, by input index, the default InitKey annotation of a variable that feeds the input.
	Initializers map[int]string
	// SpecOnlyInputs lists the inputs whose data is not read, so that they do not extend a live range.
	SpecOnlyInputs []int
	// Labels lists the inputs that only the gradient reads. They are optional in inference.
	Labels []int
	// Indices and IndexOutputs list the operands that hold indices. Kernels receive them as int64, whatever their
	// dtype.
	Indices      []int
	IndexOutputs []int
	// IndicesFor replaces Indices when the list depends on attributes.
	IndicesFor func(n *Node) []int
	// IndexOutputsFor likewise replaces IndexOutputs.
	IndexOutputsFor func(n *Node) []int
	// IndexRange returns the exclusive upper bound of the operator's labels or indices.
	IndexRange func(n *Node, in []ndarray.Spec) int

	// Shape and Type are the inference rules, for both inputs and outputs. They run again whenever an operand changes.
	// If Type is nil, all operands except indices and labels have the same dtype.
	Shape func(s *Shapes) error
	Type  func(t *Types) error
	// Dynamic means that the outputs' shapes depend on data: the kernel resizes them, and the plan runs in stages.
	Dynamic bool
	// Expand may rewrite a node into other operators before planning. It returns nil to keep the node.
	Expand func(b *Builder, n *Node) []Value
	// Lower marks an operator of another format, which has no inference rules or kernels, and whose attributes are only
	// displayed. Once its input shapes and dtypes are known, Lower returns a replacement value for each output.
	Lower func(l Lowering, n *Node) ([]Value, error)

	// InPlace lists the outputs that may reuse an input's buffer, in order of preference.
	InPlace func(n *Node) []Alias
	// Layouts describes which operands can be channels-last. If it is nil, all are channels-first.
	Layouts *Layouts
	// BatchSplit enables micro-batching. If it is nil, the operator always runs on the whole batch.
	BatchSplit BatchSplitRule
	// Resources and ResourcesFor are alternative ways to request resources. At most one may be set.
	Resources    func(n *Node) []Resource
	ResourcesFor func(n *Node, device ndarray.Device, dispatch Dispatch) []Resource
	// FLOPs counts arithmetic operations. The default is one per output element, or zero if the operator only moves
	// data.
	FLOPs func(n *Node, in, out []ndarray.Spec) int

	Dense Kernels
	// AddToOutputs lists the outputs for which the dense kernels implement the Add request without a temporary.
	AddToOutputs []int
	// Sparse selects kernels for sparse storage types. If it is nil, sparse operands cause a storage fallback.
	Sparse SparseRule
	// FallsBackInMXNet reports whether MXNet 1.5.1 chooses a fallback for a node that has the given dispatch here.
	// Only the mxnet preset follows it.
	FallsBackInMXNet func(n *Node, dispatch Dispatch) bool

	// Backward declares the operator that computes the gradient. Grad instead builds it from other operators,
	// and returns one value for each input. With neither, the operator cannot be differentiated.
	Backward *Backward
	Grad     func(b *Builder, n *Node, dy []Value) []Value
	// KeepOutput excludes the operator from mirroring, because recomputing it is expensive or modifies state.
	KeepOutput bool
	// Recompute builds a cheaper rematerialization of the first output from the inputs and the other outputs. The
	// result must not modify state.
	Recompute func(b *Builder, n *Node) Value
	// CompressActivation returns a smaller tensor that the gradient can read instead of Backward.Reads, or nil.
	CompressActivation func(n *Node, specs Specs) *CompressedActivation
	// IsAllZeros means that the output is all zeros, so that a sum of gradients can drop it.
	IsAllZeros bool
	// IsRunningSum means that the output is the sum of two inputs, so that add-to can skip the node.
	IsRunningSum bool
	// Activation returns the node's function as an activation that a kernel's epilogue can apply. The result is not
	// Enabled if the node's attributes select a function that has no such form.
	Activation func(n *Node) kernels.Activation[float64]
	// Elementwise lets the operator join a fused chain. Only built-in operators have one.
	Elementwise ElementwiseRule
	// Equivalent names an operator that computes the same elements, dtypes aside, so that exporters can share its rule.
	Equivalent string

	attributes []Attribute
	backward   *Op // generated from Backward
	forward    *Op // set only in a backward operator
	unknown    bool
}

// Attributes describes the attributes, in the order in which they may be given by position.
func (op *Op) Attributes() []Attribute { return op.attributes }

// IsUnknown reports whether the record is a placeholder for an unsupported operator.
func (op *Op) IsUnknown() bool { return op.unknown }

// EquivalentName returns Equivalent, or Name if that is empty.
func (op *Op) EquivalentName() string { return cmp.Or(op.Equivalent, op.Name) }

// ElementwiseRule is the function of an elementwise operator, in a form that is private to the built-in operators.
type ElementwiseRule interface {
	// IsChainable reports whether the node's function runs as vector code without scratch space.
	IsChainable(n *Node) bool
}

// Alias allows output Out to reuse the buffer of input In. Unless Identity is set, no other input may share that
// buffer.
type Alias struct {
	In, Out int
	// Identity means that the bytes do not change, so the input may have other consumers.
	Identity bool
}

// Layouts describes an operator on images: operands of one rank, from 3 to 5, whose second axis is the channel. Its
// kernels receive physical shapes, and map axes with Signature.Axis.
type Layouts struct {
	// Native means that the kernels work only channels-last. Otherwise they work in either layout.
	Native bool
	// FixedIn and FixedOut list the operands that are not images, such as weights. They are always channels-first.
	FixedIn, FixedOut []int
}

// Resource is a resource that the executor provides to an operator.
type Resource uint8

// The resources.
const (
	TempSpace Resource = iota
	Random
	ParallelRandom
)

func (r Resource) String() string { return [...]string{"temp_space", "random", "parallel_random"}[r] }

// MarshalText writes the resource's name.
func (r Resource) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Dispatch says which kind of kernel runs a node.
type Dispatch uint8

// The dispatch modes.
const (
	DenseDispatch    Dispatch = iota // the dense kernel, on dense arrays
	SparseDispatch                   // a kernel specialized for the arrays' storage types
	FallbackDispatch                 // the dense kernel, on dense copies of sparse arrays
)

func (d Dispatch) String() string {
	return [...]string{"fcompute", "fcompute_ex", "fcompute_fallback"}[d]
}

// MarshalText returns MXNet's name for the mode.
func (d Dispatch) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Request is the write mode of an output.
type Request uint8

// The requests.
const (
	Null    Request = iota // the output is unused
	Write                  // overwrite the array
	InPlace                // overwrite the array, which is also an input
	Add                    // accumulate into the array
)

func (r Request) String() string { return [...]string{"null", "write", "inplace", "add"}[r] }

// MarshalText writes the request's name.
func (r Request) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Mutates reports whether the node modifies input i.
func (n *Node) Mutates(i int) bool { return slices.Contains(n.Op.Mutates, i) }

// UsesOnlySpec reports whether the node uses only the spec of input i.
func (n *Node) UsesOnlySpec(i int) bool { return slices.Contains(n.Op.SpecOnlyInputs, i) }

// Aliases lists the outputs that may reuse an input's buffer.
func (n *Node) Aliases() []Alias {
	if n.Op.InPlace == nil {
		return nil
	}
	return n.Op.InPlace(n)
}

// Resources lists the resources that the node requests for device and dispatch.
func (n *Node) Resources(device ndarray.Device, dispatch Dispatch) []Resource {
	switch {
	case n.Op.ResourcesFor != nil:
		return n.Op.ResourcesFor(n, device, dispatch)
	case n.Op.Resources != nil:
		return n.Op.Resources(n)
	}
	return nil
}

// IsIndex reports whether input i holds indices.
func (n *Node) IsIndex(i int) bool {
	return n.isInputListed(i, func(op *Op) ([]int, []int) { return op.indices(n), op.indexOutputs(n) })
}

func (op *Op) indexOutputs(n *Node) []int {
	if op.IndexOutputsFor != nil {
		return op.IndexOutputsFor(n)
	}
	return op.IndexOutputs
}

func (op *Op) indices(n *Node) []int {
	if op.IndicesFor != nil {
		return op.IndicesFor(n)
	}
	return op.Indices
}

// IsLabel reports whether input i is a loss layer's label.
func (n *Node) IsLabel(i int) bool {
	return n.isInputListed(i, func(op *Op) ([]int, []int) { return op.Labels, nil })
}

// IsIndexOutput reports whether output i holds indices.
func (n *Node) IsIndexOutput(i int) bool { return slices.Contains(n.Op.indexOutputs(n), i) }

// IsImage reports whether input i follows the node's layout.
func (n *Node) IsImage(i int) bool {
	return n.Op.Layouts != nil &&
		!n.isInputListed(i, func(op *Op) ([]int, []int) { return op.Layouts.FixedIn, op.Layouts.FixedOut })
}

// IsImageOutput reports whether output i follows the node's layout.
func (n *Node) IsImageOutput(i int) bool {
	switch {
	case n.Op.Layouts == nil:
		return false
	case n.Op.forward != nil:
		return !slices.Contains(n.Op.Layouts.FixedIn, i)
	}
	return !slices.Contains(n.Op.Layouts.FixedOut, i)
}

// isInputListed reports whether input i is in the input list that lists returns. For a backward node, lists applies to
// the forward operator, and input i maps to the forward operand that it is, or is the gradient of.
func (n *Node) isInputListed(i int, lists func(op *Op) (in, out []int)) bool {
	if n.Op.forward == nil {
		in, _ := lists(n.Op)
		return slices.Contains(in, i)
	}
	in, out := lists(n.Op.forward)
	read := n.backwardInputs[i]
	if read.kind == readInput {
		return slices.Contains(in, read.index)
	}
	return slices.Contains(out, read.index)
}
