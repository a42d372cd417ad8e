package plan

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Value is one output of a step.
type Value struct {
	graph.Value
	Spec       ndarray.Spec
	Allocation AllocationKind
	Request    graph.Request
	Producer   *Step
	// Consumers lists the steps that read the elements, in step order and once for each input.
	Consumers []*Step
	// OutputUseCount is the number of times that the value appears among the outputs of Plan.Graph.
	OutputUseCount int
	// LiveRange is set if Allocation is InArena.
	LiveRange *LiveRange
}

// AllocationKind identifies the owner of a value's memory.
type AllocationKind uint8

// The allocation kinds.
const (
	InArena     AllocationKind = iota
	InVariable                 // the caller's array, or the executor's for a head gradient
	InGradient                 // the caller's gradient array
	Dynamic                    // allocated at run time: the value is sparse, or its shape depends on data
	Unallocated                // the value has no consumer
	Persistent                 // the output of a hoisted step, retained outside the arena between runs
	Aliased                    // a view of the producer's first input, which persists between runs
)

func (k AllocationKind) String() string {
	return [...]string{"arena", "variable", "gradient", "own", "nowhere", "kept", "borrowed"}[k]
}

// UseCount returns the number of uses of v as an input or as a graph output.
func (v *Value) UseCount() int { return len(v.Consumers) + v.OutputUseCount }

// PersistsBetweenRuns reports whether v keeps its contents from one run to the next, unless the caller writes to it.
func (v *Value) PersistsBetweenRuns() bool {
	return v.Allocation == InVariable || v.Allocation == Persistent || v.Allocation == Aliased
}

// AddsIntoInput reports whether v is added to a sum that its producer also reads. In x + f(x), the gradient of the
// output is both the input of f's backward step and the first term of x's gradient.
func (v *Value) AddsIntoInput() bool {
	if v.Request != graph.Add || v.Allocation != InArena {
		return false
	}
	for i, in := range v.Producer.In {
		if in.LiveRange == v.LiveRange && !v.Producer.Node.UsesOnlySpec(i) {
			return true
		}
	}
	return false
}

// SpecsOf returns the spec of each value.
func SpecsOf(values []*Value) []ndarray.Spec {
	return sliceutil.Map(values, func(v *Value) ndarray.Spec { return v.Spec })
}

// DenseBytes returns the size of a dense spec, and 0 for a sparse one, whose size is known only at run time.
func DenseBytes(spec ndarray.Spec) int {
	if spec.Storage.IsSparse() {
		return 0
	}
	return spec.Bytes()
}
