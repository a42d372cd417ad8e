package main

import (
	"fmt"
	"time"

	"github.com/glassnet/glassnet/core/diag"
)

type benchCommand struct {
	modelFlags
	JSON     bool          `help:"Print JSON instead of a table."`
	Duration time.Duration `default:"1s" help:"The measurement time. A warm-up of one third of this time precedes it."`
}

func (c *benchCommand) Run(h *host) error {
	if c.Duration < 0 {
		return diag.New("bad-flag", "--duration must not be negative, got %v", c.Duration)
	}
	job, err := h.bindJob(c.modelFlags, true)
	if err != nil {
		return err
	}
	timing, err := job.Benchmark(h.ctx, c.Duration/3, c.Duration)
	if err != nil {
		return err
	}
	if c.JSON {
		return h.printJSON(timing)
	}
	t := h.newTable()
	t.writeRow("median", fmt.Sprintf("%.4g ms", timing.MedianMS))
	t.writeRow("fastest", fmt.Sprintf("%.4g ms", timing.MinMS))
	t.writeRow("90th percentile", fmt.Sprintf("%.4g ms", timing.P90MS))
	t.writeRow("rate", fmt.Sprintf("%.4g GFLOP/s", timing.GFLOPS))
	t.writeRow("measured", fmt.Sprintf("%s, %s, %s",
		diag.FormatCount(timing.Steps, "step"), timing.ISA, diag.FormatCount(timing.Threads, "thread")))
	return t.Flush()
}
