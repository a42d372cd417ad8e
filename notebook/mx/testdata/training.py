# %%
x = np.random.randn(203, 8)
y = (x[:, 0] > 0) + 2 * (x[:, 1] > 0)
net = mx.sym.BatchNorm(mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=16, name="fc1"), name="bn").relu()
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=4, name="fc2"), name="softmax")
batches = mx.io.NDArrayIter(x, y, 32, shuffle=True)

# %% every optimizer learns
for name, options in [("sgd", {"momentum": 0.9}), ("nag", {"momentum": 0.9}), ("adam", {}), ("adagrad", {}), ("rmsprop", {}),
                      ("ftrl", {"lamda1": 0, "beta": 0.1})]:
    model = mx.mod.Module(net)
    model.fit(batches, optimizer=name, optimizer_params={"learning_rate": 0.1, **options}, initializer=mx.init.Xavier(), num_epoch=10)
    assert model.score(batches, "acc")[0][1] > 0.8, name

# %% the steps of fit, by hand
def fit_module(use_manual_steps):
    mx.random.seed(5)
    model, ordered = mx.mod.Module(symbol=net, context=[mx.cpu()]), mx.io.NDArrayIter(x, y, 32)
    if use_manual_steps:
        model.bind(data_shapes=ordered.provide_data, label_shapes=ordered.provide_label)
        model.init_params()
        model.init_optimizer(optimizer_params=(("learning_rate", 0.01),))
        for batch in ordered:
            model.forward(batch, is_train=True)
            model.update_metric(mx.metric.Accuracy(), batch.label)
            model.backward()
            model.update()
    else:
        model.fit(ordered, num_epoch=1)
    return model.get_params()[0]["fc1_weight"]
assert np.array_equal(fit_module(True), fit_module(False))

# %% checkpoints and callbacks
from collections import namedtuple
seen, ordered = [], mx.io.NDArrayIter(x, y, 32)
model = mx.mod.Module(net, fixed_param_names=["fc2_bias"])
model.fit(batches, ordered, ["acc", "ce"], num_epoch=2, epoch_end_callback=mx.callback.do_checkpoint("m"),
          batch_end_callback=[mx.callback.Speedometer(32, 2), lambda p: seen.append((p.epoch, p.nbatch))])
want = model.predict(ordered)
assert want.shape == (203, 4) and seen[-1] == (1, 6) and model.get_params()[0]["fc2_bias"].norm() == 0
symbol, arguments, states = mx.model.load_checkpoint("m", 2)
assert sorted(states) == ["bn_moving_mean", "bn_moving_var"]
plain = mx.mod.Module(symbol, label_names=None)
plain.bind([("data", (1, 8))], plain._label_shapes, for_training=False)
plain.set_params(arguments, states)
plain.forward(namedtuple("Batch", ["data"])([mx.nd.array(x[:3])]))
assert np.allclose(plain.get_outputs()[0], want[:3], atol=1e-6)
model.save_checkpoint("n", 7)
loaded = mx.mod.Module.load("n", 7)
loaded.bind([mx.io.DataDesc("data", (5, 8))], [("softmax_label", (5,))], inputs_need_grad=True)
loaded.load_params("m-0002.params")
assert np.allclose(loaded.predict(x), want, atol=1e-6)
loaded.forward_backward(mx.io.DataBatch([x[:5]], [y[:5]]))
assert loaded.get_input_grads()[0].shape == (5, 8)

# %% iterators
def list_epochs(last):
    it = mx.io.NDArrayIter(mx.nd.arange(5).reshape(5, 1).tostype("csr"), {"y": np.arange(5)}, 2, last_batch_handle=last)
    first = [(b.data[0].asnumpy().ravel().tolist(), b.pad) for b in it]
    it.reset()
    return first[-1], next(it).label[0].asnumpy().tolist()
assert list_epochs("pad") == (([4, 0], 1), [0, 1]) and list_epochs("discard") == (([2, 3], 0), [0, 1]) and list_epochs("roll_over")[1] == [4, 0]
assert dict(batches.provide_label) == {"softmax_label": (32,)} and batches.provide_data[0].dtype == np.float32

