package resources

import (
	"slices"

	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// NewCompileRequest returns the request for step, given the decisions of the passes that have run.
func NewCompileRequest(p *plan.Plan, step *plan.Step) dispatch.CompileRequest {
	isTraining := p.ComputesGradients()
	request := dispatch.CompileRequest{
		Node: step.Node, Layout: step.Layout, Train: isTraining, DisableWinograd: !p.Settings.Winograd,
		Fallback: step.Dispatch == graph.FallbackDispatch,
		IsConstantInput: func(i int) bool {
			return !isTraining && step.In[i].PersistsBetweenRuns() && (step.BatchSplit == nil || !step.BatchSplit.In[i])
		},
	}
	request.In, request.Out = step.Specs()
	for _, v := range step.Out {
		request.Requests, request.Overlapped = append(request.Requests, v.Request), request.Overlapped || v.AddsIntoInput()
	}
	return request
}

// Compile compiles request for options.Device. A GPU computes in float16 directly, whereas the CPU kernels need
// float32 copies, so a GPU plan takes the float32 kernel and halves its memory sizes.
func Compile(options *plan.Options, request dispatch.CompileRequest) (*dispatch.CompiledOp, error) {
	isFloat16 := func(spec ndarray.Spec) bool { return spec.DType == ndarray.Float16 }
	if options.Device.Kind != ndarray.GPU || !slices.ContainsFunc(slices.Concat(request.In, request.Out), isFloat16) {
		return dispatch.Compile(options.Machine, options.Cache, request)
	}
	request.In, request.Out = ReplaceFloatTypes(request.In, ndarray.Float32), ReplaceFloatTypes(request.Out, ndarray.Float32)
	compiled, err := dispatch.Compile(options.Machine, options.Cache, request)
	if err != nil {
		return nil, err
	}
	compiled.TempBytes /= 2
	if packing := compiled.PersistentPacking; packing != nil {
		compiled.PersistentPacking = &graph.Packing{Inputs: packing.Inputs, Bytes: packing.Bytes / 2}
	}
	return compiled, nil
}

// ReplaceFloatTypes returns a copy of specs in which every floating-point dtype is dtype.
func ReplaceFloatTypes(specs []ndarray.Spec, dtype ndarray.DType) []ndarray.Spec {
	specs = slices.Clone(specs)
	for i, spec := range specs {
		if spec.DType.IsFloat() {
			specs[i].DType = dtype
		}
	}
	return specs
}

// compileStep sets step.Compiled and, for a micro-batched step, step.CompiledAddTo.
func compileStep(options *plan.Options, step *plan.Step, request dispatch.CompileRequest) (err error) {
	if step.Compiled, err = Compile(options, request); err != nil || step.BatchSplit == nil {
		return err
	}
	step.CompiledAddTo, request.Requests = step.Compiled, slices.Clone(request.Requests)
	hasBatchSum := false
	for i, v := range step.Out {
		if step.Node.Forward() != nil && !step.BatchSplit.Out[i] && v.Request == graph.Write {
			request.Requests[i], hasBatchSum = graph.Add, true
		}
	}
	if hasBatchSum {
		step.CompiledAddTo, err = Compile(options, request)
	}
	return err
}
