package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
)

type planCommand struct {
	modelFlags
	reportFlags
	JSON    bool `help:"Print JSON instead of a table."`
	Compare bool `xor:"question,view,html,svg" help:"Print the memory with no optimization, inplace, sharing, both, and forward only."`
	Explain bool `xor:"view" help:"Also print each pass's decisions and their reasons."`

	Optimizer string `placeholder:"adam" help:"Include this optimizer's state in the total. Implies --train."`
	DType     string `name:"dtype" placeholder:"float16" help:"Plan the model as if its file had this floating-point type."`
	Fit       string `xor:"question" placeholder:"8GB" help:"Plan the largest batch whose total is within this size. The batch is the dimension of that name, or else the first axis of the first --shape."`
	TradeOff  bool   `name:"tradeoff" xor:"question,view,html,svg" help:"Print the arena and the estimated time for a range of budgets."`
}

func (c *planCommand) Run(h *host) error {
	if err := c.checkFlagsApply(); err != nil {
		return err
	}
	c.Train = c.Train || c.Optimizer != "" || c.Compare // four of the five --compare rows are training plans
	runtime, w, err := h.openWorkload(c.modelFlags)
	if err != nil {
		return err
	}
	options, err := w.ResolveOptions()
	if err != nil {
		return c.writeErrorReports(h, c.Model, runtime, w.Graph, options, err)
	}
	h.printNotes(w.Notes...)
	if len(c.HeadGrad) > 0 {
		h.printNotes("--head-grad is not read: a plan does not depend on its values")
	}
	options.Machine, options.Optimizer = runtime.Machine(), c.Optimizer
	if c.DType != "" {
		if options.FloatType, err = ndarray.ParseDType(c.DType); err != nil {
			return err
		}
	}
	var graphPlan *plan.Plan
	var batch int
	switch {
	case c.Compare:
		return c.printComparison(h, w.Graph, options)
	case c.TradeOff:
		return c.printTradeOff(h, w.Graph, options)
	case c.Fit != "":
		if graphPlan, batch, err = c.planLargestBatch(w.Graph, options); err != nil {
			return err
		}
	default:
		graphPlan, err = runtime.Plan(w.Graph, options)
	}
	if err == nil && c.Strict && len(graphPlan.Fallbacks) > 0 {
		fallback := graphPlan.Fallbacks[0]
		err = diag.New("strict-fallback", "%v", fallback).WithNote("with --strict a fallback is an error").WithHint("%s",
			fallback.SuggestedFix)
	}
	if err := c.writeReports(h, c.Model, runtime, graphPlan, err); err != nil {
		return err
	}
	switch {
	case err != nil:
		return err
	case c.JSON:
		result := newPlanJSON(graphPlan, w.Roles, c.Explain)
		result.Batch = batch
		return h.printJSON(result)
	case c.Explain:
		printReports(h, graphPlan)
	}
	if c.Explain || !c.hasReportFiles() {
		err = printPlan(h, graphPlan, w.Roles)
	}
	if err == nil && batch > 0 {
		_, err = fmt.Fprintf(h.stdout, "\nThe largest batch that fits in %s is %d.\n", replaceControlChars(c.Fit), batch)
	}
	return err
}

// checkFlagsApply rejects the flags that the tables of --compare and --tradeoff do not take into account.
func (c *planCommand) checkFlagsApply() error {
	switch {
	case !c.Compare && !c.TradeOff:
	case c.Budget != "":
		return diag.New("bad-flag", "--compare and --tradeoff do not take --budget: they set their own")
	case c.Strict:
		return diag.New("bad-flag", "--compare and --tradeoff do not take --strict: they do not report fallbacks")
	case c.TradeOff && c.Optimizer != "":
		return diag.New("bad-flag", "--tradeoff does not take --optimizer: the arena does not hold its state").WithHint("use --train")
	}
	return nil
}

func printReports(h *host, graphPlan *plan.Plan) {
	var text strings.Builder
	for _, report := range graphPlan.Reports {
		fmt.Fprintf(&text, "%s: %s\n", report.Pass, report.Summary)
		for _, reason := range report.Reasons {
			mark := "-"
			if reason.Applied {
				mark = "+"
			}
			fmt.Fprintf(&text, "  %s %s: %s\n", mark, reason.Node.Name, reason.Text)
		}
	}
	fmt.Fprintln(h.stdout, replaceControlChars(text.String()))
}

func printPlan(h *host, graphPlan *plan.Plan, roles map[string]graph.Role) error {
	t := h.newTable()
	t.writeRow("node", "operator", "output", "size", "request", "memory")
	for _, step := range graphPlan.Steps {
		name, op := step.Node.Name, step.Node.OpName()
		for _, v := range step.Out {
			if !step.Node.IsVariable() && v.Allocation != plan.Unallocated {
				t.writeRow(name, op, v.Spec, formatValueSize(v), v.Request, v.DescribeAllocation())
				name, op = "", ""
			}
		}
	}
	if frozen := workload.ListFrozenNames(graphPlan, roles); len(frozen) > 0 {
		t.writeRow()
		t.writeRow("frozen", "value")
		for _, v := range graphPlan.Variables {
			if slices.Contains(frozen, v.Name) {
				t.writeRow(v.Name, v.Spec)
			}
		}
		t.writeRow("Frozen variables get no gradient. Use --grad NAME=write to request one.")
	}
	b := graphPlan.Bytes
	t.writeRow()
	t.writeRow("intermediate", diag.Bytes(b.Intermediate), "operators' outputs, in "+diag.FormatCount(len(graphPlan.Buffers), "buffer"))
	t.writeRow("workspace", diag.Bytes(b.Workspace), "the maximum temp space of any operator")
	t.writeRow("arena", diag.Bytes(b.Arena), "intermediates and workspace; the live peak is "+diag.Bytes(b.LowerBound))
	t.writeRow("variables", diag.Bytes(b.Variables), "inputs and weights")
	t.writeRow("packed", diag.Bytes(b.Packed), "copies of weights in kernel layouts")
	t.writeRow("gradients", diag.Bytes(b.Gradients))
	if b.Optimizer > 0 {
		t.writeRow("optimizer", diag.Bytes(b.Optimizer), "per-weight optimizer state")
	}
	t.writeRow("total", diag.Bytes(b.Total))
	t.writeRow("work", fmt.Sprintf("%.4g GFLOP", float64(graphPlan.FLOPs)/1e9))
	if graphPlan.Next != nil {
		t.writeRow("\nThese figures are for the first stage. The shapes of the rest depend on data.")
	}
	for _, fallback := range graphPlan.Fallbacks {
		t.writeRow(fmt.Sprintf("\n%v\n  hint: %s", fallback, fallback.SuggestedFix))
	}
	return t.Flush()
}

func formatValueSize(v *plan.Value) string {
	if v.Spec.Storage.IsSparse() || v.Allocation == plan.Dynamic {
		return "-"
	}
	return diag.Bytes(v.Spec.Bytes())
}
