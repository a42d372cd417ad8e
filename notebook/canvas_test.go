package notebook_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/notebooktest"
	"github.com/glassnet/glassnet/notebook/output"
)

func TestGraphCellFromCheckpointPreservesWeights(t *testing.T) {
	n := newNotebookWithLeNet(t)
	runLoadCell(t, n, "in/fashion-lenet-symbol.json")
	source, err := n.GenerateGraphCell(n.LastPlanEvent())
	require.NoError(t, err)
	source, _, err = graphcell.ApplyEdit(source, n.Runtime.Registry(), graphcell.Edit{Action: graphcell.Insert, Op: "Dropout", Node: "fc2"})
	require.NoError(t, err)
	n.MustRun(source)
	weights, err := n.CollectWeights(n.LastPlanEvent())
	require.NoError(t, err)
	assert.Equal(t, "arg:conv1_weight", weights[0].Name)
	assert.Equal(t, "9.0 True\n", n.MustRun(`image = mx.nd.load("in/fashion-lenet-images.npy")[0][:1]
[scores] = net_2_executor.forward(data=image)
print(scores.argmax(1).asscalar(), np.allclose(scores, executor.forward(data=image)[0]))`))
}

func TestTrainingCellReducesLoss(t *testing.T) {
	for _, head := range []string{"relu", "SoftmaxOutput", "LinearRegressionOutput"} {
		n, source, last := notebooktest.New(t), graphcell.InitialSource, "data"
		for _, op := range []string{"FullyConnected", "tanh", "FullyConnected", head} {
			var err error
			source, last, err = graphcell.ApplyEdit(source, n.Runtime.Registry(), graphcell.Edit{Action: graphcell.Add, Op: op, From: last})
			require.NoError(t, err)
		}
		n.MustRun(source)
		event := n.LastPlanEvent()
		assert.Equal(t, event.Plan.Source.Nodes, event.Canvas.Nodes)
		assert.NotContains(t, event.Plan.Options.Grads, "data")
		_, err := n.CollectWeights(event)
		require.ErrorContains(t, err, "no weights")

		training, err := n.GenerateTrainingCell(source, event)
		require.NoError(t, err)
		n.MustRun(training)
		scores := n.OutputsOfType[output.Point]()
		assert.Less(t, scores[len(scores)-2].Y, 0.9*scores[0].Y, head)
		weights, err := n.CollectWeights(event)
		require.NoError(t, err)
		assert.Len(t, weights, 4)
	}
}

func TestFailedGraphCellReportsPartialCanvas(t *testing.T) {
	n := notebooktest.New(t)
	err := n.MustFail("x = mx.sym.Variable('x')\nloose = mx.sym.exp(name='loose')\ny = mx.sym.clip(x, name='y')")
	assert.Equal(t, []string{"x", "loose_data", "loose"}, graph.NamesOf(n.LastPlanEvent().Canvas.Nodes))
	assert.Equal(t, []string{"y", "y"}, []string{err.Node, n.LastPlanEvent().Err.Node})
}

func TestGraphCellFromONNXPreservesOutputs(t *testing.T) {
	for _, name := range []string{"mnist-cntk", "ultraface-rfb320", "magika", "sentence-bilstm"} {
		t.Run(name, func(t *testing.T) {
			n, _ := loadSharedModel(t, "models/onnx/"+name+".onnx")
			imported := n.LastPlanEvent()
			weights, err := n.CollectWeights(imported)
			require.NoError(t, err)
			source, err := n.GenerateGraphCell(imported)
			require.NoError(t, err)
			assert.NotContains(t, n.MustRun(source), "afresh")
			require.NotNil(t, n.LastPlanEvent().Canvas)
			edited, err := n.CollectWeights(n.LastPlanEvent())
			require.NoError(t, err)
			assert.Len(t, edited, len(weights))

			var shapes, values []string
			for _, v := range imported.Plan.Variables {
				if v.Input {
					shapes = append(shapes, `"`+v.Name+`": `+v.Spec.Shape.String())
					values = append(values, `"`+v.Name+`": mx.nd.ones(`+v.Spec.Shape.String()+`)`)
				}
			}
			assert.Equal(t, "True\n", n.MustRun(`inputs = {`+strings.Join(values, ", ")+`}
before = net.simple_bind(grad_req="null", **{`+strings.Join(shapes, ", ")+`}).forward(**inputs)[0]
print(np.allclose(before, net_2_executor.forward(**inputs)[0], atol=1e-4))`))
		})
	}
}
