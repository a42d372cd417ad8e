# %% [markdown]
# # Multilayer perceptron
#
# Matrix products with ReLUs between them: the smallest network that has a memory plan worth reading.
#
# Other notebooks get it with `from zoo import mlp`.

# %%
import mxnet as mx

def network(widths=(128, 64), classes=10):
    x = mx.sym.Flatten(mx.sym.Variable("data"), name="flatten")
    for i, width in enumerate(widths, 1):
        x = mx.sym.FullyConnected(x, num_hidden=width, name=f"fc{i}")
        x = mx.sym.Activation(x, act_type="relu", name=f"relu{i}")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, num_hidden=classes, name="scores"), name="softmax")

# %%
mx.passes(preset="default")
batch = mx.slider("batch size", 64, 1, 1024)
mx.plan(network(), train=True, data=(batch, 1, 28, 28))

# %%
mx.viz.print_summary(network(), {"data": (1, 1, 28, 28)})
