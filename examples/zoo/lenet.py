# %% [markdown]
# # LeNet
#
# Two convolutions and two dense layers, for 28 × 28 grey pictures.
#
# This is the variant of LeCun and others' 1998 network that MXNet's examples use. Other notebooks get it with
# `from zoo import lenet`.

# %%
import mxnet as mx

def network(classes=10, activation="tanh"):
    x = mx.sym.Variable("data")
    for i, filters in enumerate([20, 50], 1):
        x = mx.sym.Convolution(x, kernel=(5, 5), num_filter=filters, name=f"conv{i}")
        x = mx.sym.Activation(x, act_type=activation, name=f"act{i}")
        x = mx.sym.Pooling(x, pool_type="max", kernel=(2, 2), stride=(2, 2), name=f"pool{i}")
    x = mx.sym.FullyConnected(mx.sym.Flatten(x, name="flatten"), num_hidden=500, name="fc1")
    x = mx.sym.Activation(x, act_type=activation, name="act3")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, num_hidden=classes, name="fc2"), name="softmax")

# %%
mx.passes(preset="default")
batch = mx.slider("batch size", 64, 1, 1024)
mx.plan(network(), train=True, data=(batch, 1, 28, 28))

# %%
mx.viz.print_summary(network(), {"data": (1, 1, 28, 28)})
