# %% [markdown]
# # Resources by dispatch mode
#
# One optimizer, two kernels: what lazy sparse momentum saves, what it changes, and what it must borrow.
#
# Below is a weight with 8 rows, over 24 steps of SGD with momentum. Each step has a gradient for one row only, as
# when rows are words and a batch holds few of them. The picture shows how far each row moves (down) at each step (across).

# %%
import time
import mxnet as mx
import numpy as np
from mxnet.nd.sparse import row_sparse_array
STYPES = ["default", "row_sparse"]

stype = mx.choice("gradient", "default", STYPES)
weight, momentum = mx.nd.zeros((8, 1)), mx.nd.zeros((8, 1))
moves = np.zeros((8, 24))
for step in range(24):
    push = row_sparse_array(([[1]], [step % 8]), (8, 1))
    old = weight.copy()
    mx.nd.sgd_mom_update(
        weight, push.tostype(stype), momentum, out=weight,
        lr=1, momentum=0.7, lazy_update=True)
    moves[:, step] = (old - weight).asnumpy().ravel()
mx.viz.show(moves, "heatmap", "Movement")

# %% [markdown]
# ## Lazy is not the same
#
# Each push leaves a tail: momentum keeps a row moving after its gradient has gone. The gradient is mostly zeros, so
# let us store it as *row_sparse*, which lists only the rows that are not.
#
# **Predict:** the gradient's values stay the same. Does the picture?
#
# **Try:** choose `row_sparse` above.
#
# > **Answer**
# >
# > No: the tails are gone. Storage types choose the kernel, and the sparse kernel is *lazy*: it visits only the rows
# > that the gradient stores. The others neither move nor lose momentum. This is a different optimizer, and
# > `lazy_update=False` brings the tails back.
#
# Why accept that? Here is one update of an embedding with 50,000 rows, of which a batch touches 100.

# %%
table = mx.nd.zeros((50_000, 16))
velocity = table.copy()
rows = np.ones((100, 16)), 500 * np.arange(100)
sparse = row_sparse_array(rows, table.shape)

def microseconds(gradient, lazy):
    def update():
        mx.nd.sgd_mom_update(
            table, gradient, velocity, out=table, lr=0.1,
            momentum=0.9, lazy_update=lazy).wait_to_read()
    update()  # the first call prepares the kernel
    start, count = time.time(), 0
    while count < 3 or time.time() < start + 0.03:
        update()
        count += 1
    return round((time.time() - start) / count * 1e6)

dense = sparse.tostype("default")
mx.viz.bars([("dense", microseconds(dense, False)),
             ("row_sparse", microseconds(sparse, False)),
             ("lazy", microseconds(sparse, True))],
            ["update", "µs"])

# %% [markdown]
# ## What each kernel borrows
#
# The choice of kernel is the node's *dispatch mode*: `fcompute` for dense arrays, `fcompute_ex` for sparse ones, and
# `fcompute_fallback` for the dense kernel on dense copies. Kernels do not allocate. One that needs scratch memory asks
# the plan for the resource `temp_space`, and all that ask share one.
#
# This graph updates four separate weights. The last column lists the updates that each must wait for.

# %%
mx.passes(preset="mxnet", bulk=False)
stype = mx.choice("gradients", "default", STYPES)

def update(name):
    weight = mx.sym.var(f"{name}_w", shape=(1000, 16))
    gradient = mx.sym.var(f"{name}_g", stype=stype)
    momentum = mx.sym.var(f"{name}_m")
    return mx.sym.sgd_mom_update(weight, gradient, momentum,
                                 lr=0.1, name=name)

updates = mx.sym.Group([update(name) for name in "abcd"])
executor = updates.simple_bind(grad_req="null")
steps = executor.plan.steps
mx.viz.table([(step.node, step.dispatch, step.resources,
               [steps[i].node for i in operation.after])
              for step, operation
              in zip(steps, executor.operations)],
             ["update", "dispatch", "resources", "after"])

# %% [markdown]
# **Predict:** the four updates have no array in common, so four cores could run them at once. Can they still, with
# row_sparse gradients?
#
# **Try:** choose `row_sparse`, and look at the table and at the workspace in the memory map.
#
# > **Answer**
# >
# > No. Under `fcompute_ex` the operator asks for temp space. To the engine that is one more array, which all four
# > write, so each waits for the one before.
# >
# > That is why an operator may state its resources *by dispatch mode*. If it could state them only once, it would have
# > to ask for the most that any of its kernels needs, and the dense updates of every model would queue for memory that
# > they never touch.
#
# **Try:** go back to `default` gradients, and give the momentum variable `stype="row_sparse"`. Which dispatch mode do
# you get, and what is its temp space for?
#
# > **Answer**
# >
# > `fcompute_fallback`. No kernel takes that mixture, so the temp space holds a dense copy of the momentum, all 64,000
# > bytes of it, which is converted back after every update.
#
# Next: [Layouts](?example=layouts).
