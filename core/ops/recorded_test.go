package ops_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

type tensorMap = map[string]fixtures.Tensor

type recordedCase struct {
	Name               string
	Symbol             json.RawMessage
	Train              bool
	Inputs, Aux, Grads tensorMap
	Outputs            []fixtures.Tensor
	HeadGrads          []fixtures.Tensor `json:"head_grads"`
	AuxAfter           tensorMap         `json:"aux_after"`
	GradsBefore        tensorMap         `json:"grads_before"`
}

func (c recordedCase) readGraph(t testing.TB) *graph.Graph {
	g, err := mxnet.ReadSymbol(c.Name, c.Symbol, registry)
	require.NoError(t, err)
	return g
}

func decodeTensors(t testing.TB, groups ...tensorMap) arrayMap {
	all := arrayMap{}
	for _, group := range groups {
		for name, tensor := range group {
			all[name] = tensor.Array(t)
		}
	}
	return all
}

func requireRecorded(t testing.TB, expected fixtures.Tensor, actual *ndarray.Array, label string) {
	t.Helper()
	expectedArray, tolerance := expected.Array(t), 3e-4
	if expectedArray.DType() == ndarray.Float16 {
		tolerance = 2e-3
	}
	fixtures.RequireClose(t, expectedArray, actual, tolerance, label)
	require.Equal(t, expectedArray.Spec().String(), actual.Spec().String(), label)
}

func (c recordedCase) check(t *testing.T, r *executor.Runtime, settings *plan.Settings) {
	b := executor.Binding{
		Arrays: decodeTensors(t, c.Inputs, c.Aux), GradArrays: decodeTensors(t, c.GradsBefore),
		Options: plan.Options{Settings: settings, Grads: map[string]graph.Request{}},
	}
	for name := range c.Grads {
		if b.Grads[name] = graph.Write; c.GradsBefore != nil {
			b.Grads[name] = graph.Add
		}
	}
	e, err := r.Bind(c.readGraph(t), b)
	require.NoError(t, err)
	require.NoError(t, e.Forward(t.Context(), c.Train))
	require.Len(t, e.Outputs(), len(c.Outputs))
	if len(c.Grads) > 0 {
		var heads []*ndarray.Array
		for _, head := range c.HeadGrads {
			heads = append(heads, head.Array(t))
		}
		require.NoError(t, e.Backward(t.Context(), heads...))
	}
	for i, expected := range c.Outputs {
		requireRecorded(t, expected, e.Outputs()[i], fmt.Sprint("output ", i))
	}
	for name, expected := range c.Grads {
		requireRecorded(t, expected, e.Grad(name), "the gradient of "+name)
	}
	for name, expected := range c.AuxAfter {
		requireRecorded(t, expected, e.Array(name), name)
	}
}

func TestRecordedCases(t *testing.T) {
	recorded := fixtures.Records[recordedCase](t, "ops.jsonl")
	for _, isa := range kernels.AvailableISAs() {
		r := newRuntime(t, isa, 2)
		for _, name := range []string{passes.DefaultPreset, passes.MXNetPreset} {
			for _, c := range recorded {
				t.Run(fmt.Sprintf("%v/%s/%s", isa, name, c.Name), func(t *testing.T) { c.check(t, r, loadPreset(t, name)) })
			}
		}
	}
}

// jsonAttrs holds attributes whose values may be JSON numbers or booleans.
type jsonAttrs map[string]any

func (values jsonAttrs) toAttrs() graph.Attrs {
	attrs := graph.Attrs{}
	for key, value := range values {
		attrs[key] = fmt.Sprint(value)
	}
	return attrs
}

func TestRecordedOptimizers(t *testing.T) {
	type record struct {
		Op       string
		Attrs    jsonAttrs
		Inputs   []string
		Before   tensorMap
		Fallback bool `json:"fallback_logged"`
		Steps    []struct {
			Grad  fixtures.Tensor
			After tensorMap
		}
	}
	for line, c := range fixtures.Records[record](t, "optimizers.jsonl") {
		for _, isa := range kernels.AvailableISAs() {
			t.Run(fmt.Sprintf("%d/%s/%v", line+1, c.Op, isa), func(t *testing.T) {
				r, state := newRuntime(t, isa, 1), decodeTensors(t, c.Before)
				op, _ := parseCall(t, strings.Replace(c.Op, "AdaGrad", "_sparse_adagrad_update", 1))
				for _, step := range c.Steps {
					state["grad"] = step.Grad.Array(t)
					call := executor.Invocation{Op: op, Attrs: c.Attrs.toAttrs(), Out: []*ndarray.Array{state["weight"]}}
					for _, name := range c.Inputs {
						call.In = append(call.In, state[name])
					}
					_, err := r.Invoke(call)
					require.NoError(t, err)
					require.NoError(t, r.WaitAll())
					requireAllClose(t, decodeTensors(t, step.After, tensorMap{"grad": step.Grad}), state, 1e-4)
				}
				require.Equal(t, c.Fallback, len(r.Events()) > 0, "whether it falls back")
			})
		}
	}
}

