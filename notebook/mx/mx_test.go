package mx_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/notebooktest"
	"github.com/glassnet/glassnet/notebook/output"
)

// These notebooks contain their own assert statements.
func TestSelfCheckingNotebooksPass(t *testing.T) {
	for _, name := range []string{"symbols.py", "arrays.py", "training.py", "tutorials.py"} {
		file, err := notebook.Parse(string(fixtures.Read(t, filepath.Join("testdata", name))))
		require.NoError(t, err)
		n := notebooktest.New(t)
		for _, cell := range file.Cells {
			cell.File = name
			t.Run(name+"/"+cell.Title, func(t *testing.T) { require.NoError(t, n.Run(t.Context(), cell)) })
		}
	}
}

func TestOutputMatchesNumPy(t *testing.T) {
	printed := notebooktest.New(t).MustRun(string(fixtures.Read(t, "testdata/host.py")))
	assert.Equal(t, string(fixtures.Read(t, "testdata/host.txt")), printed)
}

func TestFashionLeNetMatchesRecordedLogits(t *testing.T) {
	n := notebooktest.New(t)
	for _, suffix := range []string{"-symbol.json", "-0004.params", "-images.npy"} {
		n.Files.Put("lenet"+suffix, fixtures.Read(t, fixtures.Reference(t, "files/fashion-lenet"+suffix)))
	}
	n.MustRun(`
net, arg_params, aux_params = mx.model.load_checkpoint("lenet", 4)
[images] = mx.nd.load("lenet-images.npy")
ex = net.get_internals()["fc2_output"].simple_bind(mx.cpu(), grad_req="null", data=(16, 1, 28, 28))
ex.copy_params_from(arg_params, aux_params)
ex.forward(data=images)[0]`)
	recorded := fixtures.JSON[struct{ Logits struct{ Data []float64 } }](t, fixtures.Reference(t, "files/fashion-lenet.json"))
	assert.InDeltaSlice(t, recorded.Logits.Data, n.OutputsOfType[output.Array]()[0].Array.Float64s(), 1e-4)
}

func TestMNISTIterScalesAndBatchesImages(t *testing.T) {
	n := notebooktest.New(t)
	n.Files.Put("images", []byte{0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 64, 128, 192, 1, 2})
	n.Files.Put("labels", []byte{0, 0, 8, 1, 0, 0, 0, 3, 7, 8, 9})
	assert.Equal(t, "[[[[0.0, 0.25]]], [[[0.5, 0.75]]]] [7. 8.]\n(3, 2)\n", n.MustRun(`
for batch in mx.io.MNISTIter("images", "labels", batch_size=2, shuffle=False):
    print(batch.data[0].asnumpy().tolist(), batch.label[0].asnumpy())
mx.io.MNISTIter(image="images", label="labels", batch_size=3, flat=True).next().data[0].shape`))
	assert.Contains(t, n.MustFail(`mx.io.MNISTIter("labels", "images")`).Message, "labels does not contain images")
}

const setupSource = `
s, a = mx.sym.Variable("s"), mx.nd.ones((2, 3))
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2, name="fc"), name="softmax")
batches = mx.io.NDArrayIter(np.array([[1, 0], [0, 1]]), [0, 1], 2)
loop = []
loop.append(loop)`

