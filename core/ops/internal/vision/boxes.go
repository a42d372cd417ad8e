package vision

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/indexing"
	"github.com/glassnet/glassnet/core/ops/internal/keysort"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// box is the corners x1, y1, x2, y2.
type box [4]float64

func parseBox(values []float64, format string) box {
	if format == "center" {
		x, y, w, h := values[0], values[1], values[2]/2, values[3]/2
		return box{x - w, y - h, x + w, y + h}
	}
	return box(values)
}

func (b box) area() float64 { return max(b[2]-b[0], 0) * max(b[3]-b[1], 0) }

func (b box) intersectionOverUnion(c box) float64 {
	intersection := box{max(b[0], c[0]), max(b[1], c[1]), min(b[2], c[2]), min(b[3], c[3])}.area()
	if !(intersection > 0) {
		return 0
	}
	return intersection / (b.area() + c.area() - intersection)
}

// sortByScore returns the rows that score selects, in descending order of score. A positive maxCount truncates the result.
func sortByScore(buffer []keysort.Pair, rows, maxCount int, score func(row int) (float64, bool)) []keysort.Pair {
	kept := buffer[:0]
	for row := range rows {
		if x, isSelected := score(row); isSelected {
			kept = append(kept, keysort.Pair{Key: ^keysort.EncodeFloat(x), Index: int64(row)})
		}
	}
	slices.SortFunc(kept, keysort.ComparePairs)
	if maxCount > 0 {
		return kept[:min(len(kept), maxCount)]
	}
	return kept
}

type nmsAttrs struct {
	Overlap    float64 `attr:"overlap_thresh" default:"0.5" doc:"The intersection over union above which the better box suppresses the other."`
	Valid      float64 `attr:"valid_thresh" default:"0" doc:"The score that a box must exceed."`
	TopK       int     `attr:"topk" default:"-1" doc:"How many of the best boxes to consider; -1 for all, and 0 returns the input."`
	Coords     int     `attr:"coord_start" default:"2" min:"0" doc:"The column of the first of four coordinates."`
	Score      int     `attr:"score_index" default:"1" min:"0" doc:"The column of the score."`
	Class      int     `attr:"id_index" default:"-1" doc:"The column of the class, or -1."`
	Background int     `attr:"background_id" default:"-1" doc:"A class to exclude, or -1."`
	Force      bool    `attr:"force_suppress" default:"False" doc:"Whether boxes of different classes suppress each other too."`
	In         string  `attr:"in_format" default:"corner" oneof:"corner center" doc:"corner is x1, y1, x2, y2; center is x, y, width, height."`
	Out        string  `attr:"out_format" default:"corner" oneof:"corner center" doc:"The box format of the result, as in_format."`
}

func inferNMSShape(s *graph.Shapes) error {
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	a, data := graph.AttrsOf[nmsAttrs](s.Node), s.In[0]
	if err := opbuild.CheckRank(s, 0, 2, ndarray.MaxRank); err != nil || !data.Known() {
		return err
	}
	if last := max(a.Coords+3, a.Score, a.Class); last >= data[len(data)-1] {
		return opbuild.NewShapeError("coord_start, score_index or id_index refers to column %d, but %s has shape %v",
			last, s.Node.Inputs[0].Name(), data)
	}
	s.SetOut(1, data.With(len(data)-1, 1))
	return nil
}

// suppress applies non-maximum suppression to one list of rows, and returns the remaining ones in descending order of
// score.
func (a *nmsAttrs) suppress(buffer []keysort.Pair, rows []float64, width int) []keysort.Pair {
	candidates := sortByScore(buffer, len(rows)/width, a.TopK, func(i int) (float64, bool) {
		row := rows[i*width:]
		return row[a.Score], row[a.Score] > a.Valid && (a.Class < 0 || a.Background < 0 || int(row[a.Class]) != a.Background)
	})
	kept := candidates[:0]
	for _, candidate := range candidates {
		row := rows[int(candidate.Index)*width:]
		candidateBox := parseBox(row[a.Coords:], a.In)
		if !slices.ContainsFunc(kept, func(better keysort.Pair) bool {
			other := rows[int(better.Index)*width:]
			return (a.Force || a.Class < 0 || int(other[a.Class]) == int(row[a.Class])) &&
				candidateBox.intersectionOverUnion(parseBox(other[a.Coords:], a.In)) > a.Overlap
		}) {
			kept = append(kept, candidate)
		}
	}
	return kept
}

