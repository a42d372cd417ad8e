package executor

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// graphCase is one random network with its options, apart from the pass settings and the engine.
type graphCase struct {
	net     netbuild.Net
	options plan.Options
}

func newGraphCase(t *testing.T, seed uint64, features netbuild.Features, dtype ndarray.DType) graphCase {
	features.DType = dtype
	return newGraphCaseFromNet(netbuild.Random(t, seed, features), seed, dtype)
}

func newGraphCaseFromNet(net netbuild.Net, seed uint64, dtype ndarray.DType) graphCase {
	options := plan.Options{
		Shapes: net.Shapes, Storages: net.Storages, DTypes: map[string]ndarray.DType{}, Grads: map[string]graph.Request{},
	}
	random := rand.New(rand.NewPCG(seed, 2))
	for _, n := range net.Graph.Variables() {
		options.DTypes[n.Name] = dtype
	}
	for i, n := range net.Graph.Arguments() {
		if request := []graph.Request{graph.Write, graph.Add, graph.Null}[random.IntN(3)]; i == 0 {
			options.Grads[n.Name] = graph.Write
		} else {
			options.Grads[n.Name] = request
		}
	}
	return graphCase{net, options}
}

func (tr graphCase) bind(t *testing.T, r *Runtime, settings *plan.Settings) *Executor {
	options := tr.options
	options.Settings = settings
	e := bindSeeded(t, r, tr.net.Graph, Binding{Options: options})
	requireNoLiveOverlap(t, e.plan)
	return e
}

func newHeadGradients(t *testing.T, e *Executor) []*ndarray.Array {
	var heads []*ndarray.Array
	for _, output := range e.plan.Outputs {
		heads = append(heads, newSeededArray(t, output.Name, ndarray.DenseSpec(output.Spec.DType, output.Spec.Shape)))
	}
	return heads
}

// twoStepResults holds the outputs, gradients and states after two training steps.
func twoStepResults(t *testing.T, e *Executor) map[string]*ndarray.Array {
	return runTwoSteps(t, e, true)
}

func runTwoSteps(t *testing.T, e *Executor, train bool) map[string]*ndarray.Array {
	e.runtime.Seed(7)
	for range 2 {
		require.NoError(t, e.Forward(t.Context(), train))
		if e.plan.ComputesGradients() {
			require.NoError(t, e.Backward(t.Context(), newHeadGradients(t, e)...))
		}
	}
	results := map[string]*ndarray.Array{}
	for i, output := range e.Outputs() {
		results[fmt.Sprint("output ", i)] = output
	}
	for _, v := range e.plan.Variables {
		if results[v.Name] = e.Array(v.Name); v.Grad != nil {
			results["the gradient of "+v.Name] = e.Grad(v.Name)
		}
	}
	return results
}

func requireSameResults(t *testing.T, expected, actual map[string]*ndarray.Array, context any) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(actual)) {
		fixtures.RequireClose(t, expected[name], actual[name], 1e-9, fmt.Sprintf("%s under %+v", name, context))
	}
}

// combination returns the settings that the bits of k choose, and whether the engine is the serial one.
func combination(t *testing.T, k int) (*plan.Settings, bool) {
	bit := func(i int) bool { return k>>i&1 == 1 }
	s := parseSettings(t, map[bool]string{false: passes.DefaultPreset, true: passes.MXNetPreset}[bit(0)])
	s.InPlace, s.Sharing, s.AddTo, s.Layout, s.Mirror, s.BulkTrain = bit(1), bit(2), bit(3), bit(4), bit(5), bit(6)
	s.Fuse, s.CSE, s.Constants = bit(8), bit(9), bit(10)
	s.BulkInference, s.BulkForward, s.BulkBackward = s.BulkTrain, 3, 4
	s.GradSumCap, s.MatchRange = []int{8, 2, 3}[k%3], []int{16, 2, 1, 100, 16}[k%5]
	random := rand.New(rand.NewPCG(uint64(k), 3))
	s.Ordering, s.Lean, s.Slicing, s.Small = random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(2) == 0, 0
	s.Planner = []plan.Planner{plan.Pools, plan.Greedy, plan.Heuristic, plan.Search}[random.IntN(4)]
	return s, bit(7)
}

const listCombinations = 1 << 11

func TestEveryCombinationOfPassesAndEnginesAgrees(t *testing.T) {
	runtimes := map[bool]*Runtime{false: newRuntime(t, Config{}), true: newRuntime(t, Config{Serial: true})}
	const networks, each = 128, listCombinations / 128
	for seed := range int(fixtures.Trials(networks)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newGraphCase(t, uint64(seed), netbuild.Features{Sparse: seed%3 == 0}, ndarray.Float64)
			expected := twoStepResults(t, tr.bind(t, runtimes[true], parseSettings(t, passes.NoPreset)))
			for i := range each {
				settings, serial := combination(t, (seed*each+i)*37%listCombinations)
				run := tr
				if i%8 == 7 {
					run.options.Grads = nil
				}
				requireSameResults(t, expected, twoStepResults(t, run.bind(t, runtimes[serial], settings)), *settings)
			}
		})
	}
}