func TestErrorsNameTheirCauseAndPreserveState(t *testing.T) {
	n := notebooktest.New(t)
	n.Files.Put("weights.params", []byte("junk"))
	n.MustRun(setupSource)
	for source, expected := range map[string]string{
		`mx.nd.load("weight.params")`:                "file weight.params does not exist\n  hint: did you mean weights.params?",
		`mx.nd.load("weights.params")`:               "test:1:1: weights.params: not a",
		`mx.sym.load_json("{")`:                      "test:1:1: the JSON text",
		`mx.sym.Convolutoin(s)`:                      "did you mean Convolution?",
		`mx.sym.FullyConnected(s, num_hiden=1)`:      "did you mean num_hidden?",
		`mx.sym.FullyConnected(dat=s, num_hidden=1)`: "did you mean data?",
		`mx.sym.relu(a)`:                             "expected a Symbol, but got an NDArray",
		`mx.nd.relu([1])`:                            "mx.nd.array makes one",
		`mx.nd.relu(np.ones(1))`:                     "got a NumPy array",
		`mx.sym.relu(mx.sym.split(s, 2))`:            "select one by its index",
		`s[1]`:                                       "mx.sym.slice",
		`if s > 1: pass`:                             "neither true nor false",
		`x = 1 if a == a else 2`:                     "cannot convert an array of shape (2, 3) to a scalar",
		`a + np.ones(3)`:                             "convert one with mx.nd.array",
		`a + mx.nd.ones(2)`:                          "do not broadcast",
		`a[2]`:                                       "out of range for axis 0",
		`a[0] = [1, 2]`:                              "cannot broadcast values of shape (2,) to shape (3,)",
		`a.tostype("csr")[:, 0]`:                     "a range of rows",
		`a.attach_grad()`:                            "bind it with a grad_req",
		`from mxnet import gluon`:                    "mx.sym",
		`mx.io.DataIter`:                             "mx.io.DataIter is not available\n  hint: give arrays to mx.io.NDArrayIter",
		`mx.sym.Custom(s)`:                           "add one in Go",
		`a.tostype("csr").asscipy()`:                 "data, indices and indptr",
		`(a > 0) & (a < 2)`:                          "mx.nd.logical_and(x, y)",
		`mx.nd.random.normal(a, a)`:                  "loc + scale *",
		`np.zeros(0).max()`:                          "an empty array has no max",
		`np.arange(3) ** -1`:                         "negative power",
		`mx.plan(s.reshape((1, 2)), s=(1, 2)).largest_batch("1MB")`: "another batch size",
		`>>> a`:                     "prompt",
		`np.split(np.arange(3), 2)`: "3 elements do not make 2 equal parts",
		`net.simple_bind(data=(1, 2), group2ctx={"g": mx.gpu()})`:                  "cannot run on it",
		`mx.plan(net, data=(1, 2)).reasons("sharng")`:                              "did you mean sharing?",
		`mx.viz.bars([("x", -1)])`:                                                 "row 1 must end in a finite number",
		`mx.nd.array([[1], [2, 3]])`:                                               "ragged",
		`mx.nd.array(loop)`:                                                        "32",
		`mx.metric.create(loop)`:                                                   "nesting depth exceeds 1000",
		`mx.nd.zeros((10**6, 10**6))`:                                              "the operation needs 3.6 TiB",
		`mx.nd.zeros(-1)`:                                                          "negative size",
		`mx.nd.sparse.zeros("csr", (9, 10**12)).asnumpy()`:                         "the operation needs",
		`mx.nd.ones(1, mx.gpu())`:                                                  "cannot run on it",
		`mx.nd.sparse.csr_matrix(([1], [0], [0, 1]), shape=(2, 2))`:                "indptr has length 2",
		`mx.nd.sparse.csr_matrix(([1], [5], [0, 1]), shape=(1, 2))`:                "column index 5 is out of range",
		`i = np.arange(2); i += 0.5`:                                               "would store floats",
		`net.simple_bind(dta=(1, 2))`:                                              "did you mean data?",
		`net.bind(mx.cpu(), [a])`:                                                  "needs one for each of: data, fc_weight",
		`net.simple_bind(grad_req="wrte", data=(1, 2))`:                            `"write", "add" or "null"`,
		`net.simple_bind(grad_req={"fc": "add"}, data=(1, 2))`:                     `no variable "fc"`,
		`net.simple_bind(data=(1, 2)).forward(data=a)`:                             "bound with shape (1, 2), but was given (2, 3)",
		`mx.passes(shareing=False)`:                                                "did you mean sharing?",
		`mx.mod.Module(net).predict(batches)`:                                      "call bind and init_params first",
		`mx.mod.Module(net).fit(batches, optimizer="adm", num_epoch=1)`:            "did you mean adam?",
		`mx.mod.Module(net).fit(batches, optimizer_params={"lr": 1}, num_epoch=1)`: "SGD has no option lr",
		`mx.mod.Module(net).fit(batches, arg_params={}, num_epoch=1)`:              "no value for fc_weight, fc_bias",
		`mx.io.NDArrayIter(a, [1], 1)`:                                             "data has 2 examples, but softmax_label has 1",
		`mx.slider("n", 9, 0, 5)`:                                                  "from min to max",
		"while True: print('x' * 10**6)":                                           "cell output exceeds",
		"mx.strict()\ntry: mx.nd.exp(a.tostype('csr'))\nfinally: mx.strict(False)": "in strict mode",
		"late = mx.nd.take(a, mx.nd.array([9]), mode='raise')\nx = 1":              "test:1:8: take: the index 9",
	} {
		err := n.MustFail(source)
		assert.Contains(t, err.Error(), expected, source)
		assert.Equal(t, "test", err.Location.File, source)
		assert.Equal(t, "6.0\n", n.MustRun("a.sum().asscalar()"))
	}
}