func emitBoxNMS(p *opbuild.Program) {
	a, shape := graph.AttrsOf[nmsAttrs](p.Node), p.In[0].Shape
	count, width, out, sources := shape[len(shape)-2], shape[len(shape)-1], p.Output(0), p.Output(1)
	lists := shape.Size() / (count * width)
	workspace := p.NewTempOf(ndarray.Int64, p.WorkerCount(lists, 1), count, 2)
	p.AddParallelStep(lists, 1, func(c *graph.Call, worker, lo, hi int) {
		for list := lo; list < hi; list++ {
			rows, result := c.Input[float64](0)[list*count*width:][:count*width], out.Values[float64](c)[list*count*width:]
			kept := ndarray.As[keysort.Pair](workspace.Bytes(c))[worker*count:][:count]
			if a.TopK == 0 {
				kept = sortByScore(kept, count, 0, func(int) (float64, bool) { return 0, true })
			} else {
				kept = a.suppress(kept, rows, width)
			}
			for i := range count {
				row, source := result[i*width:][:width], int64(-1)
				for k := range row {
					row[k] = -1
				}
				if i < len(kept) {
					copy(row, rows[int(kept[i].Index)*width:])
					a.convertFormat(row[a.Coords:])
					source = int64(list*count) + kept[i].Index
				}
				sources.Values[int64](c)[list*count+i] = source
			}
		}
	})
}

func (a *nmsAttrs) convertFormat(coordinates []float64) {
	if b := parseBox(coordinates, a.In); a.In != a.Out && a.TopK != 0 {
		if a.Out == "center" {
			b = box{(b[0] + b[2]) / 2, (b[1] + b[3]) / 2, b[2] - b[0], b[3] - b[1]}
		}
		copy(coordinates, b[:])
	}
}

type priorAttrs struct {
	Sizes   []float64 `attr:"sizes" default:"(1,)" doc:"The boxes' heights, as fractions of the image height."`
	Ratios  []float64 `attr:"ratios" default:"(1,)" doc:"The aspect ratios. The first is used with every size, and the others with the first size."`
	Clip    bool      `attr:"clip" default:"False" doc:"Whether to clip boxes to the image."`
	Steps   []float64 `attr:"steps" default:"(-1, -1)" doc:"The distances between centres, vertical and horizontal; by default a pixel."`
	Offsets []float64 `attr:"offsets" default:"(0.5, 0.5)" doc:"The centre's offset within a step, vertical and horizontal."`
}

func (a *priorAttrs) Validate() error {
	if len(a.Sizes) == 0 || len(a.Ratios) == 0 || len(a.Steps) != 2 || len(a.Offsets) != 2 {
		return opbuild.NewAttributeError("sizes and ratios must not be empty, and steps and offsets must each have two numbers")
	}
	return nil
}

func (a *priorAttrs) anchorsPerPixel() int { return len(a.Sizes) + len(a.Ratios) - 1 }

