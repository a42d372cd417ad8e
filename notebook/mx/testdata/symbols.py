# %% names and listings
a, b = mx.sym.Variable("a"), mx.sym.var("b")
assert [s.name for s in (a + b, a + b, a * 2, 1 - a, a ** b, a > b, mx.sym.maximum(a, 1), mx.sym.dot(a, b), a.sum())] == [
    "_plus0", "_plus1", "_mulscalar0", "_rminusscalar0", "_power0", "_greater0", "_maximumscalar0", "dot0", "sum0"]
net = mx.sym.BatchNorm(mx.sym.FullyConnected(data=a, num_hidden=8, name="fc"), name="bn")
assert net.list_arguments() == ["a", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
assert net.get_internals()["fc_output"].name == "fc" and net.get_children()[0].name == "fc"
group = mx.sym.Group([net, mx.sym.split(b, 2, name="s")])
assert group.list_outputs() == ["bn_output", "s_output0", "s_output1"] and group.name is None
assert [len(group), len(group[1:]), [s.name for s in group]] == [3, 2, ["bn", "s", "s"]]
assert mx.sym.FullyConnected(a, None, b, 3, name="f").list_arguments() == ["a", "f_weight", "b"]
assert "fc = FullyConnected(a, fc_weight, fc_bias, num_hidden=8)" in net.debug_str()

# %% inference
net = mx.sym.FullyConnected(mx.sym.Variable("x"), num_hidden=8)
assert net.infer_shape(x=(2, 3)) == net.infer_shape((2, 3)) == ([(2, 3), (8, 3), (8,)], [(2, 8)], [])
assert net.infer_shape() == (None, None, None)
assert net.infer_shape_partial(x=(0, 3))[0] == [(0, 3), (8, 3), (8,)]
assert net.astype("int32").infer_type(x=np.float16)[:2] == ([np.float16] * 3, [np.int32])

# %% attributes and scopes
with mx.AttrScope(ctx_group="one"), mx.name.Prefix("p_"):
    net = mx.sym.FullyConnected(mx.sym.Variable("x", lr_mult=2, attr={"mood": "calm"}), num_hidden=1, wd_mult=0.5)
assert net.name == "p_fullyconnected0" and net.attr("ctx_group") == "one" and net.attr("nothing") is None
assert net.attr_dict()["x"] == {"__ctx_group__": "one", "__lr_mult__": "2", "mood": "calm"}
assert net.attr_dict()["p_fullyconnected0_weight"]["__wd_mult__"] == "0.5"
assert net.relu().list_attr() == {} and net.relu().name.startswith("relu")

# %% composition and files
x, y = mx.sym.Variable("x"), mx.sym.Variable("y")
composed = (x * 2)(x=y + mx.sym.full((1,), 1) + mx.sym.arange(1), name="twice")
assert composed.list_arguments() == ["y"] and composed.list_outputs() == ["twice_output"]
composed.save("c.json")
assert mx.sym.load("c.json").tojson() == mx.sym.load_json(composed.tojson()).tojson() == composed.tojson()
assert mx.sym.load("c.json").eval(y=mx.nd.array([3]))[0].asscalar() == 8

# %% analytic gradients
def check_gradients(f, gradients, rank, as_dicts, bulk):
    shape = tuple(np.random.randint(1, 5, size=rank).tolist())
    x, y, head = [np.random.uniform(1, 3, shape).astype("float32") for _ in range(3)]
    args, grads = [mx.nd.array(x), mx.nd.array(y)], [mx.nd.zeros(shape), mx.nd.zeros(shape)]
    pack = (lambda pair: dict(zip(["rhs", "lhs"], pair[::-1]))) if as_dicts else list
    ex = f(mx.sym, mx.sym.Variable("lhs"), mx.sym.Variable("rhs")).bind(
        mx.cpu(), pack(args), args_grad=pack(grads), passes={"bulk": bulk})
    np.testing.assert_allclose(ex.forward(is_train=True)[0], f(np, x, y), rtol=1e-5, atol=1e-6)
    ex.backward([mx.nd.array(head)])
    for got, want in zip(grads, gradients(x, y)):
        np.testing.assert_allclose(got, head * want, rtol=1e-5)

for f, gradients in [
    (lambda m, x, y: x + y, lambda x, y: (1, 1)), (lambda m, x, y: x - y, lambda x, y: (1, -1)),
    (lambda m, x, y: x * y, lambda x, y: (y, x)), (lambda m, x, y: x / y, lambda x, y: (1 / y, -x / y ** 2)),
    (lambda m, x, y: m.maximum(x, y), lambda x, y: (x > y, x < y)),
    (lambda m, x, y: m.minimum(x, y), lambda x, y: (x < y, x > y)),
]:
    for rank in (1, 2, 3):
        for as_dicts in (False, True):
            for bulk in (False, True):
                check_gradients(f, gradients, rank, as_dicts, bulk)

# %% requests
a, b = mx.sym.Variable("a"), mx.sym.Variable("b")
for request in (["add", "null"], {"a": "add"}):
    ex = (a * b).simple_bind(mx.cpu(), grad_req=request, a=(2,))
    for _ in range(3):
        ex.forward(is_train=True, a=[1, 2], b=np.array([3, 4]))
        ex.backward()
    assert ex.grad_dict["a"].asnumpy().tolist() == [9, 12] and ex.grad_arrays[1] is None
supplied = mx.nd.ones(2)
assert (a + 1).bind(mx.cpu(), {"a": supplied, "unused": supplied}).arg_dict["a"] is supplied

# %% executors
net = mx.sym.BatchNorm(mx.sym.FullyConnected(mx.sym.Variable("x"), num_hidden=2, name="fc"), name="bn")
ex = net.simple_bind(x=(4, 3))
ex.copy_params_from({"fc_weight": mx.nd.ones((2, 3)), "other": mx.nd.ones(1)}, allow_extra_params=True)
seen = {}
ex.set_monitor_callback(lambda name, array: seen.update({name: array.max().asscalar()}))
ex.forward(is_train=True, x=mx.nd.ones((4, 3)))
assert seen["fc_output"] == 3 and ex.output_dict["bn_output"] is ex.outputs[0]
np.testing.assert_allclose(ex.aux_dict["bn_moving_mean"], 0.3, rtol=1e-5)
smaller = ex.reshape(x=(2, 3))
ex.arg_dict["fc_weight"][:] = 5
assert smaller.outputs[0].shape == (2, 2) and smaller.arg_dict["fc_weight"].mean() == 5
assert "FullyConnected" in ex.debug_str() and ex.plan.flops > smaller.plan.flops > 0

# %% plans
net = mx.sym.Variable("data")
for _ in range(3):
    net = mx.sym.FullyConnected(net, num_hidden=1000).relu()
mx.passes(preset="mxnet", sharing=False, inplace=False)
count = lambda **passes: len(mx.plan(net, data=(8, 1000), passes=passes).buffers)
assert [count(), count(inplace=True), count(sharing=True), count(preset="mxnet")] == [6, 3, 2, 2]
huge = mx.plan(net, train=True, ctx=mx.gpu(), data=(10**8, 1000))
assert huge.bytes.arena > 10**12 and huge.bytes.gradients == 4 * (3 * 1001 * 1000 + 10**11)  # the weights and the head
assert [row.name for row in huge.compare()][-1] == "forward only" and huge.segments and huge.steps[0].op == "FullyConnected"
declared = mx.sym.SoftmaxOutput(mx.sym.Variable("data", shape=(2, 256)))
totals = [mx.plan(declared, train=True, data=(batch, 256)).bytes.total for batch in (37, 38)]
assert [mx.plan(declared, train=True).largest_batch(limit) for limit in (totals[0], f"{totals[1] - 1}")] == [37, 37]
plain, adam, half = [mx.plan(net, train=True, data=(8, 1000), **more).bytes for more in ({}, {"optimizer": "adam"}, {"dtype": "float16"})]
assert adam.total - plain.total == adam.optimizer == 2 * 4 * 3 * 1001 * 1000 and half.variables == plain.variables / 2
[fallback] = mx.plan(mx.sym.exp(mx.sym.Variable("s")), s=(2, 2), stype_dict={"s": "csr"}).fallbacks
assert (fallback.op, fallback.in_stypes, fallback.bytes) == ("exp", ["csr"], 16) and fallback.line > 0

# %% a saved symbol holds its operators' default initializers
saved = mx.sym.LeakyReLU(mx.sym.Variable("x"), act_type="prelu", name="act").tojson()
assert mx.sym.load_json(saved).attr_dict()["act_gamma"] == {"__init__": '["Constant", {"value": 0.25}]'}
