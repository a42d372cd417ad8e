# %% [markdown]
# # Train a classifier, then edit it
#
# Watch a network fail to learn three spirals, and mend it on the canvas.
#
# Each dot is an example with two features, its position, and one of three classes, its colour.

# %%
import logging
import mxnet as mx
import numpy as np
logging.basicConfig(level=logging.WARNING)

np.random.seed(0)
classes = np.arange(600) % 3
radius = np.linspace(0.1, 0.95, 600)
angle = 5 * radius + np.random.normal(0, 0.15, 600)
angle += classes * 2 * np.pi / 3
points = np.stack([np.cos(angle), np.sin(angle)]).T
points *= radius[:, None]

INKS = np.array([[0, .45, .7], [.9, .6, 0], [0, .62, .45]])

def draw(pixels, title):
    x, y = ((points.T + 1) * 48).astype(int)
    pixels[96 * y + x] = INKS[classes]
    mx.viz.show(pixels.T.reshape(3, 96, 96), "image", title)

draw(np.ones((96 * 96, 3)), "Three spirals")

# %% [markdown]
# ## A first attempt
#
# This network has a hidden layer of 64 units. With one node a line, it is a *graph cell*: the canvas can edit it.
#
# **Predict:** guessing gets a third of the dots right. What will this network get? The cell after it trains it, and
# colours each point of the plane by what the network then believes.

# %%
mx.passes(preset="default")
data = mx.sym.Variable("data", shape=(50, 2))
hidden = mx.sym.FullyConnected(data, num_hidden=64, name="hidden")
scores = mx.sym.FullyConnected(hidden, num_hidden=3, name="scores")
softmax = mx.sym.SoftmaxOutput(scores, name="softmax")
net = softmax
mx.plan(net, train=True)

# %%
epochs = mx.slider("epochs", 40, 1, 400)
rate = mx.choice("rate", 0.03, [0.0003, 0.03, 3.0])

mx.random.seed(0)
batches = mx.io.NDArrayIter(points, classes, 50,
                            shuffle=True)
model = mx.mod.Module(net)
model.fit(batches, num_epoch=epochs, optimizer="adam",
          optimizer_params={"learning_rate": rate},
          initializer=mx.init.Xavier())
[(_, accuracy)] = model.score(batches, "acc")

side = np.linspace(-1, 1, 96)
grid = np.stack(np.meshgrid(side, side)).reshape(2, -1).T
beliefs = model.predict(grid).asnumpy()
draw(0.65 + 0.35 * beliefs @ INKS, f"{accuracy:.0%} right")

# %% [markdown]
# > **Answer**
# >
# > Less than half, and more units or epochs will not help. A linear map of a linear map is a linear map, so the 64
# > units add nothing: the borders between the classes can only be straight.
#
# ## Mend it on the canvas
#
# **Try:**
#
# 1. Click in the network's cell, open the inspector's **Graph** tab, and press **Edit**.
# 2. Click the edge from `hidden` to `scores`, press **Insert a node**, and choose `relu`.
# 3. Read the cell: it has a new line. The training cell runs again by itself if it was quick; otherwise run it.
#
# > **Answer**
# >
# > More than 95% are right. Each unit is now zero on one side of a line, so the network can bend its borders wherever
# > one of those 64 lines crosses them. One operator with no weights made the difference.
#
# ## How small can it be?
#
# **Predict:** what do the borders look like with only three hidden units?
#
# **Try:** go back to the network's cell and to **Edit**. Click `hidden`, set `num_hidden` to 3, and train. Then find the
# least that still gets 95%.
#
# > **Answer**
# >
# > A few straight pieces, too few to follow a spiral round, so the accuracy falls below 80%.
#
# ## Read a loss curve
#
# **Try:** go back to 64 units. Train at the rates 0.0003 and 3.0, and look at the loss before you look at the picture.
#
# > **Answer**
# >
# > Both end far worse than 0.03. At 0.0003 the loss falls smoothly and is still falling: it needs more time. At 3.0 it
# > jumps about, since each step overshoots, and more time will not help.
#
# Next: [Bring your own model](?example=your-model).
