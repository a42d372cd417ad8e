package ops_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

type dispatchRecord struct {
	Op        string
	In        []string `json:"in_stypes"`
	Out       []string `json:"out_stypes"`
	Dispatch  string
	Resources []string
}

func (d dispatchRecord) isAllDense() bool {
	return !slices.ContainsFunc(slices.Concat(d.In, d.Out), func(s string) bool { return s != "default" })
}

type dispatchRow struct {
	dispatchRecord
	Attrs    jsonAttrs
	Shapes   []ndarray.Shape `json:"in_shapes"`
	Runs     bool
	Backward struct {
		Wrt   []int
		Grads []string `json:"grad_stypes"`
		Nodes []dispatchRecord
	}
}

func (row dispatchRow) newNode(t testing.TB) *graph.Node {
	op, _ := parseCall(t, row.Op)
	n, err := op.New(graph.Draft{Name: "op", Attrs: row.Attrs.toAttrs(), Inputs: newVariables(len(row.Shapes))})
	require.NoError(t, err)
	return n
}

func (row dispatchRow) getInputStorage(t testing.TB, i int) ndarray.Storage {
	storage, err := ndarray.ParseStorage(row.In[i])
	require.NoError(t, err)
	return storage
}

func forEachDispatch(t *testing.T, test func(t *testing.T, row dispatchRow)) {
	for line, row := range fixtures.Records[dispatchRow](t, "dispatch.jsonl") {
		if row.Runs && row.Op != "copyto" {
			t.Run(fmt.Sprintf("%d/%s", line+1, row.Op), func(t *testing.T) { test(t, row) })
		}
	}
}

func requireDispatch(t *testing.T, expected dispatchRecord, step *plan.Step) {
	switch dense, actual := expected.isAllDense(), step.Dispatch.String(); {
	case dense && expected.Op == "FullyConnected":
		// MXNet calls its dense kernel fcompute_ex here.
		require.Equal(t, "fcompute", actual)
	case !dense && expected.Dispatch == "fcompute":
		// MXNet densifies silently. glassnet either has a sparse kernel or reports a fallback.
		require.NotEqual(t, expected.Dispatch, actual)
	default:
		require.Equal(t, expected.Dispatch, actual, step.Node.Name)
	}
	require.ElementsMatch(t, expected.Resources, formatEach(step.Node.Resources(ndarray.Device{}, step.Dispatch)), step.Node.Name)
}

func TestRecordedDispatch(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachDispatch(t, func(t *testing.T, row dispatchRow) {
		n := row.newNode(t)
		options := plan.Options{
			Settings: loadPreset(t, passes.MXNetPreset), Shapes: map[string]ndarray.Shape{},
			Storages: map[string]ndarray.Storage{}, Grads: map[string]graph.Request{},
		}
		for i, shape := range row.Shapes {
			options.Shapes[n.Inputs[i].Name()], options.Storages[n.Inputs[i].Name()] = shape, row.getInputStorage(t, i)
		}
		for _, i := range row.Backward.Wrt {
			options.Grads[n.Inputs[i].Name()] = graph.Write
		}
		graphPlan, err := r.Plan(graph.New(n.Visible()...), options)
		require.NoError(t, err)
		requireDispatch(t, row.dispatchRecord, graphPlan.Step(n))
		for i, storage := range row.Out {
			require.Equal(t, storage, graphPlan.Outputs[i].Spec.Storage.String())
		}
		for k, storage := range row.Backward.Grads {
			require.Equal(t, storage, graphPlan.Variables[row.Backward.Wrt[k]].Grad.Spec.Storage.String(), "gradient %d", k)
		}
		for _, expected := range row.Backward.Nodes {
			index := slices.IndexFunc(graphPlan.Steps[graphPlan.ForwardSteps:],
				func(s *plan.Step) bool { return s.Node.OpName() == expected.Op })
			require.GreaterOrEqual(t, index, 0, expected.Op)
			requireDispatch(t, expected, graphPlan.Steps[graphPlan.ForwardSteps+index])
		}
	})
}