// An argument of the wrong type must raise a Python error, never a Go panic.
func TestNoFunctionPanicsOnInvalidArguments(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(setupSource + `
model = mx.mod.Module(net)
model.fit(batches, num_epoch=1)
invalid = [None, -1, 0, 2, "s", (), [[]], {}, s, a, np.ones(0), np.arange(2), a.tostype("csr"), batches, len]
owners = [mx, mx.nd.sparse, mx.viz, mx.io, mx.init, mx.optimizer, mx.metric, mx.model, mx.callback, mx.nd, mx.sym, np, np.random,
           mx.sym.Group([]), a, a.tostype("row_sparse"), np.ones((2, 0)), np.arange(2), net.simple_bind(data=(1, 2)), model,
           mx.mod.Module(net), batches, mx.metric.create([]), mx.optimizer.Adam()]
def call_with_invalid_arguments(owner, name):
    f = getattr(owner, name)
    for args in [()] + [(x,) for x in invalid] + [(x, y) for x in invalid for y in invalid[1:12:2]] if callable(f) else []:
        try:
            f(*args)
        except Exception:
            pass`)
	operators := n.Runtime.Registry()
	for i := range strings.Count(n.MustRun("[0 for _ in owners]"), "0") {
		for name := range strings.FieldsSeq(n.MustRun(fmt.Sprintf("print(*dir(owners[%d]))", i))) {
			if (operators.Lookup(name) == nil || i > 10 && i < 13) && name != "strict" {
				source := fmt.Sprintf("call_with_invalid_arguments(owners[%d], %q)", i, name)
				if err := n.RunText(t.Context(), source); err != nil {
					assert.NotEqual(t, "internal", err.ID, "%s: %v", source, err)
				}
			}
		}
	}
}

func TestDisplayEmitsTypedOutputs(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(setupSource)
	assert.Empty(t, n.MustRun("a;")+n.MustRun("None")+n.MustRun("if a.size: a"))
	assert.Equal(t, "{'k': (2, 3)}\n", n.MustRun("{'k': a.shape}"))

	n.MustRun(`display(a.tostype("csr")); mx.viz.show(a, "heatmap", "ones"); mx.viz.plot_network(net, shape={"data": (5, 3)}).view()`)
	arrays, symbol := n.OutputsOfType[output.Array](), n.OutputsOfType[output.Symbol]()[0]
	assert.Equal(t, []output.Style{output.StylePattern, output.StyleHeatMap}, []output.Style{arrays[0].Style, arrays[1].Style})
	assert.Equal(t, "(5, 2)", symbol.Specs.Of(symbol.Graph.Outputs[0]).Shape.String())
	assert.Equal(t, 3, symbol.Graph.Outputs[0].Node.Location.Line)
	assert.Regexp(t, `fc +FullyConnected +\(5, 2\) +8 +data\n`, n.MustRun(`mx.viz.print_summary(net, {"data": (5, 3)})`))

	err := n.MustFail(`(net + mx.sym.Variable("w", shape=(9,))).simple_bind(data=(5, 3))`)
	failed := n.LastPlanEvent()
	assert.Equal(t, err.Message, failed.Err.Message)
	assert.Equal(t, "(2, 3)", failed.Plan.Variables[1].Spec.Shape.String(), "the plan so far can be drawn")
}

func TestFitStreamsLossAndKeepsWeightsWhenCanceled(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(setupSource)
	ctx, cancel := context.WithCancel(t.Context())
	var losses []float64
	n.Listener = func(o output.Output) {
		if p, ok := o.(output.Point); ok && p.Chart == "loss" {
			if losses = append(losses, p.Y); len(losses) == 20 {
				cancel()
			}
		}
	}
	err := n.RunText(ctx, `model = mx.mod.Module(net)
model.fit(batches, initializer=mx.init.Zero(), optimizer_params={"learning_rate": 1}, num_epoch=400)`)
	require.Equal(t, "cancelled", err.ID)
	assert.InDelta(t, 0.693147, losses[0], 1e-5)
	assert.IsDecreasing(t, losses)
	assert.Contains(t, n.Outputs, output.Progress{Label: "fit", Done: 20, Total: 400})
	assert.Equal(t, "[('accuracy', 1.0)]\n", n.MustRun(`model.score(batches, "acc")`))
}
