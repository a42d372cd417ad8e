// Package resources compiles the steps of a plan, and derives their temp space, FLOPs and storage fallbacks.
package resources

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// Attach compiles every step that runs, and sets p.Bytes.Workspace and p.Fallbacks. Requests must be final.
func Attach(p *plan.Plan, log *report.Recorder) error {
	withoutWinograd, err := selectStepsWithoutWinograd(p, log)
	if err != nil {
		return err
	}
	device, tempUserCount := p.Options.Device, 0
	for _, step := range p.Steps {
		if !step.Runs() {
			continue
		}
		request := NewCompileRequest(p, step)
		request.DisableWinograd = request.DisableWinograd || withoutWinograd[step]
		if err := compileStep(&p.Options, step, request); err != nil {
			return err
		}
		step.Resources, step.FLOPs = step.Compiled.Resources(device), CountFLOPs(p.Specs, step)
		if step.TempBytes() > 0 && !slices.Contains(step.Resources, graph.TempSpace) {
			step.Resources = step.CompiledAddTo.Resources(device)
		}
		if slices.Contains(step.Resources, graph.TempSpace) {
			tempUserCount++
		}
		if kernel := step.Compiled.Kernel; kernel != "" {
			log.RecordApplied(step.Node, "runs on the kernel %q", kernel)
		}
		if bytes := step.TempBytes(); bytes > 0 {
			p.Bytes.Workspace = max(p.Bytes.Workspace, bytes)
			log.RecordApplied(step.Node, "needs %s of temp space%s", diag.Bytes(bytes),
				describeTemporaries(cmp.Or(step.CompiledAddTo, step.Compiled)))
		}
		if step.Dispatch == graph.FallbackDispatch {
			fallback := DescribeFallback(step.Node, request.In, request.Out, step.Compiled, device)
			fallback.Upstream = findSparseOrigin(step)
			p.Fallbacks = append(p.Fallbacks, fallback)
		}
	}
	log.SetSummary("%s use temp space, %s at most", diag.FormatCount(tempUserCount, "operator"), diag.Bytes(p.Bytes.Workspace))
	return nil
}

func describeTemporaries(compiled *dispatch.CompiledOp) string {
	text := ""
	for cause, purpose := range []string{
		dispatch.ForRequest: "results that cannot be written directly to their arrays", dispatch.ForStorage: "dense copies",
		dispatch.ForDType: "copies in another dtype", dispatch.ForLayout: "copies in another layout",
	} {
		if bytes := compiled.BytesFor(dispatch.Cause(cause)); bytes > 0 {
			text += ", " + diag.Bytes(bytes) + " of it for " + purpose
		}
	}
	return text
}
