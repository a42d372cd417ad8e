package train

import (
	"context"

	"github.com/glassnet/glassnet/core/diag"
)

// FitConfig holds the arguments of Fit. Every callback must be non-nil.
type FitConfig struct {
	Data                 *Iterator
	Metrics              Metrics
	FirstEpoch, EndEpoch int
	// Location is the source location reported for the optimizer's storage fallbacks.
	Location diag.Location

	// OnLoss receives the mean loss since its previous call, about lossReportCount times per run. Epoch is fractional.
	OnLoss  func(epoch, loss float64, done, total int) error
	OnBatch func(epoch, batch int) error
	OnEpoch func(epoch int) error
}

// lossReportCount is the approximate number of OnLoss calls in one run.
const lossReportCount = 400

// Fit trains a module that is bound, initialized and has an optimizer. On cancellation, the parameters keep their current
// values.
func (m *Module) Fit(ctx context.Context, config FitConfig) error {
	config.Data.Reset()
	if config.Data.RemainingBatches() == 0 {
		return diag.New("bad-data", "the training data has no full batch: batch_size is %d, and it has %s",
			config.Data.BatchSize, diag.FormatCount(config.Data.exampleCount, "example")).WithHint(`lower batch_size, or use last_batch_handle="pad"`)
	}
	totalSteps := config.Data.RemainingBatches() * (config.EndEpoch - config.FirstEpoch)
	stepCount, reportInterval, lossSum := 0, max(1, totalSteps/lossReportCount), 0.0
	for epoch := config.FirstEpoch; epoch < config.EndEpoch; epoch++ {
		config.Metrics.Reset()
		for i, batchCount := 0, config.Data.RemainingBatches(); config.Data.RemainingBatches() > 0; i++ {
			loss, err := m.trainStep(ctx, config)
			if err != nil {
				return err
			}
			if stepCount, lossSum = stepCount+1, lossSum+loss; stepCount%reportInterval == 0 || stepCount == totalSteps {
				meanLoss := lossSum / float64((stepCount-1)%reportInterval+1)
				err = config.OnLoss(float64(epoch)+float64(i+1)/float64(batchCount), meanLoss, min(stepCount, totalSteps), totalSteps)
				lossSum = 0
			}
			if err == nil {
				err = config.OnBatch(epoch, i)
			}
			if err != nil {
				return err
			}
		}
		config.Data.Reset()
		if err := config.OnEpoch(epoch); err != nil {
			return err
		}
	}
	return m.Runtime.WaitAll()
}

func (m *Module) trainStep(ctx context.Context, config FitConfig) (float64, error) {
	batch, err := config.Data.Next()
	if err == nil {
		err = m.Forward(ctx, batch, true)
	}
	if err == nil {
		err = m.Executor.Backward(ctx)
	}
	if err == nil {
		err = m.Update(config.Location)
	}
	if err != nil {
		return 0, err
	}
	return m.computeLoss(batch), m.UpdateMetrics(config.Metrics, stripPadding(batch.Labels, batch), stripPadding(m.Executor.Outputs(), batch))
}
