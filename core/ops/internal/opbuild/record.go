package opbuild

import (
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Shared values for binary operators and their gradients.
var (
	BinaryInputs        = graph.Always("lhs", "rhs")
	InPlaceSecondOutput = graph.Always(graph.Alias{In: 0, Out: 1})
	InPlaceAnyOutput    = graph.Always(graph.Alias{In: 0, Out: 0}, graph.Alias{In: 0, Out: 1})
)

// SetNames sets op's name and aliases from a space-separated list, and returns op.
func SetNames(names string, op *graph.Op) *graph.Op {
	fields := strings.Fields(names)
	op.Name, op.Aliases = fields[0], fields[1:]
	return op
}

// ParallelRandom requests the parallel random generator.
var ParallelRandom = graph.Always(graph.ParallelRandom)

// Shared values for the fields of graph.Op.
var (
	DataInput            = graph.Always("data")
	TempSpace            = graph.Always(graph.TempSpace)
	InPlaceFirst         = graph.Always(graph.Alias{In: 0, Out: 0})
	InPlaceIdentity      = graph.Always(graph.Alias{In: 0, Out: 0, Identity: true})
	InPlaceFirstOrSecond = graph.Always(graph.Alias{In: 0, Out: 0}, graph.Alias{In: 1, Out: 0})
	AnyLayout            = &graph.Layouts{}
)

// IsTraining is the EmitBranch condition for training mode.
func IsTraining(mode graph.Mode) bool { return mode.Train }

// FirstOperand lists only input 0 or output 0.
var FirstOperand = []int{0}

// NewPerElementFLOPs returns a FLOPs rule that counts flops for each element of input 0.
func NewPerElementFLOPs(flops int) func(*graph.Node, []ndarray.Spec, []ndarray.Spec) int {
	return func(_ *graph.Node, in, _ []ndarray.Spec) int { return flops * in[0].Shape.Size() }
}

// OneVisibleOutput hides every output but the first. Only the gradient reads the others.
func OneVisibleOutput(*graph.Node) int { return 1 }
