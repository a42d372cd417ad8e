package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Timing is the result of Benchmark.
type Timing struct {
	MedianMS float64 `json:"median_ms"`
	MinMS    float64 `json:"min_ms"`
	P90MS    float64 `json:"p90_ms"`
	Steps    int     `json:"steps"`
	// GFLOPS is the plan's FLOPs, counted for the textbook algorithms, over the median time.
	GFLOPS  float64 `json:"gflops"`
	ISA     string  `json:"isa"`
	Threads int     `json:"threads"`
}

// Benchmark runs steps for warmUp, and then times at least five whole steps for duration.
// Before each step it marks the inputs as written, and in training the weights too, so no derived value is reused.
func (j *Job) Benchmark(ctx context.Context, warmUp, duration time.Duration) (Timing, error) {
	// Shorter steps are timed several at a time, since a browser's clock ticks only every few microseconds.
	const minSampleMS = 0.2
	times, err := j.timeSteps(ctx, warmUp, 1, 1)
	if err != nil {
		return Timing{}, err
	}
	stepsPerSample := 1 + int(minSampleMS/max(slices.Min(times), 1e-3))
	if times, err = j.timeSteps(ctx, duration, 5, stepsPerSample); err != nil {
		return Timing{}, err
	}
	slices.Sort(times)
	machine := j.Plan().Options.Machine
	timing := Timing{
		MedianMS: times[len(times)/2], MinMS: times[0], P90MS: times[len(times)*9/10], Steps: len(times) * stepsPerSample,
		ISA: machine.ISA().String(), Threads: machine.Threads(),
	}
	if timing.MedianMS > 0 {
		timing.GFLOPS = float64(j.Plan().FLOPs) / timing.MedianMS / 1e6
	}
	return timing, nil
}

// timeSteps returns the milliseconds per step of each sample.
func (j *Job) timeSteps(ctx context.Context, duration time.Duration, minSamples, stepsPerSample int) ([]float64, error) {
	return collectSamples(duration, minSamples, nil, func() (float64, error) {
		start := time.Now()
		for range stepsPerSample {
			bumpVersions(j.perStepArrays)
			if err := j.Step(ctx); err != nil {
				return 0, err
			}
		}
		return float64(time.Since(start)) / float64(time.Millisecond) / float64(stepsPerSample), nil
	})
}

// StepProfile is the median of RunCount profiles of a step, or their mean if IsMean is set.
type StepProfile struct {
	*executor.Profile
	RunCount int
	IsMean   bool
}

// ProfileSteps profiles up to maxRuns steps within duration, and returns the median. If an operator's time reads 0,
// as under a browser's coarse clock, it ignores maxRuns and returns the mean, in which the rounding errors cancel.
func (j *Job) ProfileSteps(ctx context.Context, duration time.Duration, maxRuns int) (StepProfile, error) {
	var trained []*ndarray.Array
	for _, v := range j.Plan().Variables {
		if v.Grad != nil {
			trained = append(trained, j.Array(v.Name))
		}
	}
	isClockCoarse := false
	isEnough := func(count int) bool { return !isClockCoarse && count >= maxRuns }
	profiles, err := collectSamples(duration, 1, isEnough, func() (*executor.Profile, error) {
		bumpVersions(trained) // as an optimizer would, so that weight packing is timed
		profile, err := j.Profile(ctx, j.Plan().ComputesGradients())
		if err == nil && slices.ContainsFunc(profile.Spans, func(s executor.Span) bool { return s.Duration == 0 }) {
			isClockCoarse = true
		}
		return profile, err
	})
	if err != nil {
		return StepProfile{}, err
	}
	slices.SortFunc(profiles, func(a, b *executor.Profile) int { return cmp.Compare(a.Duration, b.Duration) })
	result := StepProfile{profiles[len(profiles)/2], len(profiles), isClockCoarse}
	if isClockCoarse {
		isOutlier := func(p *executor.Profile) bool { return p.Duration > 2*result.Duration+time.Millisecond }
		result.Profile = averageProfiles(slices.DeleteFunc(profiles, isOutlier))
	}
	return result, nil
}

// collectSamples calls measure minCount times, and then until duration has elapsed or isEnough, if not nil, is true.
func collectSamples[T any](duration time.Duration, minCount int, isEnough func(count int) bool, measure func() (T, error)) ([]T, error) {
	var samples []T
	deadline := time.Now().Add(duration)
	for len(samples) < minCount || time.Now().Before(deadline) && (isEnough == nil || !isEnough(len(samples))) {
		sample, err := measure()
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

func bumpVersions(arrays []*ndarray.Array) {
	for _, array := range arrays {
		array.BumpVersion()
	}
}

func averageProfiles(profiles []*executor.Profile) *executor.Profile {
	mean, runCount := *profiles[0], time.Duration(len(profiles))
	sums := make([]executor.Span, len(mean.Plan.Steps))
	mean.Duration, mean.Spans = 0, slices.Clone(mean.Spans)
	for _, p := range profiles {
		mean.Duration += p.Duration
		for _, s := range p.Spans {
			sums[s.Step.Index].Start += s.Start
			sums[s.Step.Index].Duration += s.Duration
		}
	}
	mean.Duration /= runCount
	for i, s := range mean.Spans {
		mean.Spans[i].Start, mean.Spans[i].Duration = sums[s.Step.Index].Start/runCount, sums[s.Step.Index].Duration/runCount
	}
	return &mean
}
