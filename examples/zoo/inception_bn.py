# %% [markdown]
# # Inception-BN
#
# Towers of convolutions side by side: the network on which MXNet measured its memory planner.
#
# After Ioffe and Szegedy (2015). Other notebooks get it with `from zoo import inception_bn`.

# %%
import mxnet as mx

def unit(x, name, filters, size=1, stride=1):
    x = mx.sym.Convolution(x, num_filter=filters, kernel=(size, size), stride=(stride, stride),
                           pad=(size // 2, size // 2), name=f"{name}_conv")
    x = mx.sym.BatchNorm(x, name=f"{name}_bn")
    return mx.sym.Activation(x, act_type="relu", name=f"{name}_relu")

def pool(x, name, kind, stride, pad=1):
    return mx.sym.Pooling(x, pool_type=kind, kernel=(3, 3), stride=(stride, stride), pad=(pad, pad), name=name)

def towers(x, name, single, double, stride):
    """One 3x3 convolution beside two in a row. Each pair of widths starts with a 1x1 reduction's."""
    short = unit(unit(x, f"{name}_a1", single[0]), f"{name}_a2", single[1], 3, stride)
    long = unit(unit(x, f"{name}_b1", double[0]), f"{name}_b2", double[1], 3)
    return [short, unit(long, f"{name}_b3", double[1], 3, stride)]

def mixed(x, name, direct, single, double, kind, projected):
    pooled = unit(pool(x, f"{name}_pool", kind, 1), f"{name}_proj", projected)
    branches = [unit(x, f"{name}_direct", direct), *towers(x, name, single, double, 1), pooled]
    return mx.sym.Concat(*branches, name=f"{name}_concat")

def halving(x, name, single, double):
    return mx.sym.Concat(*towers(x, name, single, double, 2), pool(x, f"{name}_pool", "max", 2), name=f"{name}_concat")

def network(classes=1000):
    x = mx.sym.Variable("data")
    x = pool(unit(x, "stem_1", 64, 7, 2), "stem_pool1", "max", 2, pad=0)
    x = pool(unit(unit(x, "stem_2", 64), "stem_3", 192, 3), "stem_pool2", "max", 2, pad=0)
    x = mixed(x, "in3a", 64, (64, 64), (64, 96), "avg", 32)
    x = mixed(x, "in3b", 64, (64, 96), (64, 96), "avg", 64)
    x = halving(x, "in3c", (128, 160), (64, 96))
    x = mixed(x, "in4a", 224, (64, 96), (96, 128), "avg", 128)
    x = mixed(x, "in4b", 192, (96, 128), (96, 128), "avg", 128)
    x = mixed(x, "in4c", 160, (128, 160), (128, 160), "avg", 128)
    x = mixed(x, "in4d", 96, (128, 192), (160, 192), "avg", 128)
    x = halving(x, "in4e", (128, 192), (192, 256))
    x = mixed(x, "in5a", 352, (192, 320), (160, 224), "avg", 128)
    x = mixed(x, "in5b", 352, (192, 320), (192, 224), "max", 128)
    x = mx.sym.Pooling(x, pool_type="avg", kernel=(7, 7), name="global_pool")
    x = mx.sym.FullyConnected(mx.sym.Flatten(x, name="flatten"), num_hidden=classes, name="fc")
    return mx.sym.SoftmaxOutput(x, name="softmax")

# %%
mx.passes(preset="default")
batch = mx.slider("batch size", 32, 1, 256)
mx.plan(network(), train=True, data=(batch, 3, 224, 224))
