# %% [markdown]
# # ResNet
#
# Residual networks of 18 to 152 layers, in which every unit adds its input to its result.
#
# After He, Zhang, Ren and Sun (2016), with a bottleneck's stride on its 3 × 3 convolution. Other notebooks get it with
# `from zoo import resnet`.

# %%
import mxnet as mx

UNITS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}

def convolve(x, name, filters, size, stride=1):
    x = mx.sym.Convolution(x, num_filter=filters, kernel=(size, size), stride=(stride, stride),
                           pad=(size // 2, size // 2), no_bias=True, name=f"{name}_conv")
    return mx.sym.BatchNorm(x, fix_gamma=False, eps=1e-5, name=f"{name}_bn")

def unit(x, name, layers, project):
    """Layers holds (filters, size, stride) for each convolution. The shortcut is projected where the shape changes."""
    y = x
    for i, layer in enumerate(layers, 1):
        y = convolve(y, f"{name}_{i}", *layer)
        if i < len(layers):
            y = mx.sym.relu(y, name=f"{name}_{i}_relu")
    if project:
        x = convolve(x, f"{name}_shortcut", layers[-1][0], 1, max(stride for _, _, stride in layers))
    return mx.sym.relu(mx.sym.elemwise_add(y, x, name=f"{name}_add"), name=f"{name}_relu")

def network(depth=50, classes=1000):
    x = mx.sym.relu(convolve(mx.sym.Variable("data"), "stem", 64, 7, 2), name="stem_relu")
    x = mx.sym.Pooling(x, pool_type="max", kernel=(3, 3), stride=(2, 2), pad=(1, 1), name="stem_pool")
    channels = 64
    for stage, units in enumerate(UNITS[depth]):
        width = 64 << stage
        for i in range(units):
            stride = 2 if stage > 0 and i == 0 else 1
            plain, bottleneck = [(width, 3, stride), (width, 3, 1)], [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            layers = plain if depth < 50 else bottleneck
            x = unit(x, f"stage{stage + 1}_unit{i + 1}", layers, project=channels != layers[-1][0])
            channels = layers[-1][0]
    x = mx.sym.Pooling(x, pool_type="avg", global_pool=True, name="global_pool")
    x = mx.sym.FullyConnected(mx.sym.Flatten(x, name="flatten"), num_hidden=classes, name="fc")
    return mx.sym.SoftmaxOutput(x, name="softmax")

# %%
mx.passes(preset="default")
depth = mx.choice("depth", 18, [18, 34, 50, 101, 152])
batch = mx.slider("batch size", 32, 1, 256)
mx.plan(network(depth), train=True, data=(batch, 3, 224, 224))