func emitPriorBoxes(p *opbuild.Program) {
	a, sides := graph.AttrsOf[priorAttrs](p.Node), p.In[0].Shape[2:]
	p.EmitGenerate(func(_ *graph.Call, i int) float64 {
		kind, pixel, axis := i/4%a.anchorsPerPixel(), i/4/a.anchorsPerPixel(), 1-i%2
		size, ratio := a.Sizes[0], math.Sqrt(a.Ratios[max(kind-len(a.Sizes)+1, 0)])
		if kind < len(a.Sizes) {
			size = a.Sizes[kind]
		}
		extents := [2]float64{size / ratio, size * ratio * float64(sides[0]) / float64(sides[1])}
		coordinates := [2]int{pixel / sides[1], pixel % sides[1]}
		step := 1 / float64(sides[axis])
		if a.Steps[0] > 0 && a.Steps[1] > 0 {
			step = a.Steps[axis]
		}
		centre := (float64(coordinates[axis]) + a.Offsets[axis]) * step
		if i%4 < 2 {
			return clipCoordinate(a.Clip, centre-extents[axis]/2)
		}
		return clipCoordinate(a.Clip, centre+extents[axis]/2)
	})
}

func clipCoordinate(clip bool, x float64) float64 {
	if clip {
		return min(max(x, 0), 1)
	}
	return x
}

type detectionAttrs struct {
	Clip       bool      `attr:"clip" default:"True" doc:"Whether to clip boxes to the image."`
	Threshold  float64   `attr:"threshold" default:"0.01" doc:"The minimum probability of a detection."`
	Background int       `attr:"background_id" default:"0" doc:"Has no effect: class 0 is the background, as in MXNet."`
	Overlap    float64   `attr:"nms_threshold" default:"0.5" doc:"The intersection over union from which the better box suppresses the other."`
	Force      bool      `attr:"force_suppress" default:"False" doc:"Whether boxes of different classes suppress each other too."`
	Variances  []float64 `attr:"variances" default:"(0.1, 0.1, 0.2, 0.2)" doc:"The multipliers of the predicted x, y, width and height."`
	TopK       int       `attr:"nms_topk" default:"-1" doc:"How many of the best boxes to keep; -1 for all."`
}

func (a *detectionAttrs) Validate() error {
	if len(a.Variances) != 4 {
		return opbuild.NewAttributeError("variances has %s, but needs four", diag.FormatCount(len(a.Variances), "number"))
	}
	return nil
}

// detect writes one image's rows of class, probability and corners. A suppressed row keeps its index, with class -1.
func (a *detectionAttrs) detect(buffer []keysort.Pair, out, probabilities, shifts, anchors []float64) {
	count := len(anchors) / 4
	best := func(anchor int) (class int, score float64) {
		class, score = -1, -1
		for index := anchor + count; index < len(probabilities); index += count {
			if probabilities[index] > score {
				class, score = index/count-1, probabilities[index]
			}
		}
		return class, score
	}
	suppresses := a.Overlap > 0 && a.Overlap <= 1
	limit := 0
	if suppresses {
		limit = a.TopK
	}
	found := sortByScore(buffer, count, limit, func(anchor int) (float64, bool) {
		class, score := best(anchor)
		isDetection := class >= 0 && score >= a.Threshold
		if !suppresses {
			return 0, isDetection // keeps the anchors' order
		}
		return score, isDetection
	})
	for i := range out {
		out[i] = -1
	}
	for i, candidate := range found {
		row, anchor, shift := out[6*i:], anchors[4*candidate.Index:], shifts[4*candidate.Index:]
		class, score := best(int(candidate.Index))
		row[0], row[1] = float64(class), score
		for k := range 2 {
			side := anchor[k+2] - anchor[k]
			centre, half := anchor[k]+side/2+shift[k]*a.Variances[k]*side, math.Exp(shift[k+2]*a.Variances[k+2])*side/2
			row[2+k], row[4+k] = clipCoordinate(a.Clip, centre-half), clipCoordinate(a.Clip, centre+half)
		}
		for j := 0; suppresses && j < i && row[0] >= 0; j++ {
			if better := out[6*j:]; better[0] >= 0 && (a.Force || better[0] == row[0]) &&
				box(row[2:]).intersectionOverUnion(box(better[2:])) >= a.Overlap {
				row[0] = -1
			}
		}
	}
}

