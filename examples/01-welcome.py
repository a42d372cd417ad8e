# %% [markdown]
# # Welcome to glassnet
#
# A network, its memory plan, and one switch.
#
# The cell below builds a small network and *plans* one step of training it. In the inspector, the graph shows what is
# computed and the map shows where it is kept: time runs to the right, addresses run upward, and each block is a value.

# %%
import mxnet as mx
mx.passes(preset="default")

data = mx.sym.Variable("data")
conv1 = mx.sym.Convolution(data, kernel=(3, 3), num_filter=16, name="conv1")
relu1 = mx.sym.relu(conv1, name="relu1")
conv2 = mx.sym.Convolution(relu1, kernel=(3, 3), num_filter=16, name="conv2")
relu2 = mx.sym.relu(conv2, name="relu2")
conv3 = mx.sym.Convolution(relu2, kernel=(3, 3), num_filter=16, name="conv3")
pool = mx.sym.Pooling(conv3, kernel=(2, 2), stride=(2, 2), name="pool")
fc = mx.sym.FullyConnected(pool, num_hidden=10, name="fc")
net = mx.sym.SoftmaxOutput(fc, name="softmax")

batch = mx.slider("batch size", 64, 1, 256)
mx.plan(net, train=True, data=(batch, 1, 28, 28))

# %% [markdown]
# ## Flip a switch
#
# The **Arena** is the memory that a step needs for the values between the layers. In the map, blocks follow one
# another at the same address: once nothing will read a value again, its bytes go to a later one. That is *sharing*.
#
# **Predict:** without sharing, which of the inspector's figures change: Arena, FLOPs, or both?
#
# **Try:** turn **sharing** off in the inspector, watch the map, and turn it on again.
#
# > **Answer**
# >
# > The arena grows, and the FLOPs stay. Every value now has an address of its own, so the map becomes a staircase, and
# > at no moment is all of it in use. Sharing changes where values live, and never what is computed.
# >
# > The flip also edited the `mx.passes` line above. The notebook's text is its whole state. Quick cells
# > follow an edit by themselves; a slow one is marked *stale* until you run it.
#
# ## Take away the backward pass
#
# **Predict:** inference runs the same layers, forward only. Which blocks will leave the map: the long ones or the short?
#
# **Try:** change `train=True` to `train=False` and press **Shift+Enter**. Before you do, click the longest block in
# the map to see who keeps it alive.
#
# > **Answer**
# >
# > The long ones. The gradient of a convolution's weights needs that convolution's input, so in training the early
# > layers' values wait, unused, until the backward pass comes back for them. In inference a value is dead as soon as
# > the next layer has read it. So training needs more memory with every layer, and inference only enough for its
# > widest one.
#
# ## Catch a fallback
#
# glassnet also shows what frameworks do quietly. This sparse matrix stores only its two entries that are not zero.
# Doubling it keeps it sparse. `exp` cannot, since exp(0) is 1, so it *falls back* to a dense copy. The **Log** tab
# names the line and its cost.

# %%
a = mx.nd.array([[0, 1], [2, 0]]).tostype("csr")
mx.nd.exp(a * 2)

# %% [markdown]
# **Try:** write `sin` for `exp`. Why does the fallback go away?
#
# > **Answer**
# >
# > sin(0) is 0, so the absent entries may stay absent, and the result is sparse too.
#
# Each later lesson takes one such decision apart. The next is [Where memory goes](?example=memory).
