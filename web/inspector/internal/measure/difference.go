package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// Difference compares one result of two plans.
type Difference struct {
	Name string
	// IsComparable is false if the pinned plan has no result with the same name and shape.
	IsComparable bool
	// MaxDifference is the maximum absolute difference, and MaxMagnitude the maximum absolute value in both arrays.
	MaxDifference, MaxMagnitude float64
}

// compareResults matches results by name, and sorts them by decreasing MaxDifference.
func compareResults(p *plan.Plan, pinned, current []ndarray.NamedArray) []Difference {
	pinnedByName := map[string]*ndarray.Array{}
	for _, result := range pinned {
		pinnedByName[result.Name] = result.Array
	}
	differences := make([]Difference, len(current))
	for i, result := range current {
		if other := pinnedByName[result.Name]; other != nil && other.Shape().Equal(result.Array.Shape()) {
			differences[i] = compareArrays(other, result.Array)
		}
		if differences[i].Name = result.Name; i < len(p.Outputs) {
			differences[i].Name = p.Outputs[i].Name
		}
	}
	slices.SortStableFunc(differences, func(a, b Difference) int { return cmp.Compare(b.MaxDifference, a.MaxDifference) })
	return differences
}

func compareArrays(a, b *ndarray.Array) Difference {
	// With equal sparsity patterns only the stored values are compared, since dense copies may not fit in memory.
	if a.Storage().IsSparse() && a.Storage() == b.Storage() &&
		slices.Equal(a.Indices(), b.Indices()) && slices.Equal(a.Indptr(), b.Indptr()) {
		a, b = a.StoredValues(), b.StoredValues()
	}
	d, bValues := Difference{IsComparable: true}, b.Float64s()
	for i, x := range a.Float64s() {
		switch y := bValues[i]; {
		case math.IsNaN(x) && math.IsNaN(y):
		case math.IsNaN(x) || math.IsNaN(y):
			d.MaxDifference = math.Inf(1)
		case x != y:
			d.MaxDifference = max(d.MaxDifference, math.Abs(x-y))
			fallthrough
		default:
			d.MaxMagnitude = max(d.MaxMagnitude, math.Abs(x), math.Abs(y))
		}
	}
	return d
}
