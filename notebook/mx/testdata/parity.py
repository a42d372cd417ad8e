# Prints results that depend on MXNet's and NumPy's argument conventions. parity.txt is the output of this script under
# MXNet 1.9.1 and NumPy 1.23, without MXNet's warnings about the learning rate.
import mxnet as mx
import numpy as np

def show(label, *values):
    "Prints arrays and numbers with five significant digits."
    def format_value(value):
        if isinstance(value, mx.nd.NDArray):
            value = value.asnumpy()
        if isinstance(value, np.ndarray):
            return "[" + " ".join(format_value(float(x)) for x in value.ravel().tolist()) + "]"
        return f"{value + 0.0:.5g}" if isinstance(value, float) else str(value)
    print(label + ":", *[format_value(value) for value in values])

def bind_module(net, *inputs, **options):
    module = mx.mod.Module(net, data_names=[name for name, _ in inputs], label_names=None)
    module.bind(list(inputs), **options)
    return module

def show_params(label, module):
    for arrays in module.get_params():
        for name in sorted(arrays):
            show(f"{label} {name}", arrays[name])

def get_error(function):
    try:
        function()
    except Exception:
        return "error"
    return "accepted"

var = mx.sym.Variable
data = var("data")

# Operators' initializers apply by input index, and a variable's own takes precedence.
for label, net in [
    ("prelu", mx.sym.LeakyReLU(data, var("slope"), act_type="prelu")),
    ("own", mx.sym.LeakyReLU(data, var("slope", init=mx.init.Constant(3)), act_type="prelu")),
    ("batchnorm", mx.sym.BatchNorm(data, moving_mean=var("m"), moving_var=var("v"), name="bn")),
    ("sync", mx.sym.contrib.SyncBatchNorm(data, moving_mean=var("m"), moving_var=var("v"), key="k", name="bn")),
    ("scale 2", mx.sym.UpSampling(data, var("w"), scale=2, sample_type="bilinear", num_filter=2, num_args=2)),
    ("scale 3", mx.sym.UpSampling(data, var("w"), scale=3, sample_type="bilinear", num_filter=2, num_args=2)),
    ("range", mx.sym.broadcast_add(data, var("a_min", shape=(1,)) + var("a_max", shape=(1,)))),
]:
    module = bind_module(net, ("data", (1, 2, 2, 2)))
    module.init_params(mx.init.Constant(7))
    show_params(label, module)

# Schedulers, and the base rate that each optimizer assigns to them.
schedulers = [
    lambda: mx.lr_scheduler.FactorScheduler(2, 0.5, 0.002, 0.3, 2, 0.1),
    lambda: mx.lr_scheduler.MultiFactorScheduler([1, 3], 0.5, 0.3, 2, 0.1, "constant"),
    lambda: mx.lr_scheduler.PolyScheduler(4, 0.3),
    lambda: mx.lr_scheduler.CosineScheduler(4, 0.3, 0.1),
]
names = ["sgd", "nag", "adam", "adagrad", "rmsprop", "ftrl"]
for name in names:
    for options in [{}, {"learning_rate": 0.7}]:
        for create_scheduler in schedulers:
            scheduler = create_scheduler()
            mx.optimizer.create(name, lr_scheduler=scheduler, **options)
            show(f"{name} {len(options)}", np.array([scheduler(count) for count in range(6)]))

def show_updates(label, optimizer):
    weight, update = mx.nd.array([1, -2]), mx.optimizer.get_updater(optimizer)
    for _ in range(3):
        update(0, mx.nd.array([3, -0.25]), weight)
    show(label, weight)

for name in names:
    for key, value in [("clip_gradient", 0), ("clip_gradient", 0.5), ("clip_gradient", None), ("begin_num_update", 5), ("wd", 0.5)]:
        show_updates(f"{name} {key}={value}", mx.optimizer.create(name, **{key: value}))
