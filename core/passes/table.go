package passes

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/bufferassign"
	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/resources"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/core/passes/internal/verify"
)

// The descriptions that a pass shares with its setting.
const (
	cseDoc       = "Eliminates common subexpressions: identical operators on the same inputs run once."
	constantsDoc = "Computes what depends only on weights once, and again only when a weight is written."
	orderingDoc  = "Schedules the operators in the order that has the lowest peak."
	slicingDoc   = "Micro-batching: runs operators whose samples are independent on a few samples at a time."
	inPlaceDoc   = "Lets an operator overwrite an input that has no later consumer."
	sharingDoc   = "Reuses a value's memory after its live range ends."
)

// table lists the built-in passes in execution order. checkPassOrder checks that order against needs.
var table = []pass{
	{
		name: "expand", doc: "Checks the operators and names, and expands composite nodes.",
		run: func(p *pipeline, log *report.Recorder) error {
			if err := p.setForwardGraph(expandComposites(p.getTypedGraph(), log)); err != nil {
				return err
			}
			if err := seedSpecs(p.plan.Source, p.plan.Specs, &p.plan.Options); err != nil {
				return err
			}
			if err := checkOperators(p.getTypedGraph()); err != nil {
				return err
			}
			return p.resolveGradArguments()
		},
		checks: graphChecks,
	},
	{
		name: "shapes", doc: "Infers every shape from the provided ones, forward and backward.",
		needs:  []dependency{{"expand", "inference starts from the seeded specs"}},
		run:    func(p *pipeline, log *report.Recorder) error { return inferShapes(p.getTypedGraph(), log) },
		checks: []check{newPlanCheck(verify.CheckProvidedSpecs)},
	},
	{
		name: "dtypes", doc: "Infers every dtype. The default is float32.",
		needs:  []dependency{{"expand", "inference starts from the seeded specs"}},
		run:    func(p *pipeline, log *report.Recorder) error { return inferDTypes(p.getTypedGraph(), log) },
		checks: []check{newPlanCheck(verify.CheckProvidedSpecs)},
	},
	{
		name: "retype", doc: "Converts the model to the requested floating-point type.",
		needs: []dependency{
			{"shapes", "the model's dominant float type is determined by element count"},
			{"dtypes", "only values inferred to be floating-point are retyped"},
		},
		getSkipReason: func(p *pipeline) string {
			return getRetypeSkipReason(p.plan.Source, p.plan.Specs, p.plan.Options.FloatType)
		},
		run: func(p *pipeline, log *report.Recorder) error {
			p.isRetyped = true
			return p.setForwardGraph(retypeGraph(p.getTypedGraph(), p.plan.Options.FloatType, log))
		},
	},
	{
		name: "lower", doc: "Lowers ONNX operators to glassnet's, evaluating the shapes and attributes that they read.",
		needs: []dependency{
			{"shapes", "lowering rules read their inputs' shapes"},
			{"dtypes", "lowering rules read their inputs' dtypes"},
			{"retype", "lowering must produce the graph that a file of the requested type would"},
		},
		getSkipReason: func(p *pipeline) string {
			return skipUnless(slices.ContainsFunc(p.plan.Graph.Nodes, (*graph.Node).IsForeign), "the graph has no ONNX operators")
		},
		run: func(p *pipeline, log *report.Recorder) error {
			l := newLowerer(p.getTypedGraph(), &p.plan.Options, p.requiresGrad(), p.isRetyped)
			if err := p.setForwardGraph(l.lowerGraph(log)); err != nil {
				return err
			}
			p.constness, p.plan.SpecializedInputs = l.constness, listSortedKeys(l.specializedInputs)
			return p.resolveGradArguments()
		},
		checks: graphChecks,
	},
	{
		name: "stages", doc: "Defers the operators with data-dependent shapes to a stage that is planned at run time.",
		needs: []dependency{
			{"shapes", "an unknown shape is an error from here on"},
			{"lower", "an operator that could not be lowered starts the next stage"},
		},
		run: func(p *pipeline, log *report.Recorder) (err error) {
			p.plan.Graph, p.plan.Next, err = splitStages(p.getTypedGraph(), p.constness, p.requiresGrad(), log)
			return err
		},
		checks: graphChecks,
	},
	{
		name: "streams", doc: "Assigns each random operator its own stream, so that no later pass changes its random numbers.",
		needs: []dependency{{"lower", "lowering creates random operators"}, {"stages", "streams are numbered within a stage"}},
		run: func(p *pipeline, log *report.Recorder) error {
			p.annotations.streams = assignStreams(p.plan.Graph, log)
			return nil
		},
	},
	{
		name: "cse", doc: cseDoc,
		needs: []dependency{
			{"stages", "nodes are merged only if their complete specs are equal"},
			{"streams", "removing a node must not renumber the streams"},
		},
		getSkipReason: func(p *pipeline) string { return skipUnless(p.plan.Settings.CSE, switchedOff) },
		run: func(p *pipeline, log *report.Recorder) error {
			g, err := eliminateCommonSubexpressions(p.getTypedGraph(), p.requiresGrad(), log)
			p.plan.Fused = g != p.plan.Graph
			return p.setForwardGraph(g, err)
		},
		checks: graphChecks,
	},
	{
		name: "fuse", doc: "Replaces groups of operators with fused operators that traverse memory once.",
		needs: []dependency{
			{"stages", "selectors read complete specs"},
			{"streams", "removing a node must not renumber the streams"},
			{"cse", "selectors match on consumer counts, which merging changes"},
		},
		getSkipReason: func(p *pipeline) string { return skipUnless(p.plan.Settings.Fuse, switchedOff) },
		run: func(p *pipeline, log *report.Recorder) error {
			f := &fuser{
				typedGraph: p.getTypedGraph(), source: p.plan.Source, gradArguments: p.gradArguments,
				isTraining: p.requiresGrad() || p.plan.Options.TrainMode, hoistsConstants: p.plan.Settings.Constants, log: log,
			}
			err := f.fuseGroups()
			p.plan.Fused, p.plan.InferenceOnly = p.plan.Fused || log.AppliedCount() > 0, f.isInferenceOnly
			return p.setForwardGraph(f.graph, err)
		},
		checks: graphChecks,
	},
	{
		name: "gradient", doc: "Adds the operators that compute the requested gradients.",
		needs: []dependency{
			{"stages", "a graph with data-dependent shapes cannot be differentiated"},
			{"streams", "a mirrored node reuses the stream of its original"},
			{"fuse", "a fused operator has a fused gradient"},
		},
		getSkipReason: getGradientSkipReason,
		run: func(p *pipeline, log *report.Recorder) (err error) {
			d := newDifferentiator(p.getTypedGraph(), p.gradArguments, &p.plan.Options, log)
			p.plan.Graph, err = d.addGradients()
			p.annotations.headGrads, p.annotations.mirrorOrigins = d.headGrads, d.mirrorOrigins
			return err
		},
		checks: []check{newPlanCheck(verify.CheckTopologicalOrder), checkGradientSpecs},
	},
	{
		name: "storage", doc: "Infers which values are dense, row_sparse or csr.",
		needs: []dependency{{"gradient", "gradients have storage types too"}},
		run: func(p *pipeline, log *report.Recorder) (err error) {
			p.annotations.dispatchModes, err = inferStorage(p.getTypedGraph(), p.gradArguments, &p.plan.Options, log)
			return err
		},
		checks: []check{checkDispatch},
	},
	{
		name: "dispatch", doc: "Selects a dense kernel, a sparse kernel or a fallback to dense for each operator.",
		needs: []dependency{{"storage", "storage inference determines the dispatch modes"}},
		run: func(p *pipeline, log *report.Recorder) error {
			explainDispatch(p.getTypedGraph(), p.annotations.dispatchModes, log)
			return nil
		},
	},
	{
		name: "layout", doc: "Chooses which images are channels-last, minimizing the bytes converted.",
		needs: []dependency{
			{"gradient", "one minimum cut covers the forward and the backward pass"},
			{"storage", "only dense values can be channels-last"},
		},
		getSkipReason: func(p *pipeline) string { return skipUnless(p.plan.Settings.Layout, switchedOff) },
		run: func(p *pipeline, log *report.Recorder) (err error) {
			p.plan.Graph, p.annotations.layouts, err = assignLayouts(p.getTypedGraph(), log)
			return err
		},
		checks: []check{newPlanCheck(verify.CheckTopologicalOrder), checkLayouts},
	},
	{
		name: "order", doc: "Creates a step for each node, and finds each value's consumers and allocation kind.",
		needs: []dependency{
			{"gradient", "backward nodes need steps"},
			{"storage", "sparse values are not in the arena"},
			{"layout", "conversion nodes need steps"},
		},
		run: func(p *pipeline, log *report.Recorder) error {
			p.auxiliaryStates = newNodeSet(p.plan.Graph.AuxiliaryStates())
			buildSteps(p.plan, &p.annotations, p.gradArguments, log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckAllocations)},
	},
	{
		name: "constants", doc: constantsDoc,
		needs:         []dependency{{"order", "hoisting changes the steps' allocation kinds"}},
		getSkipReason: func(p *pipeline) string { return skipUnless(p.plan.Settings.Constants, switchedOff) },
		run: func(p *pipeline, log *report.Recorder) error {
			hoistConstants(p.plan.Steps[:p.plan.ForwardSteps], findWeightNodes(p.plan.Source, p.getTypedGraph(), p.gradArguments), log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckPersistentInputs)},
	},
	{
		name: "ordering", doc: orderingDoc,
		needs:         []dependency{{"order", "the initial order is a candidate"}, {"constants", "hoisted values do not count in the peak"}},
		getSkipReason: func(p *pipeline) string { return skipUnless(p.plan.Settings.Ordering, switchedOff) },
		run: func(p *pipeline, log *report.Recorder) error {
			schedule.Reorder(p.getSchedule(), p.auxiliaryStates, log)
			return nil
		},
		checks: scheduleChecks,
	},
	{
		name: "lean", doc: "Accumulates gradients eagerly, compresses activations to masks and indices, and rematerializes cheap values.",
		needs: []dependency{
			{"constants", "hoisted values do not count in the peak"},
			{"ordering", "reordering would move a recomputation away from its consumer"},
		},
		getSkipReason: func(p *pipeline) string {
			return cmp.Or(skipUnless(p.plan.Settings.Lean, switchedOff), getGradientSkipReason(p), getSharingSkipReason(p))
		},
		run: func(p *pipeline, log *report.Recorder) error {
			p.newRematerializer().RunLean(log)
			return nil
		},
		checks: scheduleChecks,
	},
	{
		name: "budget", doc: "Rematerializes the values with the lowest cost per freed byte, until the arena fits the budget.",
		needs: []dependency{
			{"ordering", "reordering would move a recomputation away from its consumer"},
			{"lean", "savings of negligible cost come before those that cost time"},
		},
		getSkipReason: func(p *pipeline) string {
			return cmp.Or(skipUnless(p.plan.Settings.Budget > 0, "no budget is set"), getSharingSkipReason(p))
		},
		run: func(p *pipeline, log *report.Recorder) (err error) {
			p.predictedPeak, err = p.newRematerializer().RunBudget(p.ctx, p.targetPeak, log)
			return err
		},
		checks: scheduleChecks,
	},
	{
		name: "slicing", doc: slicingDoc,
		needs: []dependency{
			{"ordering", "a loop is a range of step indices"},
			{"lean", "a value recomputed inside a loop needs only one micro-batch"},
			{"budget", "the loops must reach the peak that the budget pass assumed"},
		},
		getSkipReason: getSlicingSkipReason,
		run: func(p *pipeline, log *report.Recorder) error {
			microbatch.InsertLoops(p.getSchedule(), p.targetPeak, log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckMicroBatches)},
	},
	{
		name: "inplace", doc: inPlaceDoc,
		needs: []dependency{
			{"constants", "a reshaped hoisted value becomes a view"},
			{"ordering", "the order determines each value's last consumer"},
			{"lean", "recomputations are consumers too"},
			{"budget", "recomputations are consumers too"},
			{"slicing", "a value that every iteration reads in full must not be overwritten"},
		},
		getSkipReason:    func(p *pipeline) string { return skipUnless(p.plan.Settings.InPlace, switchedOff) },
		runsWhenDisabled: true,
		run: func(p *pipeline, log *report.Recorder) error {
			p.assigner = bufferassign.NewAssigner(p.plan)
			p.assigner.BuildLiveRanges(p.auxiliaryStates, log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckPersistentInputs), newPlanCheck(verify.CheckLiveRangeReads)},
	},
	{
		name: "sharing", doc: sharingDoc,
		needs: []dependency{{"inplace", "buffers are assigned to live ranges"}},
		getSkipReason: func(p *pipeline) string {
			s := &p.plan.Settings
			return skipUnless(s.PlacesByOffset() || s.Sharing && s.MatchRange > 0, switchedOff)
		},
		runsWhenDisabled: true,
		run: func(p *pipeline, log *report.Recorder) error {
			p.assigner.AssignBuffers(log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckBufferReads)},
	},
	{
		name: "addto", doc: "Accumulates each term directly into a running sum of gradients.",
		needs: []dependency{
			{"inplace", "the running sum must be updated in place"},
			{"sharing", "as in MXNet, a buffer that add-to frees is not reused"},
		},
		getSkipReason: func(p *pipeline) string {
			return cmp.Or(skipUnless(p.plan.Settings.AddTo, switchedOff),
				skipUnless(p.plan.Settings.InPlace, "requires inplace, which is off"), getGradientSkipReason(p))
		},
		run: func(p *pipeline, log *report.Recorder) error {
			p.assigner.ApplyAddTo(log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckBufferReads)},
	},
	{
		name: "resources", doc: "Compiles each kernel, and attaches the temp space and random generators that it needs.",
		needs: []dependency{
			{"constants", "only a persistent input is packed ahead of time"},
			{"slicing", "a kernel is compiled for the shape of one micro-batch"},
			{"inplace", "an output's request determines the kernel's temporaries"},
			{"addto", "an output's request determines the kernel's temporaries"},
		},
		run:    func(p *pipeline, log *report.Recorder) error { return resources.Attach(p.plan, log) },
		checks: []check{newPlanCheck(verify.CheckTempSpace)},
	},
	{
		name: "placement", doc: "Assigns an arena offset to each buffer and to each step's temp space.",
		needs: []dependency{
			{"sharing", "offsets are assigned to buffers"},
			{"addto", "add-to extends some live ranges and empties others"},
			{"resources", "temp space is placed with the buffers"},
		},
		run: func(p *pipeline, log *report.Recorder) error {
			bufferassign.PlaceBuffers(p.ctx, p.plan, log)
			return nil
		},
		checks: []check{newPlanCheck(checkAddresses), newPlanCheck(verify.CheckOperandOverlap)},
	},
	{
		name: "bulk", doc: "Partitions the steps into segments, each of which the engine runs as one operation.",
		needs: []dependency{
			{"slicing", "a segment cannot end inside a loop"},
			{"inplace", "a view does not count in a segment's length"},
			{"addto", "a skipped addition does not count in a segment's length"},
		},
		getSkipReason: func(p *pipeline) string {
			if p.plan.ComputesGradients() {
				return skipUnless(p.plan.Settings.BulkTrain, switchedOff)
			}
			return skipUnless(p.plan.Settings.BulkInference, switchedOff)
		},
		runsWhenDisabled: true,
		run: func(p *pipeline, log *report.Recorder) error {
			p.plan.Segments = partitionSteps(p.plan, log)
			return nil
		},
		checks: []check{newPlanCheck(verify.CheckSegments)},
	},
}

const switchedOff = "switched off"

func skipUnless(condition bool, reason string) string {
	if condition {
		return ""
	}
	return reason
}

func getGradientSkipReason(p *pipeline) string {
	return skipUnless(p.requiresGrad(), "no gradient is requested")
}

func getSharingSkipReason(p *pipeline) string {
	return skipUnless(p.plan.Settings.Sharing, "requires sharing, which is off")
}

func getSlicingSkipReason(p *pipeline) string {
	return cmp.Or(skipUnless(p.plan.Settings.Slicing, switchedOff), getSharingSkipReason(p),
		skipUnless(p.plan.Settings.PlacesByOffset(), "requires a planner that places by offset"))
}
