package examples_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/notebook/graphcell"
)

// Claims about run time are checked through the amount of work, because timings in tests are unreliable.

func TestWelcomeLessonClaims(t *testing.T) {
	s := openLesson(t, "welcome").runCellContaining("mx.plan")
	s.setPassSetting("sharing", "off").
		checkClaim("The arena grows, and the FLOPs stay",
			"shown.bytes.arena > 1.2 * before.bytes.arena", "shown.flops == before.flops").
		checkClaim("at no moment is all of it in use", "max(shown.live) < 0.8 * shown.bytes.arena")
	s.setPassSetting("sharing", "on").replaceSource("train=True", "train=False").
		checkClaim("only enough for its widest one",
			"shown.bytes.arena < 0.7 * before.bytes.arena", "shown.bytes.intermediate <= 2 * max(s.bytes for s in shown.steps)")
	s.checkClaim("it *falls back* to a dense copy", "[f.op for f in mx.fallbacks()] == ['exp']")
	s.replaceSource("nd.exp", "nd.sin").
		checkClaim("the result is sparse too", "'CSRNDArray' in printed", "len(mx.fallbacks()) == 1")
}

func TestMemoryLessonClaims(t *testing.T) {
	s := openLesson(t, "memory").runCellContaining("images = ")
	checkMebibytes := func(mebibytes string) { s.checkClaim(mebibytes, "printed.startswith('"+mebibytes+" MiB')") }
	checkMebibytes("3826")
	s.checkClaim("The weights are only 43 MiB", "(shown.bytes.variables - 4 * 32 * 3 * 224**2) // MiB == 43")
	s.setPassSetting("inplace", "on")
	checkMebibytes("2787")
	s.setPassSetting("inplace", "off").setPassSetting("sharing", "on")
	checkMebibytes("1504")
	s.setPassSetting("inplace", "on")
	checkMebibytes("1340")
	s.replaceSource(`plan = mx.plan(net, grad_req="write"`, `plan = mx.plan(net, grad_req="null"`)
	checkMebibytes("242")
	s.setControl("show them", "yes").
		checkClaim("MXNet 1.5.1's own",
			"[row.bytes.intermediate // MiB for row in shown.compare()] == [3826, 2787, 1504, 1340, 242]")

	s.runCellContaining(`mx.passes(preset="mxnet")`).MustRun("pools = shown")
	s.setPassSetting("planner", "heuristic").checkClaim("within 1% of the lower bound, which saves less than a third",
		"shown.bytes.arena < 1.01 * shown.bytes.lower_bound", "2 / 3 < shown.bytes.arena / pools.bytes.arena < 0.9")
	s.setPassSetting("layout", "on").setPassSetting("fuse", "on").
		checkClaim("one operator of BatchNorm and ReLU", "'Activation' not in [s.op for s in shown.steps]")
	s.setPassSetting("lean", "on").checkClaim("under 2% more arithmetic, and the arena is now less than a third of MXNet's",
		"1 < shown.flops / pools.flops < 1.02", "shown.bytes.arena < pools.bytes.arena / 3")
	s.setControl("walk for", "training").checkClaim("Only in inference", "arenas['slicing'] == arenas['lean']")
	s.setControl("walk for", "inference").checkClaim("by more than four", "arenas['slicing'] < arenas['lean'] / 4")
}

func TestSharedWeightsLessonClaims(t *testing.T) {
	s := openLesson(t, "shared-weights").runCellContaining("mx.slider")
	s.checkClaim("the same two matrices, 8 MiB in all",
		"sum(4 * a * b for a, b in [s for s in lstm.network(2, 512).infer_shape(data=(1, 2))[0] if s == (2048, 512)]) == 8 * MiB").
		checkClaim("about 128 MiB", "120 < shown.bytes.intermediate / MiB < 136")
	s.setControl("steps", "32").
		checkClaim("Twice as much", "1.9 < shown.bytes.intermediate / before.bytes.intermediate < 2.1").
		checkClaim("a few percent of this one", "shown.bytes.intermediate - 32 * 8 * MiB < 0.05 * shown.bytes.intermediate")
	s.replaceSource("addto=False, grad_sum_cap=100", "addto=False, grad_sum_cap=8").
		checkClaim("Memory falls more than tenfold", "shown.bytes.intermediate < before.bytes.intermediate / 10").
		checkClaim("Two: the sum so far, and the newest", "shown.buffers.count(4 * MiB) == 2 * 2")
	s.setPassSetting("addto", "on").
		checkClaim("8 MiB: the newest", "(before.bytes.intermediate - shown.bytes.intermediate) // MiB == 8").
		checkClaim("The additions are skipped too",
			"all(s.skipped for s in shown.steps if s.op == '_grad_add')", "shown.reasons('addto')[0].acted")
	s.setControl("steps", "7").
		checkClaim("more than three times as much", "shown.bytes.intermediate > 3 * before.bytes.intermediate")
	s.setControl("draw", "yes").setControl("compare", "yes")
	s.checkClaim("They agree, at least to rounding",
		"all(np.allclose(g, gradients['add-to'], atol=1e-5) and abs(g).max() > 0.01 for g in gradients.values())")
}

