# APIs that MXNet's tutorials use, other than those in arrays.py, symbols.py and training.py.

# %% small functions of arrays
from mxnet import nd
x = nd.arange(6).reshape((2, 3))
assert nd.linspace(0, 1, 4, endpoint=False).asnumpy().tolist() == [0, 0.25, 0.5, 0.75] and nd.linspace(0, 1, 3)[2] == 1
assert nd.moveaxis(nd.ones((2, 3, 4)), 0, -1).shape == (3, 4, 2)
assert [part.shape[1] for part in nd.split_v2(x, (1,), axis=1) + nd.split_v2(x, 3, axis=1)] == [1, 2, 1, 1, 1]
assert nd.onehot_encode(nd.array([2, 0]), x).asnumpy().tolist() == x.asnumpy().tolist() == [[0, 0, 1], [1, 0, 0]]
odd = nd.array([np.nan, -np.inf, 1])
assert [f(odd).argmax(axis=0) for f in (nd.contrib.isnan, nd.contrib.isinf, nd.contrib.isfinite)] == [0, 1, 2]
assert np.unique(nd.random.randint(3, 6, (200,)).asnumpy()).tolist() == [3, 4, 5]

# %% random choices
import random
random.seed(1)
draws = [random.randint(1, 3) for _ in range(300)]
random.seed(1)
assert random.randint(1, 3) == draws[0] and all(70 < draws.count(i) < 130 for i in (1, 2, 3))
assert sorted(random.sample(range(9), 9)) == list(range(9)) != random.sample(range(9), 9)
assert abs(np.std([random.gauss(5, 2) for _ in range(300)]) - 2) < 0.3
rows = np.arange(40).reshape(20, 2)
np.random.shuffle(rows)
assert np.sort(rows[:, 0]).tolist() == list(range(0, 40, 2)) != rows[:, 0].tolist() and (rows[:, 1] - rows[:, 0] == 1).all()
picks = np.random.choice([7, 8, 9], size=(40, 50), p=[0.25, 0, 0.75])
assert picks.shape == (40, 50) and not (picks == 8).any() and abs((picks == 9).mean() - 0.75) < 0.04
assert sorted(np.random.choice(6, 6, replace=False).tolist()) == list(range(6)) and np.random.choice(1) == 0

# %% a sparse regression, step by step
from mxnet.test_utils import *
assert 0.8 < rand_ndarray((1000, 10**7), "csr", 1e-7).data.size / 1000 <= 1
assert 30 < rand_ndarray((100, 3), "row_sparse", 0.5).indices.size < 70
features, truth = rand_ndarray((200, 10), "csr", 0.3), nd.arange(10).reshape((10, 1))
batches = mx.io.NDArrayIter(features, nd.dot(features, truth), 16, label_name="label")
weight = mx.sym.Variable("weight", stype="row_sparse", shape=(10, 1), init=mx.initializer.Normal(sigma=0.01))
net = mx.sym.LinearRegressionOutput(mx.sym.sparse.dot(mx.sym.Variable("data", stype="csr"), weight), mx.sym.Variable("label"), name="out")
model = mx.mod.Module(net, ["data"], ["label"], work_load_list=None)
model.bind(batches.provide_data, batches.provide_label)
model.init_params()
model.init_optimizer(optimizer=mx.optimizer.SGD(learning_rate=0.5, momentum=0.9, rescale_grad=1 / 16, multi_precision=True))
for epoch in range(15):
    batches.reset()
    for batch in batches:
        model.prepare(batch, sparse_row_id_fn=lambda batch: {"weight": batch.data[0].indices})
        model.forward_backward(batch)
        model.update()
assert_almost_equal(model.get_params()[0]["weight"].asnumpy(), truth.asnumpy(), atol=0.1)
assert str(batch) == "DataBatch: data shapes: [(16, 10)] label shapes: [(16, 1)]" and batches.num_data == 200 and not mx.fallbacks()

# %% predicting and scoring
outputs, number, batch = list(model.iter_predict(batches))[-1]
assert (outputs[0].shape, number, batch.pad) == ((8, 1), 12, 8) and model.output_shapes == [("out_output", (16, 1))]
heard = []
model.fit(batches, batches, "mse", validation_metric="mae", num_epoch=1,
          eval_batch_end_callback=lambda p: heard.append(p.nbatch), eval_end_callback=lambda p: heard.append(p.eval_metric.name))
assert heard == [*range(13), "mae"] and model.score(batches, mx.metric.PearsonCorrelation())[0][1] > 0.999
model.reshape([("data", (3, 10))], [("label", (3, 1))])
assert model.output_shapes == [("out_output", (3, 1))]
f1 = mx.metric.F1()
f1.update([nd.array([0, 1, 1])], [nd.array([[0.3, 0.7], [0, 1], [0.4, 0.6]])])
assert f1.get() == ("f1", 0.8)

# %% several inputs
named = mx.io.NDArrayIter({"b": nd.ones((4, 1)), "a": nd.zeros((4, 2))}, batch_size=2)
assert [d.name for d in named.provide_data] == ["a", "b"] and named.next().data[0].shape == (2, 2)

# %% writes to weights are seen
net = mx.sym.BatchNorm(mx.sym.Convolution(mx.sym.Variable("data"), kernel=(3, 3), num_filter=16, name="c"), name="bn").relu()
fused = mx.plan(net, data=(1, 16, 8, 8)).bind()
w, variance = fused.arg_dict["c_weight"], fused.aux_dict["bn_moving_var"]
for write in ["whole", "row", "view", "strided", "out", "state"]:
    old = fused.forward()[0].asnumpy()
    target, key = {"row": (w, 0), "view": (w.reshape(-1), slice(3, 700)), "strided": (w, (..., 1)), "state": (variance, ...)}.get(write, (w, ...))
    if write == "out":
        nd.negative(w, out=w)
    else:
        target[key] *= 2
    plain = net.bind(mx.cpu(), fused.arg_dict, aux_states=fused.aux_dict, passes={"preset": "none"}).forward()[0]
    assert np.allclose(fused.forward()[0], plain, atol=1e-3) and not np.allclose(old, plain, atol=1e-3), write

# %% schedules
assert list(map(mx.lr_scheduler.PolyScheduler(10, base_lr=1, pwr=2), [0, 5, 10, 99])) == [1, 0.25, 0, 0]
cosine = mx.lr_scheduler.CosineScheduler(14, base_lr=1, final_lr=0.2, warmup_steps=4)
np.testing.assert_almost_equal([cosine(updates) for updates in (0, 1, 4, 9, 14)], [0, 0.25, 1, 0.6, 0.2])

# %% groups of devices
with mx.AttrScope(ctx_group="left"):
    twice = mx.sym.Variable("x") * 2
assert twice.bind(mx.cpu(), [nd.ones(1)], None, "null", None, {"left": mx.cpu(1)}).forward()[0] == 2
