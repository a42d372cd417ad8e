package notebook_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/notebook/notebooktest"
	"github.com/glassnet/glassnet/notebook/output"
)

const exportedNetwork = `
net = mx.sym.Convolution(mx.sym.Variable("data"), kernel=(1, 1), num_filter=2, no_bias=True, name="conv")
net = mx.sym.SoftmaxOutput(mx.sym.sum(net, axis=(2, 3)), name="softmax")
params = {"conv_weight": mx.nd.array([0, 1]).reshape((2, 1, 1, 1)) * 0.25}
def predict(path, shape):
    imported, args, aux = mx.contrib.onnx.import_model(path)
    args["data"] = mx.nd.ones(shape)
    return round(imported.bind(mx.cpu(), args, aux_states=aux).forward()[0].asnumpy()[-1][1], 3)
`

func TestExportModelAcceptsMXNetArguments(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(exportedNetwork + `mx.model.save_checkpoint("net", 0, net, params, {})`)
	for call, shape := range map[string]string{
		`mx.contrib.onnx.export_model(net, params, [(1, 1, 2, 2)], np.float32, "a.onnx")`:                          "(1, 1, 2, 2)",
		`mx.contrib.onnx.export_model(net, [params, {}], input_shape=[(1, 1, 2, 2)], input_type=np.float32)`:       "(1, 1, 2, 2)",
		`mx.onnx.export_model("net-symbol.json", "net-0000.params", [(1, 1, 2, 2)], run_shape_inference=True)`:     "(1, 1, 2, 2)",
		`mx.onnx.export_model(net, params, [(1, 1, 2, 2)], dynamic=True)`:                                          "(3, 1, 4, 1)",
		`mx.onnx.export_model(net, params, [(1, 1, 2, 2)], dynamic=True, dynamic_input_shapes=[(None, 1, 2, 2)])`:  "(3, 1, 2, 2)",
		`mx.onnx.export_model(net, params, [(1, 1, 5, 5)], dynamic=True, dynamic_input_shapes=[(1, 1, "h", "w")])`: "(1, 1, 1, 4)",
	} {
		assert.Contains(t, n.MustRun("print(predict("+call+", "+shape+"))"), "0.731", call)
	}
	n.MustRun("import logging\nlogging.basicConfig(level=logging.INFO)")
	n.MustRun(`mx.onnx.export_model(net, params, [(1, 1, 2, 2)], verbose=True)`)
	assert.Contains(t, fmt.Sprint(n.OutputsOfType[output.Text]()), "op: Convolution, name: conv")
}

func TestExportModelErrorNamesInvalidArgument(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(exportedNetwork)
	for arguments, expected := range map[string]string{
		`{}, [(1, 1, 2, 2)]`:                       "2 inputs that params lacks",
		`3, [(1, 1, 2, 2)]`:                        "a dict of arrays",
		`params, [(1, 1, 2, 2)], [np.float32] * 2`: "in_types has 2 dtypes",
		`params, [(1, 1, 2, 2)], dynamic_input_shapes=[(None, 1, 2, 2)]`:               "needs dynamic=True",
		`params, [(1, 1, 2, 2)], dynamic=True, dynamic_input_shapes=[(None, 1, 3, 2)]`: "axis 2 of data is 3",
		`params, [(1, 1, 2, 2)], dynamic=True, dynamic_input_shapes=[(1, None, 2, 2)]`: "not all requested axes can be dynamic",
	} {
		assert.Contains(t, n.MustFail("mx.onnx.export_model(net, "+arguments+")").Error(), expected)
	}
}