for optimizer in [
    mx.optimizer.SGD(0.5), mx.optimizer.NAG(0.5), mx.optimizer.Adam(0.1, 0.5, 0.75, 0.25), mx.optimizer.AdaGrad(2),
    mx.optimizer.RMSProp(0.1, 0.5, 0.9, 0.25, False, 1.5), mx.optimizer.RMSProp(clip_weights=0), mx.optimizer.RMSProp(clip_weights=None),
    mx.optimizer.Ftrl(0.1, 0.5, 2), mx.optimizer.SGD(wd=1, param_idx2name={0: "x_bias"}),
    mx.optimizer.SGD(param_idx2name={0: "w"}, sym=var("w", lr_mult=3)),
    mx.optimizer.SGD(begin_num_update=4, lr_scheduler=mx.lr_scheduler.FactorScheduler(2, 0.5)),
]:
    show_updates("options", optimizer)
show("set_learning_rate", get_error(lambda: mx.optimizer.SGD(lr_scheduler=schedulers[0]()).set_learning_rate(1)))

# Multipliers and the batch axis in a Module.
def show_step(label, optimizer, options=(), weight=None, description=("data", (2, 1))):
    layer = mx.sym.FullyConnected(data, weight, num_hidden=1, flatten=False, name="fc")
    module = bind_module(mx.sym.MakeLoss(layer), description)
    module.init_params(arg_params={"fc_weight": mx.nd.ones((1, 1)), "fc_bias": mx.nd.ones(1)})
    module.init_optimizer(optimizer=optimizer, optimizer_params=options)
    module.forward_backward(mx.io.DataBatch([mx.nd.ones(description[1])]))
    module.update()
    show_params(label, module)

decay = {"learning_rate": 0.25, "wd": 0.5}
show_step("by name", "sgd", decay)
show_step("attr", "sgd", decay, var("fc_weight", attr={"lr_mult": "2", "wd_mult": "0"}))
show_step("TNC", "sgd", decay, description=mx.io.DataDesc("data", (8, 2, 1), layout="TNC"))
for rates, decays in [({}, {}), ({1: 0}, {0: 3}), ({"fc_weight": 2}, {"fc_bias": 0}), ({0: 0, "fc_weight": 2}, {})]:
    optimizer = mx.optimizer.SGD(rescale_grad=0.5, **decay)
    optimizer.set_lr_mult({0: 9, 1: 9})
    optimizer.set_lr_mult(rates)
    optimizer.set_wd_mult(decays)
    show_step("object", optimizer)

# Parameters that are missing or extra.
normalized = mx.sym.BatchNorm(data, name="bn")
arguments, extra = {"bn_gamma": mx.nd.ones(1) * 2, "bn_beta": mx.nd.ones(1)}, {"other": mx.nd.ones(1)}
module = bind_module(normalized, ("data", (2, 1)))
module.init_params(arg_params={**arguments, **extra})
show_params("aux_params=None", module)
states = module.get_params()[1]
show("extra", *[get_error(lambda: module.set_params({**arguments, **extra}, states, **options))
                for options in [{}, {"allow_missing": True}, {"allow_missing": True, "allow_extra": True}]])
show("missing", get_error(lambda: module.set_params(arguments, {})))
module.init_params(None, {}, {}, allow_missing=True, force_init=True)
show_params("initializer=None", module)

module.bind([("data", (5, 1))])
show("second bind", module.data_shapes[0].shape)
module.bind([("data", (5, 1))], None, True, False, True, None, "add")
show("force_rebind", module.data_shapes[0].shape, module.data_shapes[0].layout)
module.forward(mx.io.DataBatch([mx.nd.ones((5, 1))]))
show("merge_multi_context", module.get_outputs(merge_multi_context=False)[0][0].shape)

module = bind_module(mx.sym.identity(data), mx.io.DataDesc("data", (1,), "int32"), for_training=False)
module.init_params()
module.forward(mx.io.DataBatch([mx.nd.array([2**24 + 1], dtype="int32")]))
show("integer input", int(module.get_outputs()[0].asscalar()))