func TestFallbackLessonClaims(t *testing.T) {
	s := openLesson(t, "fallback").runCellContaining("mx.plan")
	s.checkClaim("a batch of 256 stores 5,120 numbers", "examples(256, features)[0].data.size == 5120").
		checkClaim("256 × 10,000,000 floats are 9.5 GiB",
			"shown.fallbacks[0].op == '_maximum_scalar'", "round(shown.fallbacks[0].bytes / GiB, 1) == 9.5")
	s.replaceSource("mx.sym.maximum(counts * 0.5, 0)", "mx.sym.relu(counts * 0.5)").
		checkClaim("blames only `score` and its gradient",
			"[f.node for f in shown.fallbacks] == ['score', 'score_backward']", "shown.bytes.arena > 9.5 * GiB").
		checkClaim("They stop at `+ 1`", "next(s.op for s in shown.steps if s.stypes == ['default']) == '_plus_scalar'")
	s.replaceSource("mx.sym.log(cleaned + 1)", "mx.sym.log1p(cleaned)").runCellContaining("model.fit").
		checkClaim("The next cell then trains", "not mx.fallbacks()", "model.score(batches, 'mse')[0][1] < 0.05")
	s.MustRun("wide, cost = touched.size, (shown.bytes.arena, shown.flops)")
	s.setControl("log10(features)", "6").runCellContaining("model.fit").
		checkClaim("The same number of weights is touched at any width",
			"touched.size == wide < 2000", "(shown.bytes.arena, shown.flops) == cost")
	s.setControl("copy", "yes").checkClaim("Only `batch.copyto(dense)`",
		"[(f.in_stypes, f.out_stypes, f.count) for f in mx.fallbacks()] == [(['csr'], ['default'], 1)]")
	s.checkClaim("any fallback is an error")
	assert.Contains(t, s.MustFail("mx.strict()\nbatch.exp()").Error(), "strict mode")
}

func TestResourcesLessonClaims(t *testing.T) {
	s := openLesson(t, "resources").checkClaim("Each push leaves a tail", "np.count_nonzero(moves[0]) == 24")
	s.MustRun("tails = moves")
	s.setControl("gradient", "row_sparse").checkClaim("the tails are gone", "np.count_nonzero(moves) == 24").
		checkClaim("nor lose momentum", "np.allclose(moves[0, 8], 1.7)")
	s.replaceSource("lazy_update=True", "lazy_update=False").
		checkClaim("brings the tails back", "np.allclose(moves, tails)")
	s.runCellContaining("executor =").checkClaim("four cores could run them at once",
		"[(s.dispatch, s.resources, o.after) for s, o in zip(steps, executor.operations)] == [('fcompute', [], [])] * 4")
	s.setControl("gradients", "row_sparse").checkClaim("each waits for the one before",
		"[o.after for o in executor.operations] == [[], [0], [1], [2]]",
		"[(s.dispatch, s.resources) for s in steps] == [('fcompute_ex', ['temp_space'])] * 4")
	s.setControl("gradients", "default").replaceSource(`_m")`, `_m", stype="row_sparse")`).
		checkClaim("all 64,000 bytes of it", "(steps[0].dispatch, steps[0].temp_bytes) == ('fcompute_fallback', 64000)")
}

func TestLayoutsLessonClaims(t *testing.T) {
	s := openLesson(t, "layouts").runCellContaining("def shuffle").
		checkClaim("eight conversions", "len(shown.conversions) == 8")
	s.setPassSetting("layout", "on").checkClaim("Two: one on the way in and one on the way out",
		"[(c.value, c.target) for c in shown.conversions] == [('data', 'channels-last'), ('conv3_output', 'plain')]")
	s.replaceSource("# x = shuffle", "x = shuffle").checkClaim("Two more conversions, each larger than the first two",
		"[c.bytes > max(old.bytes for old in before.conversions) for c in shown.conversions] == [False, True, True, False]")
	s.runCellContaining("same =").checkClaim("`write` converts straight into your array",
		"(last.op, last.temp_bytes) == ('_to_plain', 0)", "np.allclose(executor.grad_dict['data'], picture)")
	s.setControl("request", "add").checkClaim("it converts into a temporary and adds that",
		"last.temp_bytes == 4 * picture.size", "np.allclose(executor.grad_dict['data'], 2 * picture)")
	s.setControl("show keys", "yes").checkClaim("differ in the layout and in nothing else",
		"keys[0] != keys[1] == keys[0].replace('plain', 'channels-last')", "keys[1] in mx.primitive_cache().keys")
}

