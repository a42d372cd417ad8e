package executor

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

var (
	graphCount = flag.Int("graphs", 160, "the number of graphs of TestRandomResidualGraphsMatchPresetNone")
	firstSeed  = flag.Uint64("first-seed", 0, "the seed of the first of those graphs")
)

func TestResidualAroundEachOperatorMatchesPresetNone(t *testing.T) {
	r, nets := newRuntime(t, Config{}), netbuild.EachResidual(t, ndarray.Float64)
	for _, name := range slices.Sorted(maps.Keys(nets)) {
		t.Run(name, func(t *testing.T) {
			tr := newGraphCaseFromNet(nets[name], 0, ndarray.Float64)
			tr.options.Grads = requestAllGrads(tr.net.Graph, graph.Write)
			expected := twoStepResults(t, tr.bind(t, r, parseSettings(t, passes.NoPreset)))
			for _, settings := range []*plan.Settings{
				parseSettings(t, passes.DefaultPreset), parseSettings(t, passes.DefaultPreset, "small=0"),
				parseSettings(t, passes.MXNetPreset, "grad-sum-cap=2", "layout=on"),
			} {
				requireSameResults(t, expected, twoStepResults(t, tr.bind(t, r, settings)), *settings)
			}
		})
	}
}

func TestRandomResidualGraphsMatchPresetNone(t *testing.T) {
	c := &presetComparison{runtime: newRuntime(t, Config{}), coverage: map[string]int{}}
	for index := range fixtures.Trials(*graphCount) {
		seed := *firstSeed + index
		t.Run(fmt.Sprint(seed), func(t *testing.T) { c.compareGraph(t, seed) })
	}
	t.Log("steps, by kernel and by pass:", c.coverage)
	if c.graphCount < 160 {
		return // -short or -run selected too few to reach everything
	}
	expected := []string{
		"direct", "depthwise", "_fused_stack", "_fused_stack_add", "FullyConnected", "batch_dot",
		"addto", "inplace", "lean", "slicing", "budget", "mirror", "fuse",
	}
	if c.runtime.Machine().ISA() != kernels.Go {
		expected = append(expected, "Winograd")
	}
	for _, name := range expected {
		assert.Positive(t, c.coverage[name], "no graph reached %s", name)
	}
}

// presetComparison compares plans with preset none, and counts the operators, kernels and passes that they use.
type presetComparison struct {
	runtime    *Runtime
	coverage   map[string]int
	graphCount int
}

// chooseSize makes the large sizes rare, since each costs as much as dozens of tiny graphs.
func chooseSize(seed uint64) netbuild.Size {
	switch {
	case seed%53 == 1:
		return netbuild.Wide
	case seed%29 == 2:
		return netbuild.Tall
	case seed%11 == 3:
		return netbuild.Medium
	}
	return netbuild.Tiny
}

func (c *presetComparison) compareGraph(t *testing.T, seed uint64) {
	c.graphCount++
	random, size := rand.New(rand.NewPCG(seed, 5)), chooseSize(seed)
	features := netbuild.Features{Residuals: true, Size: size, Sparse: seed%7 == 0, Smooth: size == netbuild.Wide}
	tr, train := newGraphCase(t, seed, features, ndarray.Float64), true
	if seed%5 == 4 || size == netbuild.Tall && seed%4 > 0 { // stacks exist only in inference
		tr.options.Grads, train = nil, seed%3 == 0 && size != netbuild.Tall
	}
	run := func(tr graphCase, settings *plan.Settings) (map[string]*ndarray.Array, *plan.Plan) {
		e := tr.bind(t, c.runtime, settings)
		c.countCoverage(e.plan)
		return runTwoSteps(t, e, train), e.plan
	}
	expected, _ := run(tr, parseSettings(t, passes.NoPreset))

	defaults := parseSettings(t, passes.DefaultPreset, []string{"small=0", "small=16MiB"}[random.IntN(2)])
	actual, graphPlan := run(tr, defaults)
	requireSameResults(t, expected, actual, *defaults)

	varied, _ := combination(t, random.IntN(listCombinations))
	if random.IntN(4) == 0 && graphPlan.ComputesGradients() {
		varied = parseSettings(t, passes.DefaultPreset, "small=0", "planner=heuristic")
		varied.Budget = tr.findFeasibleBudget(t, c.runtime, *varied, graphPlan.Bytes.Arena*2/3)
	}
	actual, _ = run(tr, varied)
	requireSameResults(t, expected, actual, *varied)

	if size == netbuild.Wide { // only the float32 kernels use Winograd's algorithm
		single := newGraphCase(t, seed, features, ndarray.Float32)
		single.options.Grads = tr.options.Grads
		actual, _ = run(single, defaults)
		for name := range actual {
			values := expected[name].Float64s()
			tolerance := 1e-3 * max(1, slices.Max(values), -slices.Min(values))
			require.InDeltaSlice(t, values, actual[name].Float64s(), tolerance, "%s in float32", name)
		}
	}
}

// findFeasibleBudget returns budget, or the minimum that planning reaches if that is larger.
func (tr graphCase) findFeasibleBudget(t *testing.T, r *Runtime, settings plan.Settings, budget int) int {
	settings.Budget, tr.options.Settings = budget, &settings
	graphPlan, err := r.Plan(tr.net.Graph, tr.options)
	if err != nil {
		require.ErrorContains(t, err, "the budget is")
	}
	return max(budget, graphPlan.Bytes.Arena)
}

func (c *presetComparison) countCoverage(graphPlan *plan.Plan) {
	for _, step := range graphPlan.Steps {
		if !step.Runs() {
			continue
		}
		algorithm, _, _ := strings.Cut(step.Compiled.Kernel, " ")
		c.coverage[algorithm]++
		c.coverage[step.Node.Op.Name]++
		if strings.HasSuffix(step.Node.Name, "_mirror") {
			c.coverage["mirror"]++
		}
	}
	for _, report := range graphPlan.Reports {
		for _, reason := range report.Reasons {
			if reason.Applied {
				c.coverage[report.Pass]++
			}
		}
	}
}