# Iterators.
for batch in mx.io.NDArrayIter(np.arange(3), batch_size=8):
    show("large batch", batch.data[0], batch.pad)
show("discarded", len(list(mx.io.NDArrayIter(np.arange(3), batch_size=8, last_batch_handle="discard"))))
show("index", mx.io.DataBatch([mx.nd.ones(1)], None, 0, [4], 9).index)

# Metrics.
batches = [([0, 1, 1], [[0.3, 0.7], [0, 1], [0.6, 0.4]]), ([0, 0], [[0, 1], [0.5, 0.5]]), ([0], [[1, 0]])]
def count_rows(label, prediction):
    return len(label)
for metric in [
    mx.metric.create("f1"), mx.metric.F1("micro", None, None, "micro"), mx.metric.create("ce", 0.5), mx.metric.NegativeLogLikelihood(0.25, "n"),
    mx.metric.Perplexity(None), mx.metric.TopKAccuracy(2, "top"), mx.metric.create(["acc", "f1"], name="shared"),
    mx.metric.create(count_rows, name="rows"), mx.metric.CompositeEvalMetric(["acc", "ce"], "both"),
]:
    for labels, scores in batches:
        metric.reset_local()
        metric.update([mx.nd.array(labels)], [mx.nd.array(scores)])
    for name, value in metric.get_name_value() + metric.get_global_name_value():
        show(f"{metric.name} {name}", float(value))
metric = mx.metric.Accuracy(axis=-1)
metric.update([mx.nd.array([[1, 1]])], [mx.nd.array([[[0, 1], [5, 6]]])])
show("axis=-1", float(metric.get()[1]))
metric = mx.metric.create("pearsonr")
metric.update([mx.nd.array([1, 2, 4])], [mx.nd.array([1, 3, 2])])
show("pearsonr", float(metric.get()[1]))
show("option of another metric", get_error(lambda: mx.metric.create("mse", top_k=2)))

show("lambda", mx.metric.create(lambda label, prediction: 0).name)

heads = mx.sym.Group([mx.sym.LinearRegressionOutput(data * scale, name=name) for name, scale in [("a", 1), ("b", 10)]])
module = mx.mod.Module(heads, label_names=["a_label", "b_label"])
examples = mx.io.NDArrayIter(np.ones((2, 1)), {"a_label": np.zeros(2), "b_label": np.ones(2) * 3}, 2)
module.bind(examples.provide_data, examples.provide_label, for_training=False)
module.init_params()
for outputs, labels in [(["b_output"], ["a_label"]), (["b_output", "a_output"], None)]:
    metric = mx.metric.create("mae", output_names=outputs, label_names=labels)
    show("selection", float(module.score(examples, metric)[0][1]))
    module.update_metric(metric, [mx.nd.ones(2), mx.nd.ones(2) * 20])
    show("update_metric", float(metric.get()[1]))

for auto_reset in [True, False]:
    module, scores = mx.mod.Module(mx.sym.LinearRegressionOutput(mx.sym.FullyConnected(data, num_hidden=1), name="softmax")), []
    def record_score(param):
        scores.append(float(param.eval_metric.get()[1]))
    module.fit(mx.io.NDArrayIter(np.zeros((5, 1)), np.arange(5)), eval_metric="mae", num_epoch=1, initializer=mx.init.Zero(),
               optimizer_params={"learning_rate": 0}, batch_end_callback=[record_score, mx.callback.Speedometer(1, 2, auto_reset)])
    show(f"auto_reset={auto_reset}", *scores)

# Positional arguments.
def get_dtype_name(value):
    return np.dtype(value.infer_type()[1][0] if isinstance(value, mx.sym.Symbol) else value.dtype).name
for package in [mx.nd, mx.sym]:
    show("samplers", *[get_dtype_name(sample) for sample in [
        package.random.uniform(0, 1, (2,), "float64"), package.random.normal(0, 1, (2,), "float16"), package.random.randint(0, 5, (2,), "int64")]])
