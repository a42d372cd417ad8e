package train

import (
	"math"
	"slices"
)

// Schedule is a learning rate as a function of the number of updates, as MXNet's schedulers compute it.
type Schedule struct {
	// BaseRate is the base_lr argument of the scheduler's constructor.
	BaseRate float64
	// OptimizerBaseRate, if set, is the base rate that an optimizer assigned later. As in MXNet, only a stepwise decay uses
	// it; the warm-up and the other decays use BaseRate.
	OptimizerBaseRate *float64
	// During the first WarmUpSteps updates, the rate rises linearly from WarmUpRate, or equals it if ConstantWarmUp is set.
	WarmUpSteps    int
	WarmUpRate     float64
	ConstantWarmUp bool
	Decay          Decay
}

// Decay computes the rate after the warm-up.
type Decay struct {
	// IsStepwise means that the rate is the base rate times a power of a factor.
	IsStepwise bool
	rate       func(baseRate float64, updateCount, warmUp int) float64
}

// Rate returns the learning rate for an update count.
func (s *Schedule) Rate(updateCount int) float64 {
	switch {
	case updateCount < s.WarmUpSteps && s.ConstantWarmUp:
		return s.WarmUpRate
	case updateCount < s.WarmUpSteps:
		return s.WarmUpRate + (s.BaseRate-s.WarmUpRate)*float64(updateCount)/float64(s.WarmUpSteps)
	}
	return s.Decay.rate(s.DecayBase(), updateCount, s.WarmUpSteps)
}

// DecayBase returns the rate from which the decay starts.
func (s *Schedule) DecayBase() float64 {
	if s.Decay.IsStepwise && s.OptimizerBaseRate != nil {
		return *s.OptimizerBaseRate
	}
	return s.BaseRate
}

// NewFactorDecay multiplies the rate by factor after every step updates, down to minRate.
func NewFactorDecay(step int, factor, minRate float64) Decay {
	return Decay{true, func(baseRate float64, updateCount, _ int) float64 {
		if updateCount <= step {
			return baseRate
		}
		return max(minRate, baseRate*math.Pow(factor, float64((updateCount-1)/step)))
	}}
}

// NewMultiFactorDecay multiplies the rate by factor after each of the given numbers of updates.
func NewMultiFactorDecay(steps []int, factor float64) Decay {
	steps = slices.Sorted(slices.Values(steps))
	return Decay{true, func(baseRate float64, updateCount, _ int) float64 {
		stepsPassed, _ := slices.BinarySearch(steps, updateCount)
		return baseRate * math.Pow(factor, float64(stepsPassed))
	}}
}

// NewAnnealingDecay reaches finalRate at maxUpdate. RemainingFraction maps the progress, from 0 to 1, to the remaining
// fraction of the difference between the base rate and finalRate.
func NewAnnealingDecay(finalRate float64, maxUpdate int, remainingFraction func(done float64) float64) Decay {
	return Decay{false, func(baseRate float64, updateCount, warmUp int) float64 {
		return finalRate + (baseRate-finalRate)*remainingFraction(min(1, float64(updateCount-warmUp)/float64(max(1, maxUpdate-warmUp))))
	}}
}
