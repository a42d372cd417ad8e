# %% [markdown]
# # Bring your own model
#
# Four questions to ask of any network: where its work is, what fusion does, whether it still agrees, and what fits.
#
# MobileNetV2 stands in for a first round. Then drop an `.onnx` file, or a `-symbol.json`, on this page. A new cell opens
# it, with a guess at the input's shape. Put the file's name and that shape in the cell below, and go round again.

# %%
import mxnet as mx
from zoo import mobilenet
mx.passes(preset="default")

file = None  # or "model.onnx", or "model-symbol.json"
shapes = {"data": (1, 3, 224, 224)}

net = mx.sym.load(file) if file else mobilenet.network()
plan = mx.plan(net, **shapes)
plan

# %% [markdown]
# ## Where is the work?
#
# Time goes into arithmetic, and into moving bytes. With fusion off, every operator reads its inputs from memory and
# writes its output back.
#
# **Predict:** the convolutions do nearly all the arithmetic. What share of the bytes do they write?
#
# **Try:** count `bytes`.

# %%
what = mx.choice("count", "flops", ["flops", "bytes"])
unfused = mx.plan(net, passes={"fuse": False}, **shapes)

totals = {}
for step in unfused.steps:
    amount = getattr(step, what)
    totals[step.op] = totals.get(step.op, 0) + amount
whole = max(1, sum(totals.values()))
shares = {op: round(100 * totals[op] / whole, 1)
          for op in sorted(totals, key=totals.get)[::-1]}
mx.viz.bars(list(shares.items())[:6], ["operator", "%"])

# %% [markdown]
# > **Answer**
# >
# > In MobileNetV2, about a third. BatchNorm and clip do next to no arithmetic, and each writes nearly as much. FLOPs
# > alone are a poor guide to time.
#
# ## What does fusion remove?
#
# **Predict:** in inference, BatchNorm is a fixed scale and shift for each channel. How many of its nodes must run?
#
# **Try:** click in the first cell, and turn **fuse** off and on. Watch the map, and press **Measure** each time.
#
# > **Answer**
# >
# > None. Each is folded into the convolution before it, and so is the clip after it. The step writes less than half the
# > bytes. In your own model, `fuse` on the **Passes** tab tells what was left alone, and why.
#
# ## Does it still agree?
#
# Never trust an optimizer that you have not checked. This runs the model with every pass off and with the defaults, on
# the same made-up weights and input.

# %%
def outputs(preset):
    plan = mx.plan(net, passes={"preset": preset}, **shapes)
    return plan.bind().forward()[0].asnumpy()

if mx.choice("run it", "no", ["no", "yes"]) == "yes":
    plain, optimized = outputs("none"), outputs("default")
    gap = abs(plain - optimized).max() / abs(plain).max()
    print(f"They differ by {gap:.1g} of the largest.")

# %% [markdown]
# They differ by rounding, since float32 addition depends on its order. The **Compare** tab does this for any two plans.
#
# ## What fits?
#
# **Predict:** Adam keeps two more numbers for every weight, where plain SGD keeps none. How much smaller is the largest
# batch that trains in 1 GB?
#
# **Try:** choose each. Then click in the cell, and choose the `mxnet` preset in the inspector.

# %%
mx.passes(preset="default")
optimizer = mx.choice("with", "-", ["-", "sgd", "adam"])
if optimizer != "-":
    training = mx.plan(net, train=True, **shapes,
                       optimizer=optimizer)
    largest = training.largest_batch("1GB")
    print("The largest batch is", largest)

# %% [markdown]
# > **Answer**
# >
# > Hardly at all, here: the weights are 14 MB, and the rest is activations. The planner matters far more, with over
# > twice the batch of MXNet's. For a model that is mostly weights, such as a large transformer, it is the other way round.
#
# ## From a terminal
#
#     glassnet plan model.onnx --shape input=1,3,224,224 --html report.html
#     glassnet bench model.onnx --shape input=1,3,224,224
#     glassnet run model.onnx --input input=photo.jpg --output scores.npz