// sparsify keeps a fraction density of a's rows and, for csr, of the elements in those rows.
func sparsify(t testing.TB, random *rand.Rand, a *ndarray.Array, storage ndarray.Storage, density float64) *ndarray.Array {
	values, width := a.Float64s(), a.Shape()[1:].Size()
	for row := range slices.Chunk(values, width) {
		keep := random.Float64() < density
		for i := range row {
			if !keep || storage == ndarray.CSR && random.Float64() > density {
				row[i] = 0
			}
		}
	}
	return convertArray(t, newArray(t, values, a.Shape()...), a.DType(), storage)
}

// Some sizes are scaled up, to exercise chunking and threads.
func TestSparseKernelsMatchDenseKernels(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachDispatch(t, func(t *testing.T, row dispatchRow) {
		sparseKernel := func(d dispatchRecord) bool {
			return d.Dispatch != "fcompute_fallback" && !d.isAllDense()
		}
		if !sparseKernel(row.dispatchRecord) && !slices.ContainsFunc(row.Backward.Nodes, sparseKernel) {
			return
		}
		if strings.HasPrefix(row.Op, "_scatter") || strings.HasSuffix(row.Op, "_update") && row.Attrs["lazy_update"] != "False" {
			return // these are defined to differ from their dense forms
		}
		for _, density := range []float64{0, 0.6, 1} {
			n, shapes := row.newNode(t), slices.Clone(row.Shapes)
			if density == 0.6 && (row.Op == "dot" || strings.HasSuffix(row.Op, "_update")) {
				for i, shape := range shapes {
					shapes[i] = ndarray.Shape{shape[0] * 23, shape[1] * 23}
				}
			}
			sparse, err := newOpFixture(t, n, shapes, 0.1, 0.9)
			require.NoError(t, err)
			dense, random := sparse, newSeededRandom()
			dense.values, dense.headGradients = maps.Clone(sparse.values), slices.Clone(sparse.headGradients)
			for i := range shapes {
				if name, storage := n.Inputs[i].Name(), row.getInputStorage(t, i); storage.IsSparse() {
					sparse.values[name] = sparsify(t, random, sparse.values[name], storage, density)
					dense.values[name] = convertArray(t, sparse.values[name], ndarray.Float64, ndarray.Dense)
				}
			}
			expected := dense.collectResults(t, dense.bind(t, r, ndarray.Float64, graph.Write))
			requireAllClose(t, expected, sparse.collectResults(t, sparse.bind(t, r, ndarray.Float64, graph.Write)), 1e-9)
			e := sparse.bind(t, r, ndarray.Float32, graph.Write)
			requireAllClose(t, expected, sparse.collectResults(t, e), 1e-4)
			requireNoAllocation(t, e)
		}
	})
}

func TestScatterOperatorsChangeOnlyStoredValues(t *testing.T) {
	r := newDefaultRuntime(t)
	rows := convertArray(t, newArray(t, []float32{0, 0, 6, 0, 0, 0}, 3, 2), ndarray.Float32, ndarray.RowSparse)
	require.Equal(t, []float64{0, 0, 8, 2, 0, 0}, computeOutput(t, r, "_scatter_plus_scalar scalar=2", rows).Float64s())
	for _, storage := range []ndarray.Storage{ndarray.Dense, ndarray.RowSparse, ndarray.CSR} {
		divisors := convertArray(t, newArray(t, []float32{0, 0, 3, 2, 0, 1}, 3, 2), ndarray.Float32, storage)
		require.Equal(t, []float64{0, 0, 2, 0, 0, 0}, computeOutput(t, r, "_scatter_elemwise_div", rows, divisors).Float64s())
	}
}

