# %% [markdown]
# # MobileNetV2
#
# Depthwise convolutions between thin bottlenecks: little arithmetic, and a great deal of memory traffic.
#
# After Sandler, Howard, Zhu, Zhmoginov and Chen (2018). Other notebooks get it with `from zoo import mobilenet`.

# %%
import mxnet as mx

# Each stage's expansion, channels, units and first stride.
STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]

def convolve(x, name, filters, size=1, stride=1, groups=1, linear=False):
    x = mx.sym.Convolution(x, num_filter=filters, kernel=(size, size), stride=(stride, stride),
                           pad=(size // 2, size // 2), num_group=groups, no_bias=True, name=f"{name}_conv")
    x = mx.sym.BatchNorm(x, fix_gamma=False, eps=1e-5, name=f"{name}_bn")
    return x if linear else mx.sym.clip(x, 0, 6, name=f"{name}_relu6")

def unit(x, name, channels, expansion, filters, stride):
    wide = channels * expansion
    y = convolve(x, f"{name}_expand", wide) if expansion > 1 else x
    y = convolve(y, f"{name}_depthwise", wide, 3, stride, groups=wide)
    y = convolve(y, f"{name}_project", filters, linear=True)
    return mx.sym.elemwise_add(y, x, name=f"{name}_add") if stride == 1 and filters == channels else y

def network(classes=1000):
    x, channels = convolve(mx.sym.Variable("data"), "stem", 32, 3, 2), 32
    for stage, (expansion, filters, units, stride) in enumerate(STAGES, 1):
        for i in range(units):
            x = unit(x, f"stage{stage}_unit{i + 1}", channels, expansion, filters, stride if i == 0 else 1)
            channels = filters
    x = mx.sym.Pooling(convolve(x, "head", 1280), pool_type="avg", global_pool=True, name="global_pool")
    x = mx.sym.FullyConnected(mx.sym.Flatten(x, name="flatten"), num_hidden=classes, name="fc")
    return mx.sym.SoftmaxOutput(x, name="softmax")

# %%
mx.passes(preset="default")
batch = mx.slider("batch size", 32, 1, 256)
mx.plan(network(), train=True, data=(batch, 3, 224, 224))
