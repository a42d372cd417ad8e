package passes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes/internal/bufferassign"
	"github.com/glassnet/glassnet/core/passes/internal/remat"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/core/plan"
)

// pass is one row of the table.
type pass struct {
	name, doc string
	needs     []dependency
	// getSkipReason, if set, returns why the pass is disabled, or "".
	getSkipReason func(p *pipeline) string
	// runsWhenDisabled means that later passes need the pass's trivial result. run then sees log.Ran == false.
	runsWhenDisabled bool
	// run passes the pipeline's fields to the implementation, and stores its results.
	run func(p *pipeline, log *report.Recorder) error
	// checks verify the invariants that run establishes or could break.
	checks []check
}

// dependency names a pass that must run earlier.
type dependency struct{ pass, reason string }

// pipeline carries results from one pass to the next. Only the rows of the table access it: each implementation
// receives its inputs as arguments.
type pipeline struct {
	ctx  context.Context
	plan *plan.Plan

	// forwardOutputs corresponds to Source.Outputs in the rewritten forward graph.
	forwardOutputs []graph.Value
	// gradArguments lists the arguments that require gradients, in the order of the gradients in Graph.Outputs.
	gradArguments []*graph.Node
	isRetyped     bool
	constness     map[graph.NodeID]constness
	annotations   nodeAnnotations

	auxiliaryStates map[graph.NodeID]bool
	schedule        *schedule.Schedule // created by getSchedule
	assigner        *bufferassign.Assigner
	// Under a budget, targetPeak is the peak to reach, and predictedPeak is the peak that the budget pass expects.
	targetPeak, predictedPeak int
}

func newPipeline(g *graph.Graph, options plan.Options, targetPeak int) *pipeline {
	p := &pipeline{
		ctx:            cmp.Or(options.Context, context.Background()),
		plan:           &plan.Plan{Options: options, Settings: resolveSettings(options), Source: g, Graph: g, Specs: graph.Specs{}},
		forwardOutputs: g.Outputs, targetPeak: targetPeak,
	}
	p.plan.Options.Context, p.plan.Options.Settings = nil, &p.plan.Settings
	return p
}

// runThrough runs the table up to and including lastPass. If lastPass is "", it runs all of it and computes the totals.
func (p *pipeline) runThrough(lastPass string) (err error) {
	defer diag.Recover(&err)
	defer func() { describeInterface(p.plan, p.forwardOutputs, p.gradArguments) }()
	if err := applyDefaults(&p.plan.Options); err != nil {
		return err
	}
	passes := insertCustomPasses(table, p.plan.Options.Registry)
	if err := checkPassOrder(passes); err != nil {
		return diag.Internal("%v", err)
	}
	for i := range passes {
		if err := cmp.Or(p.runPass(&passes[i]), p.ctx.Err()); err != nil || lastPass != "" && passes[i].name == lastPass {
			return err
		}
	}
	return computeTotals(p.plan, p.gradArguments)
}

func applyDefaults(options *plan.Options) (err error) {
	if options.Registry == nil {
		options.Registry = ops.Builtin()
	}
	if options.Machine == nil {
		options.Machine, err = kernels.NewMachine(kernels.AvailableISAs()[0], 0)
	}
	return err
}

func checkPassOrder(passes []pass) error {
	for i := range passes {
		for _, d := range passes[i].needs {
			if !slices.ContainsFunc(passes[:i], func(earlier pass) bool { return earlier.name == d.pass }) {
				return fmt.Errorf("pass %s must run after pass %s: %s", passes[i].name, d.pass, d.reason)
			}
		}
	}
	return nil
}

func (p *pipeline) runPass(pass *pass) (err error) {
	start, skipReason := time.Now(), ""
	if pass.getSkipReason != nil {
		skipReason = pass.getSkipReason(p)
	}
	log := &report.Recorder{Report: plan.Report{Pass: pass.name, Doc: pass.doc, Ran: skipReason == "", Summary: skipReason}}
	shouldRun := log.Ran || pass.runsWhenDisabled
	if shouldRun {
		err = pass.run(p, log)
	}
	log.Graph, log.Duration = p.plan.Graph, time.Since(start)
	p.plan.Reports = append(p.plan.Reports, log.Report)
	if err != nil || !shouldRun {
		return err
	}
	for _, check := range pass.checks {
		if err := check(p); err != nil {
			return diag.Internal("after the pass %s: %v", pass.name, err)
		}
	}
	return nil
}

func (p *pipeline) getTypedGraph() typedGraph {
	return typedGraph{graph: p.plan.Graph, specs: p.plan.Specs, registry: p.plan.Options.Registry}
}

// setForwardGraph installs the result of a pass over the forward graph, and returns err. A pass that fails returns
// its last valid graph, so that the partial plan can be displayed.
func (p *pipeline) setForwardGraph(g *graph.Graph, err error) error {
	if p.plan.Graph = g; p.plan.Next == nil {
		p.forwardOutputs = g.Outputs
	}
	return err
}

// resolveGradArguments must follow every pass that can turn an argument into an auxiliary state.
func (p *pipeline) resolveGradArguments() error {
	grads := p.plan.Options.Grads
	p.gradArguments = slices.DeleteFunc(p.plan.Graph.Arguments(), func(n *graph.Node) bool { return grads[n.Name] == graph.Null })
	return checkMutatedInputs(p.plan.Graph, grads)
}

func (p *pipeline) requiresGrad() bool { return len(p.gradArguments) > 0 }

func (p *pipeline) getSchedule() *schedule.Schedule {
	if p.schedule == nil {
		p.schedule = schedule.New(p.plan)
	}
	return p.schedule
}

func (p *pipeline) newRematerializer() *remat.Rematerializer {
	return remat.New(p.getSchedule(), p.auxiliaryStates, getSlicingSkipReason(p) == "")
}
