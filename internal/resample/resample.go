// Package resample computes the interpolation weights for resizing one axis of an image.
package resample

import "math"

// Filter is an interpolation method.
type Filter uint8

// The filters. The first four have the values of OpenCV's and MXNet's interpolation flags.
const (
	Nearest Filter = iota
	Bilinear
	Bicubic
	Area
	// Antialiased is bilinear with a window that scales with the downsampling factor, as in Pillow and torchvision.
	Antialiased
	// AlignCorners is bilinear with the centers of the first and last pixels aligned.
	AlignCorners
	// AdaptiveAverage averages the source pixels that overlap the output pixel, as adaptive pooling does.
	AdaptiveAverage
)

// Taps are the weights of consecutive source pixels. They sum to one.
type Taps struct {
	First   int
	Weights []float64
}

// ComputeTaps returns the taps of each output pixel. inputSize and outputSize must be positive.
func (f Filter) ComputeTaps(inputSize, outputSize int) []Taps {
	table := make([]Taps, outputSize)
	for i := range table {
		table[i] = f.computePixelTaps(i, inputSize, outputSize)
	}
	return table
}

func (f Filter) computePixelTaps(i, inputSize, outputSize int) Taps {
	scale := float64(inputSize) / float64(outputSize)
	center := (float64(i)+0.5)*scale - 0.5
	if f == AlignCorners {
		center = float64(i*(inputSize-1)) / float64(max(outputSize-1, 1))
	}
	radius := [AdaptiveAverage + 1]float64{Bilinear: 1, Bicubic: 2, Area: scale/2 + 0.5, Antialiased: max(scale, 1), AlignCorners: 1}[f]
	first, last := int(math.Floor(center-radius))+1, int(math.Ceil(center+radius))-1
	switch f {
	case Nearest:
		return Taps{i * inputSize / outputSize, []float64{1}}
	case AdaptiveAverage:
		first, last = i*inputSize/outputSize, ((i+1)*inputSize-1)/outputSize
	case Antialiased: // the other filters replicate the edge pixel
		first, last = max(first, 0), min(last, inputSize-1)
	}
	clampIndex := func(index int) int { return min(max(index, 0), inputSize-1) }
	taps, sum := Taps{clampIndex(first), make([]float64, clampIndex(last)-clampIndex(first)+1)}, 0.0
	for index := first; index <= last; index++ {
		distance := math.Abs(float64(index) - center)
		weight := radius - distance
		switch {
		case f == AdaptiveAverage:
			weight = 1
		case f == Area:
			weight = min(weight, 1, scale)
		case f == Bicubic && distance <= 1:
			weight = (1.25*distance-2.25)*distance*distance + 1
		case f == Bicubic:
			weight = -0.75 * (((distance-5)*distance+8)*distance - 4)
		}
		taps.Weights[clampIndex(index)-taps.First] += weight
		sum += weight
	}
	for k := range taps.Weights {
		taps.Weights[k] /= sum
	}
	return taps
}
