# %% [markdown]
# # Shared weights and add-to
#
# Why an unrolled LSTM can need far more memory for gradients than it has weights, and two ways out.
#
# An LSTM applies the same two matrices, 8 MiB in all, at every time step. By the chain rule, the gradient of a shared
# weight is a *sum*, with one contribution from each use. The plan below does that in the plainest way: it computes
# every contribution, and then adds them all up with one `add_n`. Each orange block in the map is a contribution, waiting.

# %%
import mxnet as mx
import numpy as np
from zoo import lstm
mx.passes(preset="mxnet", addto=False, grad_sum_cap=100)

def plan_for(steps, width=512, **passes):
    net = lstm.network(steps, width, words=100)
    return mx.plan(net, train=True, data=(8, steps),
                   passes=passes)

plan_for(mx.slider("steps", 16, 2, 64))

# %% [markdown]
# ## Unroll further
#
# **Predict:** at 16 steps the intermediate values take about 128 MiB. At 32 steps there is not one more weight. What
# do they take then?
#
# **Try:** move the slider to 32.
#
# > **Answer**
# >
# > Twice as much. Every step leaves a contribution of 8 MiB, the size of the weights, and `add_n` cannot start until
# > the last exists. The activations, which usually fill an arena, are a few percent of this one.
#
# ## Keep a running sum
#
# Addition does not need all its terms at once. `grad_sum_cap` is the number of contributions from which the planner
# adds them one at a time. MXNet's value is 8.
#
# **Predict:** how many copies of a weight's gradient must then exist at one time?
#
# **Try:** change `grad_sum_cap=100` to `grad_sum_cap=8`, and run the cell.
#
# > **Answer**
# >
# > Two: the sum so far, and the newest contribution. Memory falls more than tenfold.
#
# ## Add straight into the sum
#
# Each contribution is still written to a buffer, only to be read back by the addition. But every operator takes a
# *request* with each output: `write` it, or `add` it to what is there.
#
# **Predict:** if the backward operators are asked to `add`, how many MiB of intermediate values go?
#
# **Try:** turn **addto** on. Then open **Passes** and choose `addto` to read its decisions.
#
# > **Answer**
# >
# > 8 MiB: the newest contribution's buffers. The additions are skipped too, since their result is already in place.
# > The arena falls by less where a kernel can only overwrite, and so adds by way of temp space.
#
# ## A cliff
#
# **Predict:** with both remedies on, which needs more memory: 7 steps, or 32?
#
# **Try:** move the slider to 7.
#
# > **Answer**
# >
# > 7 steps need more than three times as much. Seven contributions are below the cap, so they go back to one `add_n`.
# > The cap is a guess that short sums are cheap, and it counts contributions where it should count bytes. Heuristics
# > in real systems have such cliffs, and only a plan shows them.
#
# ## The whole picture
#
# Choose **yes** to plan all three ways at many lengths.

# %%
WAYS = {"one add_n": dict(grad_sum_cap=100, addto=False),
        "running sum": dict(grad_sum_cap=8, addto=False),
        "add-to": dict(grad_sum_cap=8, addto=True)}

if mx.choice("draw", "no", ["no", "yes"]) == "yes":
    for way, passes in WAYS.items():
        for steps in [2, 4, 7, 8, 12, 16]:
            size = plan_for(steps, **passes).bytes.arena
            mx.viz.point(way, steps, size // 2**20,
                         chart="MiB, by steps")

# %% [markdown]
# A pass may move bytes, but it must not change the answer. This runs a small LSTM all three ways, and compares.

# %%
def gradient(way):
    executor = plan_for(9, width=16, **WAYS[way]).bind()
    executor.forward(is_train=True)
    executor.backward()
    return executor.grad_dict["h2h_weight"].asnumpy()

if mx.choice("compare", "no", ["no", "yes"]) == "yes":
    gradients = {way: gradient(way) for way in WAYS}
    for way, g in gradients.items():
        error = abs(g - gradients["one add_n"]).max()
        print(f"{way}: differs by at most {error:.1g}")

# %% [markdown]
# They agree, at least to rounding. The same sum arises wherever a value is read twice: tied embeddings, Siamese towers, and
# every residual connection.
#
# Next: [The storage fallback](?example=fallback).
