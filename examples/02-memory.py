# %% [markdown]
# # Where memory goes
#
# Inception-BN under MXNet's five classic settings, and then down to a third of its best.
#
# This plans one training step on 32 images, with every memory pass off: each value has its own buffer, 3826 MiB of
# them. The weights are only 43 MiB. Planning allocates nothing, so it works at any size, even in a browser.

# %%
import mxnet as mx
from zoo import inception_bn
mx.passes(preset="mxnet", inplace=False, sharing=False)

net = inception_bn.network()
images = (32, 3, 224, 224)
plan = mx.plan(net, grad_req="write", data=images)
print(plan.bytes.intermediate // 2**20, "MiB of values")

# %% [markdown]
# ## MXNet's two passes
#
# **inplace** lets an operator overwrite an input that nothing reads later, as a ReLU can. **sharing** hands the buffer
# of any dead value to a later one.
#
# **Predict:** which saves more? And do their savings add up?
#
# **Try:** turn on each by itself, and then both. Read the figure under the cell.
#
# > **Answer**
# >
# > Sharing: it leaves 1504 MiB, against 2787 with inplace. Both together leave 1340, so the savings do not add up:
# > mostly they remove the same buffers.
#
# **Predict:** what is in the memory that remains?
#
# **Try:** on the **Memory** tab, click a few of the long blocks and read who keeps them alive. Then change
# `grad_req="write"` to `grad_req="null"`, which drops the backward pass.
#
# > **Answer**
# >
# > Forward values that the backward pass will read: without it, 242 MiB are enough. That is why the map is a hill.
# > Values pile up on the way forward, and are released in the opposite order on the way back.
#
# These five figures are MXNet 1.5.1's own, to the byte. Here they are together.

# %%
if mx.choice("show them", "no", ["no", "yes"]) == "yes":
    classic = mx.plan(net, grad_req="write", data=images,
                      passes={"preset": "mxnet"})
    display(classic.compare())

# %% [markdown]
# ## Below MXNet
#
# From here on, watch the **Arena**, which also counts the kernels' scratch memory. Beside it is the **Lower bound**:
# the most bytes that are alive at one moment. No choice of addresses can do better than that.

# %%
mx.passes(preset="mxnet")
mx.plan(net, grad_req="write", data=images)

# %% [markdown]
# MXNet reuses whole buffers, so a small value may sit in a large one. But every lifetime is known in advance. A planner
# can give each value an exact address, as if packing rectangles.
#
# **Predict:** can such a planner halve the arena?
#
# **Try:** click in the cell above, and set **planner** to `heuristic`.
#
# > **Answer**
# >
# > No. It comes within 1% of the lower bound, which saves less than a third. To go further, fewer values must be alive:
# > we have to change the graph.
#
# Each layer is a convolution, a BatchNorm and a ReLU, and the backward pass reads values from all three.
#
# **Predict:** which of those could it do without?
#
# **Try:** turn on **layout** and **fuse**, and then **lean**. On the **Passes** tab, `lean` gives its reasons.
#
# > **Answer**
# >
# > All but the convolution's output. **fuse** makes one operator of BatchNorm and ReLU, so the value between them never
# > exists. **lean** drops that operator's result too, and computes it again when the backward pass needs it. That
# > costs under 2% more arithmetic, and the arena is now less than a third of MXNet's.
#
# ## The whole way down
#
# Each row adds one switch to those above it. The `default` preset has them all.
#
# **Predict:** **slicing** runs a few images of the batch at a time. Will it help in training, in inference, or in both?

# %%
WALK = {"preset": "mxnet", "planner": "heuristic",
        "layout": "on", "fuse": "on", "ordering": "on",
        "lean": "on", "slicing": "on"}
REQUESTS = {"training": "write", "inference": "null"}

purpose = mx.choice("walk for", "-", ["-", *REQUESTS])
if purpose != "-":
    settings, arenas = {}, {}
    for switch, value in WALK.items():
        settings[switch] = value
        plan = mx.plan(net, data=images, passes=settings,
                       grad_req=REQUESTS[purpose])
        arenas[switch] = plan.bytes.arena // 2**20
    rows = [(s, WALK[s], arenas[s]) for s in WALK]
    display(mx.viz.bars(rows, ["switch", "", "MiB"]))

# %% [markdown]
# > **Answer**
# >
# > Only in inference, where it divides the arena by more than four. In training, BatchNorm takes its mean over the
# > whole batch, so no image can go on until all have arrived. Slicing there would change the result, and no pass may.
#
# The **Compare** tab walks down the same way for any network.
#
# Next: [Shared weights and add-to](?example=shared-weights).