func TestBudgetPreservesResults(t *testing.T) {
	r := newRuntime(t, Config{})
	recomputed, summed := 0, 0
	for seed := range fixtures.Trials(100) {
		tr := newGraphCase(t, seed, netbuild.Features{Sparse: seed%5 == 0}, ndarray.Float64)
		if seed%6 == 5 {
			tr.options.Grads, tr.options.TrainMode = nil, true
		}
		expected := twoStepResults(t, tr.bind(t, r, parseSettings(t, passes.NoPreset)))
		settings := parseSettings(t, passes.DefaultPreset, "small=0", "planner=heuristic", "bulk-forward=2", "bulk-backward=2")
		settings.Fuse, settings.Layout, settings.Mirror = seed%2 == 0, seed%7 > 0, seed%11 == 0
		free := tr.bind(t, r, settings).plan
		options := free.Options
		settings.Budget, options.Settings = 1, settings
		rejected, err := passes.Build(tr.net.Graph, options)
		require.ErrorContains(t, err, fmt.Sprintf("the smallest feasible budget is %s", diag.Bytes(rejected.Bytes.Arena)))
		minBudget := rejected.Bytes.Arena
		for _, settings.Budget = range []int{minBudget, minBudget + rand.New(rand.NewPCG(seed, 4)).IntN(max(free.Bytes.Arena-minBudget, 1))} {
			e := tr.bind(t, r, settings)
			require.LessOrEqual(t, e.plan.Bytes.Arena, settings.Budget)
			requireSameResults(t, expected, twoStepResults(t, e), fmt.Sprintf("%+v on network %d", *settings, seed))
			for _, step := range e.plan.Steps {
				if step.IsRecomputation {
					recomputed++
				}
				if step.BatchSplit != nil && step.CompiledAddTo != step.Compiled {
					summed++
				}
			}
		}
	}
	require.Greater(t, recomputed, int(fixtures.Trials(100)))
	require.Greater(t, summed, int(fixtures.Trials(20)))
}

func TestInferenceRewritesPreserveResults(t *testing.T) {
	r, fused := newRuntime(t, Config{}), 0
	for seed := range fixtures.Trials(300) {
		dtype := []ndarray.DType{ndarray.Float32, ndarray.Float32, ndarray.Float64}[seed%3]
		tr := newGraphCase(t, seed, netbuild.Features{Sparse: seed%5 == 0}, dtype)
		tr.options.Grads = nil
		plain, rewritten := tr.bind(t, r, parseSettings(t, passes.NoPreset)), tr.bind(t, r, parseSettings(t, passes.DefaultPreset, "small=0"))
		if rewritten.plan.Fused {
			fused++
		}
		// Training mode and the caller change weights between runs, which must invalidate folded constants.
		for _, train := range []bool{false, true, false, false} {
			for _, e := range []*Executor{plain, rewritten} {
				r.Seed(seed)
				require.NoError(t, e.Forward(t.Context(), train))
				for i, v := range e.plan.Variables {
					if !train && (i+int(seed))%4 == 0 {
						require.NoError(t, e.Set(v.Name, newSeededArray(t, "another "+v.Name, v.Spec)))
					}
				}
			}
			for i, expected := range plain.Outputs() {
				fixtures.RequireClose(t, expected, rewritten.Outputs()[i], 1e-3, fmt.Sprintf("output %d of network %d", i, seed))
			}
		}
	}
	require.Greater(t, fused, int(fixtures.Trials(240)))
}

func TestFloat32KernelsAgreeWithFloat64OnWholeNetworks(t *testing.T) {
	r := newRuntime(t, Config{})
	for seed := range fixtures.Trials(40) {
		var results [2]map[string]*ndarray.Array
		for i, dtype := range []ndarray.DType{ndarray.Float64, ndarray.Float32} {
			results[i] = twoStepResults(t, newGraphCase(t, seed, netbuild.Features{Smooth: true}, dtype).bind(t, r, nil))
		}
		for name, expected := range results[0] {
			require.InDeltaSlice(t, expected.Float64s(), results[1][name].Float64s(), 2e-3, "%s of network %d", name, seed)
		}
	}
}