func TestEngineLessonClaims(t *testing.T) {
	s := openLesson(t, "engine").runCellContaining("starting = ").
		checkClaim("Thirteen operations take four rounds", "(len(rounds), max(rounds)) == (13, 4)")
	s.MustRun("apart = executor.plan.bytes.intermediate")
	s.setPassSetting("sharing", "on").checkClaim("It makes them thirteen", "max(rounds) == 13")
	s.setPassSetting("sharing", "off").setPassSetting("inplace", "on").
		checkClaim("None. An operator overwrites", "max(rounds) == 4").
		checkClaim("saves two thirds of the memory", "executor.plan.bytes.intermediate < apart / 3")
	s.setPassSetting("bulk", "on").checkClaim("the branches become one operation", "len(executor.operations) == 1")
	s.setControl("elements", "1024").checkClaim("a chain of 200 operators", "[row[1] for row in rows] == [200, 1]").
		checkClaim("runs of 15 operators in training", "len(mx.plan(chain, grad_req='write').segments) == 2 * 14")
	s.setControl("run it", "yes").
		checkClaim("`asnumpy`, the first line that waits", "'doubling has returned\\ntake: the index 9' in printed")
}

func TestBudgetLessonClaims(t *testing.T) {
	s := openLesson(t, "budget").checkClaim("about 1.2 GiB", "1.15 < plan.bytes.arena / GiB < 1.3").
		checkClaim("such values already", "any(s.recomputes for s in plan.steps)").
		checkClaim("each of those is 98 MiB",
			"[s.bytes for s in plan.steps if s.node == 'stage1_unit1_3_conv'] == [98 * MiB]")
	s.runCellContaining("resnet.network").MustRun("free = plan")
	s.setPassSetting("budget", "600MiB").
		checkClaim("Less than 10%", "plan.bytes.arena < free.bytes.arena / 2", "1 < plan.flops / free.flops < 1.1")
	s.setPassSetting("budget", "900MiB").runCellContaining("again = ").
		checkClaim("Early. Those values", "again['stage3'] + again['stage4'] < sum(again.values()) / 5")
	s.checkClaim("the plan is refused, with the smallest feasible budget")
	assert.Contains(t, s.MustFail(`mx.plan(net, train=True, data=(32, 3, 224, 224), passes={"budget": "400MiB"})`).Message,
		"the smallest feasible budget")
	s.MustRun("_, middle, least = free.tradeoff(1)")
	s.checkClaim("under 1.5 times as long", "1.1 < least.time < 1.5").
		checkClaim("each further MiB costs more", "middle.time - 1 < (least.time - 1) / 4")
	s.setControl("compare", "yes").checkClaim("It must not", "max(gaps) < 1e-5", "{'Dropout', '_batchnorm_again'} <= twice")
}

func TestTrainLessonClaims(t *testing.T) {
	s := openLesson(t, "train").checkClaim("Less than half", "1 / 3 < accuracy < 0.5")
	newHiddenSizeEdit := func(count string) graphcell.Edit {
		return graphcell.Edit{Action: graphcell.SetAttrs, Node: "hidden", Attrs: graph.Attrs{"num_hidden": count}}
	}
	s.editGraph(graphcell.Edit{Action: graphcell.Insert, Node: "scores", Op: "relu"}).
		runCellContaining("model.fit").checkClaim("More than 95% are right", "accuracy > 0.95")
	s.editGraph(newHiddenSizeEdit("3")).runCellContaining("model.fit").
		checkClaim("falls below 80%", "accuracy < 0.8").editGraph(newHiddenSizeEdit("64"))
	for _, rate := range []string{"0.0003", "3.0"} {
		s.setControl("rate", rate).checkClaim("Both end far worse", "accuracy < 0.8")
	}
}

func TestYourModelLessonClaims(t *testing.T) {
	s := openLesson(t, "your-model").checkClaim("nearly all the arithmetic", "shares['Convolution'] > 90")
	s.setControl("count", "bytes").checkClaim("about a third", "30 < shares['Convolution'] < 40", "shares['clip'] > 25")
	s.checkClaim("None. Each is folded", "not {'BatchNorm', 'clip'} & {s.op for s in plan.steps}",
		"sum(s.bytes for s in plan.steps) < sum(s.bytes for s in unfused.steps) / 2")
	s.setControl("run it", "yes").
		checkClaim("They differ by rounding", "np.allclose(plain, optimized, rtol=1e-3)", "plain.std() > 0")
	s.setControl("with", "sgd").MustRun("with_sgd = largest")
	s.setControl("with", "adam").
		checkClaim("Hardly at all", "largest > 0.9 * with_sgd", "round(training.bytes.optimizer / 2e6) == 14")
	s.setPassSetting("preset", "mxnet").checkClaim("over twice the batch of MXNet's", "largest < with_sgd / 2")

	s.Files.Put("own-symbol.json", fixtures.Read(t, fixtures.Reference(t, "files/fashion-lenet-symbol.json")))
	s.file.Cells[1].Source = strings.NewReplacer("None", `"own-symbol.json"`, "3, 224, 224",
		"1, 28, 28").Replace(s.file.Cells[1].Source)
	s.runCellContaining("file = ").runCellContaining("totals = ").runCellContaining("def outputs").
		runCellContaining("largest_batch").
		checkClaim("go round again", "'FullyConnected' in shares", "plain.shape == (1, 10)", "largest > 1000")
}
