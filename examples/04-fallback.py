# %% [markdown]
# # The storage fallback
#
# Find and fix the operators that make a sparse click-through model dense.
#
# A click-through model has millions of features, and one example has a handful of them. Here are 24 made-up examples
# with 4 features each, out of only 100. A *csr* matrix stores the dots and nothing else.

# %%
import time
import mxnet as mx
import numpy as np

def examples(count, features, groups=20):
    "One feature from each group. Odd ones favour a click."
    np.random.seed(0)
    size = min(100, features // groups)
    picks = np.random.randint(size, size=(count, groups))
    clicks = (picks % 2).sum(axis=1) > groups // 2
    columns = picks + features // groups * np.arange(groups)
    starts = groups * np.arange(count + 1)
    parts = np.ones(columns.size), columns.ravel(), starts
    shape = count, features
    return mx.nd.sparse.csr_matrix(parts, shape), clicks

examples(24, 100, groups=4)[0]

# %% [markdown]
# ## Find the culprit
#
# With ten million features and 20 to an example, a batch of 256 stores 5,120 numbers. Yet the model below plans an
# arena of many GiB.
#
# An operator that has no kernel for sparse input does not fail. It *falls back*: it makes a dense copy, and runs its
# dense kernel on that. The result is right, which is why nobody notices.
#
# **Predict:** the graph marks the operators that fall back. How large is the first one's dense copy?

# %%
mx.passes(preset="default")
features = 10**mx.slider("log10(features)", 7, 4, 8)

counts = mx.sym.Variable("data", stype="csr")
cleaned = mx.sym.maximum(counts * 0.5, 0)
squashed = mx.sym.log(cleaned + 1)

weight = mx.sym.Variable("weight", stype="row_sparse",
                         shape=(features, 1))
score = mx.sym.dot(squashed, weight, name="score")
net = mx.sym.LogisticRegressionOutput(score, name="click")
plan = mx.plan(net, train=True, data=(256, features))
plan

# %% [markdown]
# **Try:** click in the cell, and open the inspector's **Log** tab. Then replace that operator: max(x, 0) has a
# better-known name.
#
# > **Answer**
# >
# > 256 × 10,000,000 floats are 9.5 GiB. `maximum` could have kept the zeros absent, but nobody wrote that kernel.
# > `mx.sym.relu(counts * 0.5)` has one.
#
# ## The one that the log does not name
#
# The arena is still huge, and the log now blames only `score` and its gradient. But `dot` is made for csr input.
#
# **Try:** in the graph, sparse edges are green and dashed. Follow them down from `data` until they stop. Can you
# compute the same function without leaving them?
#
# > **Answer**
# >
# > They stop at `+ 1`, which turns every absent zero into a one. That is no fallback, since a dense result is the only
# > right one. `score` is merely its victim, so look upstream of what a log names.
# >
# > An operator can keep an array sparse only if it maps 0 to 0. `+ 1` and `log` do so *together*, and have a name
# > together: write `mx.sym.log1p(cleaned)`. The next cell then trains.

# %%
if plan.fallbacks:
    print("Not training yet. Fix the model above.")
else:
    x, y = examples(4096, features)
    batches = mx.io.NDArrayIter(x, y, batch_size=256)
    model = mx.mod.Module(net, label_names=["click_label"])
    model.fit(batches, eval_metric="mse", num_epoch=6,
              initializer=mx.init.Zero(),
              optimizer_params={"learning_rate": 200})

    start = time.time()
    for batch in batches:
        model.forward_backward(batch)
        model.update()
    mx.nd.waitall()
    print(f"{(time.time() - start) / 16:.5f} s a step")
    touched = model.executor.grad_dict["weight"].indices
    print(f"{touched.size:,} of {features:,} rows change")

# %% [markdown]
# **Predict:** what happens to the step's time with a tenth of the features?
#
# **Try:** move the slider to 6, and run the training cell again.
#
# > **Answer**
# >
# > Next to nothing. The gradient is *row_sparse*: it holds only the rows of features that occur in the batch, and the
# > optimizer changes only those. The same number of weights is touched at any width.
#
# ## Copies convert too
#
# An array keeps its storage type for life, so copying into one of another type converts.
#
# **Predict:** which of the last three lines goes into the log?

# %%
batch = examples(256, 2000)[0]
sparse = mx.nd.sparse.zeros("csr", batch.shape)
dense = mx.nd.zeros(batch.shape)

if mx.choice("copy", "no", ["no", "yes"]) == "yes":
    batch.copyto(sparse)
    batch.copyto(dense)
    converted = batch.tostype("default")

# %% [markdown]
# > **Answer**
# >
# > Only `batch.copyto(dense)`. The first copy converts nothing, and `tostype` converts because you asked it to. The
# > classic accident is to forget `stype="csr"` on the data variable: every batch is then made dense as it is fed.
#
# Once a model is clean, keep it so: after `mx.strict()`, any fallback is an error.
#
# Next: [Resources by dispatch mode](?example=resources).
