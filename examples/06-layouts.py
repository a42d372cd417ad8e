# %% [markdown]
# # Layouts
#
# The same image in two orders: who converts between them, and what goes wrong when one is taken for the other.
#
# Memory has one dimension, so an image's axes must be put in some order. The *plain* layout stores all the red, then
# all the green, then all the blue. *Channels-last* stores each pixel's channels together, which suits vector
# instructions. Left: a picture. Right: its channels-last bytes, read by code that expects plain ones.

# %%
import mxnet as mx
import numpy as np

side = np.linspace(-1, 1, 128)
x, y = np.meshgrid(side, side)
red, green, blue = x**2 + y**2 < 0.5, abs(y), abs(x) < 0.2
picture = np.stack([red, green, blue])
misread = picture.transpose(1, 2, 0).reshape(3, 128, 128)
both = [picture, np.ones((3, 128, 8)), misread]
mx.viz.show(np.concatenate(both, axis=2), "image")

# %% [markdown]
# Nothing crashes: the size is right, and every number is there. A layout bug only gives wrong answers, so an executor
# must know the layout of every value.
#
# ## Count the conversions
#
# Your arrays are always plain. The kernels of convolution and pooling work channels-last, and `relu` works in either.
# With the **layout** pass off, each of the four operators that need to converts its own input and output.

# %%
mx.passes(preset="default", layout=False, fuse=False)

def convolve(x, name):
    return mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1),
                              num_filter=32, name=name)

def shuffle(x):
    "Deals the channels into piles, as ShuffleNet does."
    piles = x.reshape((0, -4, 4, -1, -2)).swapaxes(1, 2)
    return piles.reshape((0, -3, -2))

x = convolve(mx.sym.Variable("data"), "conv1")
x = x.relu(name="relu1")
# x = shuffle(x)
x = convolve(x, "conv2").relu(name="relu2")
x = mx.sym.Pooling(x, (2, 2), stride=(2, 2), name="pool")
plan = mx.plan(convolve(x, "conv3"), data=(1, 16, 64, 64))

mx.viz.bars([(c.value, c.target, c.bytes // 1024)
             for c in plan.conversions],
            ["value", "converted to", "KiB"])

# %% [markdown]
# **Predict:** that makes eight conversions. What is the least that would do?
#
# **Try:** turn **layout** on.
#
# > **Answer**
# >
# > Two: one on the way in and one on the way out. The pass lets values stay channels-last from one operator to the
# > next. It has a choice at each `relu`, and settles all such choices at once, as a minimum cut through the graph.
#
# **Predict:** a `reshape` normally costs nothing, since it moves no bytes. What do the ones in `shuffle` cost here?
#
# **Try:** remove the `#` before `x = shuffle(x)`, and run the cell.
#
# > **Answer**
# >
# > Two more conversions, each larger than the first two. A reshape is defined on the plain order, so the value must
# > go there and back. An operator's cost depends on its neighbours.
#
# ## Write against add
#
# The gradient of an image is computed channels-last, and must end up in your plain array. With the request `write`,
# what the array held does not matter. With `add`, it does.
#
# **Predict:** this sends the picture backward twice. Under `add`, what must happen that `write` can skip?

# %%
mx.passes(preset="default")
request = mx.choice("request", "write", ["write", "add"])

same = mx.sym.Pooling(mx.sym.var("data"), kernel=(1, 1))
executor = same.simple_bind(grad_req=request,
                            data=(1, 3, 128, 128))
for _ in range(2):
    executor.forward(is_train=True)
    executor.backward(mx.nd.array([picture]))

last = executor.plan.steps[-1]
total = executor.grad_dict["data"].sum().asscalar()
print(f"gradient = {total / picture.sum():.0f} × picture")
print(f"{last.op} has {last.temp_bytes} B of temp space.")

# %% [markdown]
# **Try:** choose `add`.
#
# > **Answer**
# >
# > `write` converts straight into your array. `add` must bring both terms into one layout first, so it converts into a
# > temporary and adds that. Skipping this would add the right-hand picture at the top to the left-hand one.
#
# ## What belongs in a cache key
#
# Preparing a kernel, by choosing its algorithm and working out its strides, takes time. So prepared kernels, called
# *primitives*, are cached. Here one `softmax` over the channels runs in two networks, with the same attributes, dtype
# and shape. Even the shape in memory is the same, since all three sides are 8.
#
# **Predict:** may the two share a primitive?

# %%
mx.passes(preset="default", fuse=False)

def key(neighbour):
    x = neighbour(mx.sym.Variable("data"))
    net = neighbour(mx.sym.softmax(x, axis=1))
    steps = mx.plan(net, data=(1, 8, 8, 8)).steps
    return next(s.key for s in steps if s.op == "softmax")

def pool(x):
    return mx.sym.Pooling(x, kernel=(1, 1))

if mx.choice("show keys", "no", ["no", "yes"]) == "yes":
    keys = key(mx.sym.relu), key(pool)
    print(*keys, sep="\n")

# %% [markdown]
# > **Answer**
# >
# > No. Between poolings it runs channels-last, where a pixel's channels are 1 element apart. In the plain layout
# > they are 64 apart. The two keys differ in the layout and in nothing else. Without it, whichever network ran second
# > would get the other's primitive and normalise along the wrong axis: a result that depends on what ran before.
# >
# > A key must hold everything that the cached thing was made from. The **Log** tab lists the cache's keys.
#
# Next: [The engine](?example=engine).