func emitDetection(p *opbuild.Program) {
	a, count, exampleSize := graph.AttrsOf[detectionAttrs](p.Node), p.In[0].Shape[2], p.In[0].Shape[1:].Size()
	workspace := p.NewTempOf(ndarray.Int64, p.WorkerCount(p.In[0].Shape[0], 1), count, 2)
	p.AddParallelStep(p.In[0].Shape[0], 1, func(c *graph.Call, worker, lo, hi int) {
		for i := lo; i < hi; i++ {
			a.detect(ndarray.As[keysort.Pair](workspace.Bytes(c))[worker*count:][:count], c.Output[float64](0)[6*i*count:][:6*count],
				c.Input[float64](0)[i*exampleSize:][:exampleSize], c.Input[float64](1)[4*i*count:], c.Input[float64](2))
		}
	})
}

func registerBoxes(registry *graph.Registry) {
	registry.MustAdd(opbuild.SetNames("_contrib_box_nms _contrib_box_non_maximum_suppression _npx_box_nms", &graph.Op{
		Doc:   "Sorts each list of boxes by score, and drops those that overlap a better one. Rows of -1 fill the rest.",
		Attrs: nmsAttrs{}, Inputs: opbuild.DataInput, Outputs: graph.Always("output", "source"), Visible: opbuild.OneVisibleOutput,
		IndexOutputs: []int{1}, Shape: inferNMSShape, Resources: opbuild.TempSpace, KeepOutput: true,
		Dense: opbuild.NewFloat64Kernels(emitBoxNMS),
		Type: func(t *graph.Types) error {
			t.SetOut(1, ndarray.Int64)
			return opbuild.InferTypeFromFirst(t)
		},
		Backward: &graph.Backward{Reads: graph.Always(graph.Grad(0), graph.Out(1)), Dense: indexing.GatherRule(
			func(_ *graph.Node, data, _ ndarray.Shape) indexing.Gather {
				return indexing.Gather{Inner: data[len(data)-1], Source: func(indices []int64, i int) int { return int(indices[i]) }}
			}).BackwardKernels(0)},
	}))
	registry.MustAdd(opbuild.SetNames("_contrib_MultiBoxPrior MultiBoxPrior _npx_multibox_prior", &graph.Op{
		Doc: "Makes the corners of anchor boxes around each pixel, from 0 to 1.", Attrs: priorAttrs{}, Inputs: opbuild.DataInput,
		SpecOnlyInputs: opbuild.FirstOperand, Grad: graph.ZeroGrad, Dense: opbuild.NewFloatKernels(emitPriorBoxes),
		Shape: func(s *graph.Shapes) error {
			known, err := checkImageShapes(s, 1)
			if known {
				s.SetOut(0, ndarray.Shape{1, opbuild.MultiplySizes(s.In[0][2:].Size(),
					graph.AttrsOf[priorAttrs](s.Node).anchorsPerPixel()), 4})
			}
			return err
		},
	}))
	registry.MustAdd(opbuild.SetNames("_contrib_MultiBoxDetection MultiBoxDetection _npx_multibox_detection", &graph.Op{
		Doc:   "Turns SSD's predictions into rows of class, probability and corners, best first. Class -1 marks a row to ignore.",
		Attrs: detectionAttrs{}, Inputs: graph.Always("cls_prob", "loc_pred", "anchor"), Resources: opbuild.TempSpace,
		Grad: graph.ZeroGrad, Dense: opbuild.NewFloat64Kernels(emitDetection),
		Shape: func(s *graph.Shapes) error {
			err := opbuild.CheckRank(s, 0, 3, 3)
			if scores := s.In[0]; err == nil && scores.HasRank() {
				s.SetIn(1, ndarray.Shape{scores[0], opbuild.MultiplySizes(scores[2], 4)})
				s.SetIn(2, ndarray.Shape{1, scores[2], 4})
				s.SetOut(0, ndarray.Shape{scores[0], scores[2], 6})
			}
			return err
		},
	}))
}