# %% metrics
labels, scores = [mx.nd.array([0, 1, 1])], [mx.nd.array([[0.3, 0.7], [0, 1], [0.4, 0.6]])]
loss = -(np.log(0.3) + np.log(0.6)) / 3
for metric, want in [(mx.metric.Accuracy(), 2 / 3), (mx.metric.TopKAccuracy(top_k=2), 1), (mx.metric.create("ce"), loss),
                     (mx.metric.Perplexity(ignore_label=1), 1 / 0.3), (mx.metric.Loss(), 0.5),
                     (mx.metric.np(lambda label, score: label.sum()), 2)]:
    metric.update(labels, scores)
    assert abs(metric.get()[1] - want) < 1e-6, metric
several = mx.metric.create(["mse", "mae"])
several.add(mx.metric.RMSE(name="root"))
several.update([mx.nd.array([0, 0])], [mx.nd.array([[1], [7]])])
assert several.get() == (["mse", "mae", "root"], [25, 4, 5])

# %% initializers
def initialize_array(init, name="w_weight"):
    array = mx.nd.ones((100, 50, 2)) * 9
    init(mx.init.InitDesc(name), array)
    return array.asnumpy()
for init, deviation in [(mx.init.Uniform(3), 3 ** 0.5), (mx.init.Normal(sigma=2), 2), (mx.init.Xavier(), (1 / 150) ** 0.5),
                        (mx.init.Xavier("gaussian", "out", 2), 0.1), (mx.init.MSRAPrelu("in", 0), 0.02 ** 0.5)]:
    assert abs(initialize_array(init).std() / deviation - 1) < 0.03, init.dumps()
assert [initialize_array(mx.init.Constant(4), name).mean() for name in ("w", "a_bias", "a_gamma", "a_moving_var")] == [4, 0, 1, 1]
own = mx.sym.FullyConnected(mx.sym.Variable("data"), mx.sym.Variable("w", init=mx.init.One()),
                            mx.sym.Variable("b", init=mx.init.LSTMBias(2)), num_hidden=4)
model = mx.mod.Module(own)
model.bind([("data", (1, 1))], for_training=False)
model.init_params(mx.init.Zero())
assert model.predict(mx.nd.ones((1, 1))).asnumpy().tolist() == [[1, 3, 1, 1]]

# %% lazy updates and factors
grad = mx.nd.sparse.row_sparse_array(([[2]], [1]), shape=(2, 1))
for lazy, want in [(True, [[1], [-0.25]]), (False, [[0.75], [-0.25]])]:
    sgd, weight = mx.optimizer.SGD(learning_rate=0.5, momentum=0.5, wd=0.5, lazy_update=lazy), mx.nd.ones((2, 1))
    sgd.update(0, weight, grad, sgd.create_state(0, weight))
    assert weight.asnumpy().tolist() == want
adam, weight = mx.optimizer.create("adam", learning_rate=0.5), mx.nd.ones(1)
adam.set_lr_mult({"w": 0.5})
mx.optimizer.get_updater(adam)("w", mx.nd.array([123]), weight)
assert np.allclose(weight, 0.75)  # a first step of Adam has the size of the rate
sgd, rates = mx.optimizer.SGD(learning_rate=1, lr_scheduler=mx.lr_scheduler.FactorScheduler(2, 0.5)), []
for _ in range(5):
    sgd.update(0, weight, weight * 0)
    rates.append(sgd.learning_rate)
assert rates == [1, 1, 0.5, 0.5, 0.25] and mx.lr_scheduler.MultiFactorScheduler([1, 3], 0.5, 1)(4) == 0.25
frozen = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=4, lr_mult=0), name="softmax"))
frozen.fit(batches, initializer=mx.init.Zero(), num_epoch=1)
assert all(array.norm() == 0 for array in frozen.get_params()[0].values())
