package vision

import (
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type roiAttrs struct {
	Size  []int   `attr:"pooled_size" min:"1" doc:"The height and the width of each region's result."`
	Scale float64 `attr:"spatial_scale" doc:"The factor from the regions' coordinates to the data's."`
}

func (a *roiAttrs) Validate() error {
	if len(a.Size) != 2 {
		return opbuild.NewAttributeError("pooled_size must have two numbers, got %s", opbuild.FormatTuple(a.Size))
	}
	return nil
}

type roiAlignAttrs struct {
	roiAttrs
	Samples   int    `attr:"sample_ratio" default:"-1" doc:"How many points are sampled along each side of a bin; below 1, about one for each pixel."`
	Sensitive bool   `attr:"position_sensitive" default:"False" doc:"Must be False."`
	Aligned   bool   `attr:"aligned" default:"False" doc:"Whether pixel centres are at half-integer coordinates."`
	Mode      string `attr:"mode" default:"avg" oneof:"avg max" doc:"avg is the samples' mean. max, which is ONNX's and not MXNet's, is the largest weighted pixel."`
}

// maxBinSamples limits the samples along one axis of a bin, so that a huge region cannot stall a step.
const maxBinSamples = 1024

func (a *roiAlignAttrs) Validate() error {
	if a.Sensitive || a.Samples > maxBinSamples {
		return opbuild.NewAttributeError("position_sensitive must be False, and sample_ratio at most %d", maxBinSamples)
	}
	return a.roiAttrs.Validate()
}

// binGrid is a bin's sampling grid along one axis: count samples at from, from+step and so on.
type binGrid struct {
	from, step  float64
	count, size int
}

// taps returns the two pixels around sample i and their weights, which are zero outside the image.
func (s binGrid) taps(i int) (pixels [2]int, weights [2]float64) {
	coordinate := s.from + float64(i)*s.step
	if !(coordinate >= -1 && coordinate <= float64(s.size)) {
		return pixels, weights
	}
	coordinate = min(max(coordinate, 0), float64(s.size-1))
	low := int(coordinate)
	return [2]int{low, min(low+1, s.size-1)}, [2]float64{1 - (coordinate - float64(low)), coordinate - float64(low)}
}

// binRule returns the sampling grid of one bin along an axis on which the region spans begin to end.
type binRule func(n *graph.Node, begin, end float64, bin, bins, size int) binGrid

func computeAlignedBin(n *graph.Node, begin, end float64, bin, bins, size int) binGrid {
	a := graph.AttrsOf[roiAlignAttrs](n)
	length := (end - begin) * a.Scale
	pixelOffset := 0.5
	if !a.Aligned {
		length, pixelOffset = max(length, 1), 0
	}
	length /= float64(bins)
	count := a.Samples
	if count < 1 {
		count = 0
		if length > 0 {
			count = int(min(math.Ceil(length), maxBinSamples))
		}
	}
	step := length / float64(count)
	return binGrid{begin*a.Scale - pixelOffset + float64(bin)*length + step/2, step, count, size}
}

// computeIntegerBin is ROIPooling's bin, which has integer bounds. As in MXNet, they are computed in float32.
func computeIntegerBin(n *graph.Node, begin, end float64, bin, bins, size int) binGrid {
	scale := graph.AttrsOf[roiAttrs](n).Scale
	first := math.Round(float64(float32(begin * scale)))
	length := float32(max(math.Round(float64(float32(end*scale)))-first+1, 1)) / float32(bins)
	clampToImage := func(x float64) float64 {
		if x+first > 0 {
			return min(x+first, float64(size))
		}
		return 0 // also for NaN
	}
	from, to := clampToImage(math.Floor(float64(float32(bin)*length))), clampToImage(math.Ceil(float64(float32(bin+1)*length)))
	return binGrid{from, 1, int(to - from), size}
}

// regionIterator iterates over the bins of regions in channels-last images.
type regionIterator[T kernels.Float] struct {
	node              *graph.Node
	computeBin        binRule
	image, pooled     ndarray.Shape
	isMaxPooling      bool
	visitsZeroWeights bool // pixels of weight zero are visited too
}

// forEachPixel calls visit with the offset and the weight of each pixel that one bin reads.
func (r *regionIterator[T]) forEachPixel(rois []T, bin int, visit func(offset int, weight T)) {
	roi := rois[bin/(r.pooled[1]*r.pooled[2])*5:]
	if isValid := roi[0] >= 0 && roi[0] < T(r.image[0]); !isValid || r.image[1]*r.image[2] == 0 {
		return // detectors pad their lists with -1
	}
	rows := r.computeBin(r.node, float64(roi[2]), float64(roi[4]), bin/r.pooled[2]%r.pooled[1], r.pooled[1], r.image[1])
	columns := r.computeBin(r.node, float64(roi[1]), float64(roi[3]), bin%r.pooled[2], r.pooled[2], r.image[2])
	scale := 1.0
	if !r.isMaxPooling {
		scale /= float64(rows.count * columns.count)
	}
	for i := range rows.count {
		ys, rowWeights := rows.taps(i)
		for j := range columns.count {
			xs, columnWeights := columns.taps(j)
			for k := range 4 {
				if weight := rowWeights[k/2] * columnWeights[k%2]; weight != 0 || r.visitsZeroWeights {
					visit(((int(roi[0])*r.image[1]+ys[k/2])*r.image[2]+xs[k%2])*r.image[3], T(weight*scale))
				}
			}
		}
	}
}

func newRegionIterator[T kernels.Float](n *graph.Node, image, pooled ndarray.Shape) *regionIterator[T] {
	if strings.HasSuffix(n.Op.Name, "ROIPooling") { // or its gradient
		return &regionIterator[T]{n, computeIntegerBin, image, pooled, true, false}
	}
	isMaxPooling := graph.AttrsOf[roiAlignAttrs](n).Mode == "max"
	return &regionIterator[T]{n, computeAlignedBin, image, pooled, isMaxPooling, isMaxPooling}
}

func emitRegionPooling[T kernels.Float](p *opbuild.Program) {
	r, channels := newRegionIterator[T](p.Node, p.In[0].Shape, p.Out[0].Shape), p.In[0].Shape[3]
	bins, grain := r.pooled[:3].Size(), opbuild.ScalarGrain/(channels+opbuild.MinRunLength)
	workspace := p.NewTemp(p.WorkerCount(bins, grain), channels)
	p.AddParallelStep(bins, grain, func(c *graph.Call, worker, lo, hi int) {
		data, scratch := c.Input[T](0), workspace.Values[T](c)[worker*channels:][:channels]
		for bin := lo; bin < hi; bin++ {
			out, first := c.Output[T](0)[bin*channels:][:channels], true
			clear(out)
			r.forEachPixel(c.Input[T](1), bin, func(offset int, weight T) {
				if first || !r.isMaxPooling {
					addWeighted(c.Machine, out, data[offset:], scratch, weight)
				} else {
					kernels.ApplyUnary(c.Machine, kernels.Affine, scratch, data[offset:][:channels], weight, 0)
					kernels.ApplyBinary(c.Machine, kernels.Max, out, out, scratch)
				}
				first = false
			})
		}
	})
}

// emitRegionPoolingGradient reads the gradient and the regions, and for a maximum also the data and the result.
func emitRegionPoolingGradient[T kernels.Float](p *opbuild.Program) {
	if p.EmitZero(0); p.Out[0].Shape.Size() == 0 {
		return
	}
	r, channels := newRegionIterator[T](p.Node, p.Out[0].Shape, p.In[0].Shape), p.In[0].Shape[3]
	scratch := p.NewTemp(channels)
	p.AddStep(func(c *graph.Call) error {
		dx, remaining := c.Output[T](0), scratch.Values[T](c)
		for bin := range r.pooled[:3].Size() {
			g := c.Input[T](0)[bin*channels:][:channels]
			copy(remaining, g)
			r.forEachPixel(c.Input[T](1), bin, func(offset int, weight T) {
				if !r.isMaxPooling {
					addWeighted(c.Machine, dx[offset:][:channels], g, remaining, weight)
					return
				}
				for k, y := range c.Input[T](3)[bin*channels:][:channels] {
					if weight*c.Input[T](2)[offset+k] == y { // the first maximum gets the whole gradient
						dx[offset+k], remaining[k] = dx[offset+k]+weight*remaining[k], 0
					}
				}
			})
		}
		return nil
	})
}

func registerRegionPooling(registry *graph.Registry, names, doc string, attrs any, size func(n *graph.Node) []int, isMaxPooling func(n *graph.Node) bool) {
	registry.MustAdd(opbuild.SetNames(names, &graph.Op{
		Doc: doc + " Each row of rois is a batch index and the corners x1, y1, x2, y2.", Attrs: attrs,
		Inputs: graph.Always("data", "rois"), Layouts: &graph.Layouts{Native: true, FixedIn: []int{1}}, Resources: opbuild.TempSpace,
		Shape: func(s *graph.Shapes) error {
			s.SetIn(1, ndarray.Shape{ndarray.Unknown, 5})
			err := opbuild.CheckRank(s, 0, 4, 4)
			if err == nil && s.In[0].HasRank() && len(s.In[1]) == 2 {
				s.SetOut(0, slices.Concat(s.In[1][:1], s.In[0][1:2], size(s.Node)))
			}
			return err
		},
		FLOPs: func(_ *graph.Node, _, out []ndarray.Spec) int { return 32 * out[0].Shape.Size() },
		Dense: opbuild.NewGenericFloatKernels(emitRegionPooling[float32], emitRegionPooling[float64]),
		Backward: &graph.Backward{
			Reads: func(n *graph.Node) []graph.BackwardInput {
				if isMaxPooling(n) {
					return []graph.BackwardInput{graph.Grad(0), graph.In(1), graph.In(0), graph.Out(0)}
				}
				return []graph.BackwardInput{graph.Grad(0), graph.In(1)}
			},
			InputCount: 1, Resources: opbuild.TempSpace, Dense: opbuild.NewGenericFloatKernels(emitRegionPoolingGradient[float32], emitRegionPoolingGradient[float64]),
		},
	}))
}

func registerROI(registry *graph.Registry) {
	registerRegionPooling(registry, "_contrib_ROIAlign", "Samples regions of images on a grid of bins, between pixels.", roiAlignAttrs{},
		func(n *graph.Node) []int { return graph.AttrsOf[roiAlignAttrs](n).Size },
		func(n *graph.Node) bool { return graph.AttrsOf[roiAlignAttrs](n).Mode == "max" })
	registerRegionPooling(registry, "ROIPooling _npx_roi_pooling", "Takes the largest pixel in each bin of regions of images.", roiAttrs{},
		func(n *graph.Node) []int { return graph.AttrsOf[roiAttrs](n).Size }, func(*graph.Node) bool { return true })
}