show("constants", *[get_dtype_name(constant) for constant in [
    mx.sym.zeros((2,), "int32"), mx.sym.ones(2, "float64"), mx.sym.eye(2, 3, 1, "float16"), mx.sym.full((2,), 3, "int8"),
    mx.sym.arange(0, 4, 1, 1, False, "range", "int32"), mx.nd.arange(0, 4, 1, 1, None, mx.cpu(), "int32")]])
show("ctx", mx.nd.eye(2, 2, 0, mx.cpu(1)).context, mx.nd.random.uniform(0, 1, 2, "float32", mx.cpu(2)).context)
out = mx.nd.zeros(2)
mx.nd.random.uniform(3, 3, 2, "float32", None, out)
show("out", out)
show("Convolution", mx.sym.Convolution(data, None, None, (3, 3), (1, 1), (1, 1), (0, 0), 4, 1, 512, True, name="c").list_arguments())
net = mx.sym.Deconvolution(data, None, None, (3, 3), (2, 2), (1, 1), (0, 0), (1, 1), (), 4)
show("Deconvolution", net.infer_shape(data=(1, 1, 2, 2))[1])
show("attribute in attr", mx.sym.FullyConnected(data, num_hidden=1, attr={"no_bias": "True"}, name="f").list_arguments())
show("num_args", get_error(lambda: mx.nd.concat(out, out, dim=0, num_args=3)))
show("NumPy shape", mx.nd.ones((1, 3)).broadcast_to(np.array([2, 3])).shape, mx.nd.ones((1, 3)).broadcast_to(shape=np.array([4, 3])).shape)

# Index arrays broadcast, for reading and for writing.
for cube in [np.arange(24).reshape(2, 3, 4), mx.nd.arange(24).reshape(2, 3, 4)]:
    for key in [([[0], [1]], [[0, 2]]), ([[1], [0]], slice(None), [3, 0, 1]), (1, [[2], [0]], [1, 3]), ([1], [[0], [2]], [[[3]], [[1]]])]:
        show("index", cube[key].shape, cube[key])
    cube[[[0], [1]], [[0, 2]], [1]] = -1
    show("assigned", cube)

# NumPy.
matrix = np.array([[3.0, -4.0, 1.0], [0.0, 2.0, -2.0]])
show("dtype", np.sum(matrix / 2, 0, np.int32), matrix.mean(1, np.float32).dtype, np.array([100, 100], dtype="int8").sum(None, np.int8))
show("keepdims", np.sum(matrix, 0, None, None, True).shape, np.max(matrix, 1, None, True).shape)
show("ddof", np.var(matrix, 1, None, None, 1), float(matrix.std(ddof=1)))
show("eye", np.eye(2, 3, 1), np.eye(3, 2, -1, int).dtype, np.identity(2, int).dtype)
show("linspace", np.linspace(0, 1, 4, False), np.linspace(-1, 2, 3, True, False, int), np.linspace(2, 3, 1))
for order in [None, 1, np.inf]:
    show("norm", float(np.linalg.norm(matrix, order)), np.linalg.norm(matrix, order, 1), np.linalg.norm(matrix, order, 0, True).shape)
show("vector norm", *[float(np.linalg.norm([3, 0, -4], order)) for order in [0, 2, 3, -np.inf]], float(np.linalg.norm(matrix, "fro")))
large = np.array([2**53, 2**53 + 1, -2**62, -2**62 - 1])
show("int64", large.argmax(), large.argmin(), large.argsort().tolist(), large.round().tolist(), large[:2].dot(np.array([0, 1])),
     np.array_equal(large[:1], large[1:2]))
nan = np.array([np.nan])
show("NaN", np.allclose(nan, nan), np.allclose(nan, nan, 0, 0, True), get_error(lambda: np.testing.assert_allclose(nan, nan)))
