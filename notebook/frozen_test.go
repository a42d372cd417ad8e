package notebook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/notebook/notebooktest"
)

const networkWithConstant = `
exponent = mx.sym.Variable("exponent", shape=(1,), attr={"__frozen__": "1", "__weight__": "1"})
hidden = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2, name="fc")
net = mx.sym.LinearRegressionOutput(mx.sym.broadcast_power(mx.sym.exp(hidden), exponent), name="softmax")
batches = mx.io.NDArrayIter(np.random.rand(8, 3), np.random.rand(8, 2), batch_size=4)
def fit(symbol, arg_params):
    module = mx.mod.Module(symbol)
    module.fit(batches, arg_params=arg_params, allow_missing=True, eval_metric="mse", num_epoch=1,
               optimizer_params={"learning_rate": 0.1, "wd": 0.1})
    return module
`

func TestTrainingLeavesFrozenConstantsUnchanged(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(networkWithConstant + `
module = fit(net, {"exponent": mx.nd.array([2])})
module.init_params(mx.init.Uniform(1), force_init=True)
module.save_checkpoint("net", 1)
loaded, arg_params, _ = mx.model.load_checkpoint("net", 1)
assert (arg_params["exponent"].asnumpy().reshape(()) == 2).all() and loaded.list_frozen() == ["exponent"]
assert fit(loaded, arg_params).get_params()[0]["exponent"].asscalar() == 2
assert fit(loaded.unfreeze("exponent"), arg_params).get_params()[0]["exponent"].asscalar() != 2
trained = fit(loaded.freeze(["fc_bias"]), arg_params).get_params()[0]
assert np.allclose(trained["fc_bias"], arg_params["fc_bias"]) and not np.allclose(trained["fc_weight"], arg_params["fc_weight"])

assert net.simple_bind(data=(4, 3)).grad_dict.get("exponent") is None
assert net.simple_bind(data=(4, 3), grad_req={"exponent": "write"}).grad_dict["exponent"].shape == (1,)
assert mx.plan(net, train=True, data=(4, 3)).frozen == ["exponent"]
assert mx.plan(net, train=True, data=(4, 3), grad_req={"exponent": "write"}).frozen == []
assert mx.plan(net, optimizer="adam", data=(4, 3)).bytes.optimizer == 2 * 4 * (2 * 3 + 2)`)

	for source, expected := range map[string]string{
		`fit(net, {})`:              "an initializer does not apply to a frozen constant",
		`net.unfreeze("exponnent")`: `no variable "exponnent"`,
		`mx.plan(net.freeze(["fc_weight", "fc_bias"]), optimizer="adam", data=(4, 3))`: "nothing to update",
		`mx.plan(net, dtype="float16", data=(4, 3)).bind()`:                            "cannot be bound",
	} {
		assert.ErrorContains(t, n.MustFail(source), expected)
	}
}
