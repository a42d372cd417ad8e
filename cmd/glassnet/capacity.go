package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

func (c *planCommand) printComparison(h *host, g *graph.Graph, options plan.Options) error {
	rows, err := passes.Compare(g, options)
	if err != nil {
		return err
	}
	if c.JSON {
		return h.printJSON(rows)
	}
	t := h.newTable()
	t.writeRow("setting", "intermediate", "with workspace", "total")
	for _, row := range rows {
		t.writeRow(row.Name, formatMiB(row.Bytes.Intermediate), formatMiB(row.Bytes.Arena), formatMiB(row.Bytes.Total))
	}
	return t.Flush()
}

// formatMiB rounds down to whole MiB, as MXNet does, except below 10 MiB.
func formatMiB(bytes int) string {
	if bytes < 10<<20 {
		return diag.Bytes(bytes)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func (c *planCommand) printTradeOff(h *host, g *graph.Graph, options plan.Options) error {
	const budgetCount = 10
	points, err := passes.ComputeTradeOff(context.Background(), g, options, budgetCount)
	if err != nil {
		return err
	}
	if c.JSON {
		return h.printJSON(points)
	}
	t := h.newTable()
	t.writeRow("arena", "bytes", "estimated time")
	for _, point := range points {
		t.writeRow(diag.Bytes(point.Arena), point.Arena, fmt.Sprintf("%.2f×", point.Time))
	}
	return t.Flush()
}

// planLargestBatch passes the inputs in flag order, since the first one defines the batch axis.
func (c *planCommand) planLargestBatch(g *graph.Graph, options plan.Options) (*plan.Plan, int, error) {
	limit, err := diag.ParseBytes(c.Fit)
	if err != nil {
		return nil, 0, diag.From("bad-flag", err).WithNote("in the value of --fit")
	}
	var inputs []string
	for _, flag := range c.Shape {
		inputs = append(inputs, flag[:strings.LastIndex(flag, "=")])
	}
	for _, flag := range c.Input {
		name, _, _ := strings.Cut(flag, "=")
		inputs = append(inputs, name)
	}
	if inputs == nil {
		return nil, 0, diag.New("bad-flag", "--fit needs a --shape whose first axis is the batch")
	}
	return passes.FindLargestBatch(g, options, inputs, limit)
}
