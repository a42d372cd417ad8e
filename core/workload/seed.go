package workload

import (
	"hash/fnv"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// inferIndexRanges returns the exclusive upper bound of each variable whose values are used as labels or indices.
func inferIndexRanges(graphPlan *plan.Plan) map[string]int {
	limits, byName := map[*plan.Step]int{}, map[string]int{}
	restrict := func(v *plan.Value, limit int) {
		if old := limits[v.Producer]; limit > 0 && (old == 0 || limit < old) {
			limits[v.Producer] = limit
		}
	}
	for _, step := range slices.Backward(graphPlan.Steps[:graphPlan.ForwardSteps]) {
		n := step.Node
		if n.IsVariable() {
			byName[n.Name] = limits[step]
			continue
		}
		for i, v := range step.In {
			if n.Op.IndexRange != nil && (n.IsIndex(i) || n.IsLabel(i)) {
				restrict(v, n.Op.IndexRange(n, graphPlan.Specs.Inputs(n)))
			} else if n.Op.Dense.Any != nil && !n.UsesOnlySpec(i) { // a data movement operator preserves the range
				restrict(v, limits[step])
			}
		}
	}
	return byName
}

// fillSeeded fills array with pseudorandom values seeded by name. Weights are scaled to preserve activation variance.
func fillSeeded(array *ndarray.Array, name string, isInput bool, indexRange int) {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	seed, shape := hash.Sum64(), array.Shape()
	center, halfRange := 0.0, 1.0
	switch {
	case indexRange > 0:
		center, halfRange = float64(indexRange)/2, float64(indexRange)/2
	case !array.DType().IsFloat():
		center = 1
	case isInput:
	case strings.HasSuffix(name, "gamma") || strings.HasSuffix(name, "var"):
		center, halfRange = 1, 0.25
	case len(shape) < 2:
		halfRange = 0.1
	default:
		halfRange = math.Sqrt(3 / float64(max(shape[1:].Size(), 1)))
	}
	switch array.Storage() {
	case ndarray.CSR:
		generateCSRPattern(array, seed)
	case ndarray.RowSparse:
		array.SetStoredCount(shape[0])
		for row := range array.Indices() {
			array.Indices()[row] = int64(row)
		}
	}
	array.StoredValues().Generate(func(i int) float64 {
		value := center + halfRange*(2*graph.Uniform(seed, i)-1)
		if indexRange > 0 {
			return math.Floor(value)
		}
		return value
	})
}

// generateCSRPattern gives matrix a density of 2%, up to 40 entries per row, which is typical of click logs.
func generateCSRPattern(matrix *ndarray.Array, seed uint64) {
	rows, columns := matrix.Shape()[0], matrix.Shape()[1]
	perRow := min((columns+49)/50, 40)
	matrix.SetStoredCount(rows * perRow)
	for i := range matrix.Indices() {
		columnsPerEntry := columns / perRow
		matrix.Indices()[i] = int64(i%perRow*columnsPerEntry + int(graph.Uniform(^seed, i)*float64(columnsPerEntry)))
	}
	for row := range matrix.Indptr() {
		matrix.Indptr()[row] = int64(row * perRow)
	}
}
