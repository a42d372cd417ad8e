package vision

import (
	"cmp"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type suppressionAttrs struct {
	MaxCount int      `attr:"most" doc:"The maximum number of boxes for each class of each example."`
	Overlap  float64  `attr:"overlap" default:"0" doc:"The intersection over union above which a better box suppresses another."`
	MinScore *float64 `attr:"least_score" default:"None" doc:"The threshold that a box's score must exceed."`
	Centered bool     `attr:"centered" default:"False" doc:"Whether a box is a centre and a size, and not two corners."`
}

func registerSuppression(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_non_max_suppression", Doc: "Returns the example, class and index of each box that no better box overlaps.",
		Attrs: suppressionAttrs{}, Inputs: graph.Always("boxes", "scores"), Dynamic: true, IndexOutputs: opbuild.FirstOperand,
		Type: opbuild.InferInt64Output, Dense: graph.Kernels{Float64: opbuild.NewKernel(emitNonMaxSuppression)},
		Shape: func(s *graph.Shapes) error {
			s.SetIn(0, ndarray.Shape{ndarray.Unknown, ndarray.Unknown, 4})
			if boxes := s.In[0]; len(boxes) == 3 {
				s.SetIn(1, ndarray.Shape{boxes[0], ndarray.Unknown, boxes[1]})
			}
			s.SetOut(0, ndarray.Shape{ndarray.Unknown, 3})
			return nil
		},
	})
}

// computeOverlap returns the intersection over union of two boxes whose corners may be in either order.
func (a *suppressionAttrs) computeOverlap(one, other []float64) float64 {
	format := "corner"
	if a.Centered {
		format = "center"
	}
	normalizeCorners := func(values []float64) box {
		b := parseBox(values, format)
		return box{min(b[0], b[2]), min(b[1], b[3]), max(b[0], b[2]), max(b[1], b[3])}
	}
	return float64(float32(normalizeCorners(one).intersectionOverUnion(normalizeCorners(other)))) // the threshold has float32 precision
}

func emitNonMaxSuppression(p *opbuild.Program) {
	a, shape := graph.AttrsOf[suppressionAttrs](p.Node), p.Out[0].Shape
	examples, classes, count := p.In[1].Shape[0], p.In[1].Shape[1], p.In[1].Shape[2]
	maxCount, minScore := max(min(a.MaxCount, count), 0), opbuild.DerefOr(a.MinScore, math.Inf(-1))
	buffer, results := p.NewTempOf(ndarray.Int64, count), p.NewTempOf(ndarray.Int64, examples*classes*maxCount, 3)
	p.AddStep(func(c *graph.Call) error {
		found := results.Values[int64](c)[:0]
		for group := range examples * classes {
			boxes, scores := c.Input[float64](0)[group/classes*count*4:], c.Input[float64](1)[group*count:][:count]
			candidates := buffer.Values[int64](c)[:0]
			for i, score := range scores {
				if score > minScore {
					candidates = append(candidates, int64(i))
				}
			}
			slices.SortFunc(candidates, func(i, j int64) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), cmp.Compare(i, j)) })
			kept := candidates[:0]
			for _, i := range candidates {
				if len(kept) < maxCount && !slices.ContainsFunc(kept, func(j int64) bool { return a.computeOverlap(boxes[4*i:], boxes[4*j:]) > a.Overlap }) {
					kept, found = append(kept, i), append(found, int64(group/classes), int64(group%classes), i)
				}
			}
		}
		copy(ndarray.Values[int64](opbuild.ResizeOutput(c, 0, shape, 0, len(found)/3)), found)
		return nil
	})
}
