package opbuild

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
)

// CheckFraction rejects an attribute value outside [0, 1].
func CheckFraction(attribute string, fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return NewAttributeError("%s is %v, but it must be between 0 and 1", attribute, fraction)
}

// NewShapeError returns a shape-mismatch error.
func NewShapeError(format string, args ...any) *diag.Error {
	return diag.New("shape-mismatch", format, args...)
}

// NewAttributeError returns a bad-attribute error.
func NewAttributeError(format string, args ...any) *diag.Error {
	return diag.New("bad-attribute", format, args...)
}

// CheckRank rejects an input whose rank is known and outside [minRank, maxRank].
func CheckRank(s *graph.Shapes, input, minRank, maxRank int) error {
	shape := s.In[input]
	if !shape.HasRank() || len(shape) >= minRank && len(shape) <= maxRank {
		return nil
	}
	limit, bound := minRank, "at least "
	if minRank == maxRank {
		bound = ""
	} else if len(shape) > maxRank {
		limit, bound = maxRank, "at most "
	}
	return NewShapeError("input %s needs %s%s, but %s has shape %v", s.Node.InputNames()[input], bound,
		diag.FormatCount(limit, "dimension"), s.Node.Inputs[input].Name(), shape)
}

// CheckIndices rejects any index outside [from, to). The error calls it a kind, such as "label".
func CheckIndices(kind string, indices []int64, from, to int) error {
	for _, index := range indices {
		if index < int64(from) || index >= int64(to) {
			return diag.New("out-of-range", "the %s %d is out of range: it must be from %d to %d", kind, index, from, to-1)
		}
	}
	return nil
}