// opTraits holds the properties that determine a node's memory plan.
type opTraits struct {
	Op        string
	Outputs   int
	InPlace   [][2]int
	Identity  []bool
	Ignored   []int `json:"ignored_inputs"`
	Mutated   []int `json:"mutated_inputs"`
	Resources []string
	Reads     []string
}

func formatEach[T fmt.Stringer](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

func getTraits(n *graph.Node) opTraits {
	actual := opTraits{
		Op: n.Op.Name, Outputs: n.NumOutputs(), Ignored: n.Op.SpecOnlyInputs, Mutated: n.Op.Mutates,
		Resources: formatEach(n.Resources(ndarray.Device{}, graph.DenseDispatch)),
	}
	for _, alias := range n.Aliases() {
		if actual.InPlace = append(actual.InPlace, [2]int{alias.In, alias.Out}); alias.Identity {
			actual.Identity = append(actual.Identity, true)
		}
	}
	return actual
}

// getBackwardTraits returns the traits of the nodes that compute n's input gradients.
func getBackwardTraits(t *testing.T, n *graph.Node) (all []opTraits) {
	dy, roles := newVariables(n.NumOutputs()), map[graph.Value]string{}
	for i, v := range n.Inputs {
		roles[v] = graph.In(i).String()
	}
	for i, v := range n.Outs() {
		roles[v], roles[dy[i]] = graph.Out(i).String(), graph.Grad(i).String()
	}
	b := graph.NewBuilder(registry, n, "backward")
	grads := b.Gradient(n, dy)
	require.NoError(t, b.Err())
	var seen []*graph.Node
	for i, grad := range grads {
		if grad.Node.IsVariable() || n.Mutates(i) || slices.Contains(seen, grad.Node) {
			continue
		}
		actual := getTraits(grad.Node)
		for _, input := range grad.Node.Inputs {
			actual.Reads = append(actual.Reads, roles[input])
		}
		all, seen = append(all, actual), append(seen, grad.Node)
	}
	return all
}

func TestRecordedTraits(t *testing.T) {
	type variant struct {
		opTraits
		Example  string
		Backward []opTraits
	}
	examples := map[string]recordedCase{}
	for _, c := range fixtures.Records[recordedCase](t, "ops.jsonl") {
		examples[c.Name] = c
	}
	for name, variants := range fixtures.Records[map[string][]variant](t, "op_traits.json")[0] {
		for _, expected := range variants {
			t.Run(expected.Example, func(t *testing.T) {
				n := examples[expected.Example].readGraph(t).Outputs[0].Node
				if expected.Op = name; n.Attrs["sample_type"] == "bilinear" {
					n = n.Op.Expand(graph.NewBuilder(registry, n, n.Name), n)[0].Node
					expected.Op, expected.Backward[0].Op = "Deconvolution", "_backward_Deconvolution"
				}
				if name == "hard_sigmoid" { // MXNet wrongly declares this gradient an identity
					expected.Backward[0].Identity = nil
				}
				require.Equal(t, expected.opTraits, getTraits(n))
				if expected.Backward != nil {
					require.Equal(t, fmt.Sprintf("%+v", expected.Backward), fmt.Sprintf("%+v", getBackwardTraits(t, n)))
				}
			})
		}
	}
}

func TestKeepOutputIsSetOnlyOnExpectedOperators(t *testing.T) {
	var keptOps []string
	for _, name := range listRecordedOps(t) {
		if op, _ := parseCall(t, name); op.KeepOutput {
			keptOps = append(keptOps, op.Name)
		}
	}
	require.Equal(t, []string{"BatchNorm", "Concat", "Convolution", "Dropout", "FullyConnected", "SoftmaxOutput"}, keptOps)
}

func TestEveryAttributeHasHelp(t *testing.T) {
	for _, op := range registry.Ops() {
		for _, attribute := range op.Attributes() {
			require.True(t, strings.HasSuffix(attribute.Doc, "."), "%s of %s", attribute.Name, op.Name)
		}
	}
}