// newRandomCSR returns a csr matrix with perRow ones in each row.
func newRandomCSR(t testing.TB, random *rand.Rand, rows, columns, perRow int) *ndarray.Array {
	indices, indptr := []int64{}, []int64{0}
	for range rows {
		for band := range perRow {
			indices = append(indices, int64(band*(columns/perRow)+random.IntN(columns/perRow)))
		}
		indptr = append(indptr, int64(len(indices)))
	}
	ones := ndarray.Zeros(ndarray.Float32, len(indices))
	ones.Fill(1)
	matrix, err := ndarray.NewCSR(ndarray.Shape{rows, columns}, ones, indices, indptr)
	require.NoError(t, err)
	return matrix
}

func measureAllocatedBytes(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// With 2^36 features, any work proportional to the dense shape would exhaust memory or time.
func TestSparseModelMemoryScalesWithStoredEntries(t *testing.T) {
	const features = 1 << 36
	r, data := newDefaultRuntime(t), newRandomCSR(t, newSeededRandom(), 16, features, 5)
	weight, err := ndarray.NewRowSparse(ndarray.Shape{features, 1}, newArray(t, []float32{2, 3}, 2, 1), data.Indices()[:2])
	require.NoError(t, err)
	x, w := newVariable("x"), newVariable("w")
	squares := applyOp(t, "dot", applyOp(t, "square", x).Out(0), applyOp(t, "_square_sum axis=1 keepdims=True", w).Out(0))
	g := graph.New(applyOp(t, "elemwise_add", applyOp(t, "dot", x, w).Out(0), squares.Out(0)).Out(0))
	var e *executor.Executor
	require.Less(t, measureAllocatedBytes(func() {
		e, err = r.Bind(g, executor.Binding{
			Arrays: arrayMap{"x": data, "w": weight}, Options: plan.Options{Grads: map[string]graph.Request{"w": graph.Write}},
		})
		require.NoError(t, err)
		requireNoAllocation(t, e)
	}), uint64(1<<20))
	require.Equal(t, 2.0+3+4+9, e.Outputs()[0].Float64s()[0])
	require.Equal(t, slices.Sorted(slices.Values(data.Indices())), e.Grad("w").Indices())
	total := 0.0
	for _, x := range e.Grad("w").StoredValues().Float64s() {
		total += x
	}
	require.Equal(t, 16.0*5+2*2+2*3, total)
}

func TestLazyUpdateChangesOnlyStoredRows(t *testing.T) {
	r, random, shape := newDefaultRuntime(t), newSeededRandom(), ndarray.Shape{3000, 37}
	grad := sparsify(t, random, newUniformArray(random, shape, 0.1, 1), ndarray.RowSparse, 0.6)
	weight, state := newUniformArray(random, shape, -1, 1),
		func() *ndarray.Array { return newUniformArray(newSeededRandom(), shape, 0.5, 1) }
	const call = "adam_update lr=0.1 wd=0.1"
	dense := computeOutput(t, r, call, weight, convertArray(t, grad, ndarray.Float64, ndarray.Dense), state(), state())
	isRowUpdated := computeOutput(t, r, "sum axis=1", grad)
	fixtures.RequireClose(t, computeOutput(t, r, "where", isRowUpdated, dense, weight),
		computeOutput(t, r, call, weight, grad, state(), state()),
		1e-12, "the weight")
}

// The feature counts cover each strategy of keysort.UniqueKeys.
func TestTransposedSparseDotStoresOnlyUsedColumns(t *testing.T) {
	r, random := newDefaultRuntime(t), newSeededRandom()
	for _, features := range []int{9, 70, 3000, 40_000, 300_000} {
		first := newRandomCSR(t, random, 4, features, 7)
		data, g := computeOutput(t, r, "Concat dim=0", first, newRandomCSR(t, random, 3, features, 2), first),
			newIntegerArray(t, random, ndarray.Shape{11, 2})
		g = convertArray(t, g, ndarray.Float32, ndarray.Dense)
		actual := computeOutput(t, r, "dot transpose_a=True", data, g)
		require.Equal(t, slices.Compact(slices.Sorted(slices.Values(data.Indices()))), actual.Indices())
		fixtures.RequireClose(t, computeOutput(t, r, "dot transpose_a=True forward_stype=default", data, g), actual, 0, "the product")
	}
}
