package notebook

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
)

// GenerateTrainingCell returns a cell that trains a graph cell's network on synthetic data. source and p are the graph
// cell's source and plan. If the network has no loss layer, a SoftmaxOutput is appended.
func (in *Interpreter) GenerateTrainingCell(source string, p output.PlanEvent) (string, error) {
	cell, err := graphcell.Parse(source, in.config.Runtime.Registry())
	if err != nil {
		return "", err
	}
	g := p.Plan.Source
	inputs := g.Inputs(graph.RoleHints{})
	if len(inputs) != 1 || len(g.Outputs) != 1 || len(p.Plan.Specs.Of(inputs[0].Out(0)).Shape) < 2 || p.Err != nil {
		return "", diag.New("cannot-train", "training on synthetic data requires a valid plan with one output and one input that has a batch axis")
	}
	network, label, metric := cell.OutputVariable(), "softmax_label", "acc"
	targets := "classes"
	if outputNode := g.Outputs[0].Node; outputNode.Op == nil || len(outputNode.Op.Labels) == 0 {
		network = `mx.sym.SoftmaxOutput(` + network + `.flatten(), name="softmax")`
	} else if label = outputNode.Inputs[outputNode.Op.Labels[0]].Name(); outputNode.OpName() != "SoftmaxOutput" {
		targets, metric = "np.random.rand(class_count, *output_shape[1:])[classes]", "mse"
	}
	return strings.NewReplacer(
		"NETWORK", network, "SHAPE", p.Plan.Specs.Of(inputs[0].Out(0)).Shape.String(), "DATA", strconv.Quote(inputs[0].Name),
		"INPUT_ARGUMENT", graphcell.FormatShapeArgument(inputs[0].Name, "input_shape"),
		"LABEL", strconv.Quote(label), "TARGETS", targets, "METRIC", metric,
	).Replace(trainingCellTemplate), nil
}

const trainingCellTemplate = `# Synthetic data: each example is one of a few random patterns, plus noise.
trainable = NETWORK
input_shape = SHAPE
output_shape = trainable.infer_shape(INPUT_ARGUMENT)[1][0]
class_count = min(max(output_shape[-1], 2), 10)
classes = np.random.randint(class_count, size=16 * input_shape[0])
patterns = np.random.randn(class_count, *input_shape[1:])
examples = 4 / np.linalg.norm(patterns[0]) * patterns[classes] + np.random.randn(len(classes), *input_shape[1:])
batches = mx.io.NDArrayIter(examples, TARGETS, input_shape[0], shuffle=True)

model = mx.mod.Module(trainable, data_names=[DATA], label_names=[LABEL])
model.fit(batches, eval_metric="METRIC", initializer=mx.init.Xavier(), optimizer="adam", num_epoch=8)`
