package module

import (
	"math"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// scheduler is an instance of an mx.lr_scheduler class.
type scheduler struct {
	*python.Function
	*train.Schedule
}

func newScheduler(baseRate float64, warmUp int, warmUpRate float64, mode string, decay train.Decay) (*scheduler, error) {
	if mode != "linear" && mode != "constant" {
		return nil, diag.New(python.ValueError, "warmup_mode must be linear or constant, got %q", mode)
	}
	s := &train.Schedule{BaseRate: baseRate, WarmUpSteps: warmUp, WarmUpRate: warmUpRate, ConstantWarmUp: mode == "constant", Decay: decay}
	return &scheduler{python.NewFunction("schedule(num_update)", "The learning rate after num_update updates.", s.Rate), s}, nil
}

func newSchedulerModule() *python.Module {
	const warmUpParameters = "warmup_steps=0, warmup_begin_lr=0, warmup_mode='linear')"
	return python.NewModule("mx.lr_scheduler", "Learning rate schedules. Any function of the update count is also accepted.").
		AddFunction("FactorScheduler(step, factor=1, stop_factor_lr=1e-8, base_lr=0.01, "+warmUpParameters,
			"Multiplies the rate by factor every step updates.",
			func(step int, factor, minRate, baseRate float64, warmUp int, warmUpRate float64, mode string) (*scheduler, error) {
				if step < 1 {
					return nil, diag.New(python.ValueError, "step must be at least 1, got %d", step)
				}
				return newScheduler(baseRate, warmUp, warmUpRate, mode, train.NewFactorDecay(step, factor, minRate))
			}).
		AddFunction("MultiFactorScheduler(step, factor=1, base_lr=0.01, "+warmUpParameters,
			"Multiplies the rate after each of the listed updates.",
			func(steps []int, factor, baseRate float64, warmUp int, warmUpRate float64, mode string) (*scheduler, error) {
				return newScheduler(baseRate, warmUp, warmUpRate, mode, train.NewMultiFactorDecay(steps, factor))
			}).
		AddFunction("PolyScheduler(max_update, base_lr=0.01, pwr=2, final_lr=0, "+warmUpParameters, "Decays the rate polynomially.",
			func(maxUpdate int, baseRate, power, finalRate float64, warmUp int, warmUpRate float64, mode string) (*scheduler, error) {
				polynomial := func(progress float64) float64 { return math.Pow(1-progress, power) }
				return newScheduler(baseRate, warmUp, warmUpRate, mode, train.NewAnnealingDecay(finalRate, maxUpdate, polynomial))
			}).
		AddFunction("CosineScheduler(max_update, base_lr=0.01, final_lr=0, "+warmUpParameters, "Decays the rate by cosine annealing.",
			func(maxUpdate int, baseRate, finalRate float64, warmUp int, warmUpRate float64, mode string) (*scheduler, error) {
				cosine := func(progress float64) float64 { return (1 + math.Cos(math.Pi*progress)) / 2 }
				return newScheduler(baseRate, warmUp, warmUpRate, mode, train.NewAnnealingDecay(finalRate, maxUpdate, cosine))
			})
}