func TestSparseInputsMatchDenseInputs(t *testing.T) {
	r := newRuntime(t, Config{})
	for seed := range fixtures.Trials(60) {
		tr := newGraphCase(t, seed, netbuild.Features{Sparse: true}, ndarray.Float64)
		sparse := tr.bind(t, r, nil)
		tr.options.Storages = nil
		dense := tr.bind(t, r, nil)
		for name := range tr.net.Storages {
			require.NoError(t, dense.Set(name, sparse.Array(name)))
		}
		requireSameResults(t, twoStepResults(t, dense), twoStepResults(t, sparse), seed)
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	r := newRuntime(t, Config{})
	for seed := range fixtures.Trials(40) {
		tr := newGraphCase(t, seed, netbuild.Features{Smooth: true}, ndarray.Float64)
		tr.options.Grads = requestAllGrads(tr.net.Graph, graph.Write)
		e := tr.bind(t, r, nil)
		heads := newHeadGradients(t, e)
		loss := func() float64 {
			r.Seed(seed)
			require.NoError(t, e.Forward(t.Context(), true))
			sum := 0.0
			for i, output := range e.Outputs() {
				sum += computeDotProduct(output, heads[i])
			}
			return sum
		}
		loss()
		require.NoError(t, e.Backward(t.Context(), heads...))
		for name := range tr.options.Grads {
			const step = 1e-6
			direction := newSeededArray(t, "direction of "+name+".", e.Array(name).Spec())
			shift := func(by float64) {
				ndarray.Write(e.Array(name), func(values []float64) {
					for i, d := range ndarray.Values[float64](direction) {
						values[i] += by * d
					}
				})
			}
			shift(step)
			above := loss()
			shift(-2 * step)
			below := loss()
			shift(step)
			expected := (above - below) / (2 * step)
			require.InDelta(t, expected, computeDotProduct(e.Grad(name), direction), 1e-6*(1+max(expected, -expected)), "%s of network %d", name, seed)
		}
	}
}

func computeDotProduct(a, b *ndarray.Array) float64 {
	sum, others := 0.0, b.Float64s()
	for i, x := range a.Float64s() {
		sum += x * others[i]
	}
	return sum
}

func TestRepeatedBackwardAccumulates(t *testing.T) {
	r := newRuntime(t, Config{})
	for seed := range fixtures.Trials(40) {
		tr := newGraphCase(t, seed, netbuild.Features{Sparse: seed%2 == 0}, ndarray.Float64)
		run := func(request graph.Request, passes int) *Executor {
			tr.options.Grads = requestAllGrads(tr.net.Graph, request)
			e := tr.bind(t, r, nil)
			r.Seed(seed)
			require.NoError(t, e.Forward(t.Context(), true))
			for range passes {
				require.NoError(t, e.Backward(t.Context(), newHeadGradients(t, e)...))
			}
			return e
		}
		once, thrice := run(graph.Write, 1), run(graph.Add, 3)
		for _, v := range once.plan.Variables {
			fixtures.RequireClose(t, once.Array(v.Name), thrice.Array(v.Name), 0, v.Name+", which only the first forward may change")
			if v.Grad != nil {
				expected := once.Grad(v.Name).Float64s()
				for i := range expected {
					expected[i] *= 3
				}
				require.InDeltaSlice(t, expected, thrice.Grad(v.Name).Float64s(), 1e-9, "%s of network %d", v.Name, seed)
			}
		}
	}
}

// requireNoLiveOverlap checks that no two simultaneously live values overlap. It derives liveness itself, and reads
// only addresses and requests from the plan.
func requireNoLiveOverlap(t *testing.T, graphPlan *plan.Plan) {
	t.Helper()
	var values []*plan.Value
	last := map[*plan.Value]int{}
	bytesOf := map[*plan.Value]*plan.Value{} // an identity in place is its input; a term added in place is its sum
	for i, step := range graphPlan.Steps {
		for k, v := range step.In {
			if !step.Node.UsesOnlySpec(k) {
				last[v] = i
			}
		}
		for _, v := range step.Out {
			if last[v], bytesOf[v] = i, v; v.Allocation == plan.InArena {
				values = append(values, v)
			}
		}
		if step.Skipped && step.Out[0].Allocation == plan.InArena {
			bytesOf[step.In[1]] = bytesOf[step.In[0]]
		} else if step.Runs() && step.Out[0].Request == graph.InPlace && step.Node.Aliases()[0].Identity {
			bytesOf[step.Out[0]] = bytesOf[step.In[0]]
		}
	}
	for _, v := range graphPlan.Results {
		last[v] = len(graphPlan.Steps)
	}
	held := func(v *plan.Value) int {
		if v.LiveRange.PerMicroBatch {
			return v.Spec.Bytes() / v.Producer.MicroBatchLoop.Iterations
		}
		return v.Spec.Bytes()
	}
	for i, a := range values {
		for _, b := range values[i+1:] {
			from, to := a.LiveRange.Buffer.Offset, b.LiveRange.Buffer.Offset
			separate := from+held(a) <= to || to+held(b) <= from
			if ends := graphPlan.Steps[min(last[a], len(graphPlan.Steps)-1)].MicroBatchLoop; ends != nil && ends == b.Producer.MicroBatchLoop && a.LiveRange != b.LiveRange &&
				(!a.LiveRange.PerMicroBatch || !b.LiveRange.PerMicroBatch) && !separate {
				t.Fatalf("%s overlaps %s in a sliced run:\n%v", a.Name(), b.Name(), graphPlan)
			}
			initialized := b.Producer.Index
			isInPlace := last[a] == initialized && a.Producer != b.Producer && (b.Request == graph.InPlace || b.Request == graph.Add)
			if !separate && last[a] >= initialized && !isInPlace && bytesOf[a] != bytesOf[b] {
				t.Fatalf("%s overlaps %s while both are live:\n%v", a.Name(), b.Name(), graphPlan)
			}
		}
	}
}
