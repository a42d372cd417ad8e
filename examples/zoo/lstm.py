# %% [markdown]
# # LSTM
#
# A language model unrolled over time, so that every step reads the same weights.
#
# After Hochreiter and Schmidhuber (1997), with a forget gate. It takes words of shape (batch, steps), and the next
# words as labels. Other notebooks get it with `from zoo import lstm`.

# %%
import mxnet as mx

def cell(x, hidden, memory, weights, width, name):
    from_input = mx.sym.FullyConnected(x, weights["i2h"], weights["bias"], num_hidden=4 * width, name=f"{name}_i2h")
    from_hidden = mx.sym.FullyConnected(hidden, weights["h2h"], no_bias=True, num_hidden=4 * width, name=f"{name}_h2h")
    with mx.name.Prefix(f"{name}_"):
        write, forget, news, read = mx.sym.split(from_input + from_hidden, num_outputs=4, name="gates")
        memory = forget.sigmoid() * memory + write.sigmoid() * news.tanh()
        return read.sigmoid() * memory.tanh(), memory

def network(steps=16, width=256, words=1000):
    weights = {"i2h": mx.sym.Variable("i2h_weight"), "h2h": mx.sym.Variable("h2h_weight"),
               "bias": mx.sym.Variable("i2h_bias", init=mx.init.LSTMBias())}
    x = mx.sym.Embedding(mx.sym.Variable("data"), input_dim=words, output_dim=width, name="embed")
    inputs = mx.sym.split(x, num_outputs=steps, axis=1, squeeze_axis=True, name="words")
    hidden = memory = mx.sym.zeros_like(inputs[0], name="start")
    outputs = []
    for t in range(steps):
        hidden, memory = cell(inputs[t], hidden, memory, weights, width, f"t{t + 1}")
        outputs.append(hidden)
    x = mx.sym.FullyConnected(mx.sym.stack(*outputs, axis=1, name="stack"), num_hidden=words, flatten=False, name="scores")
    return mx.sym.SoftmaxOutput(x, preserve_shape=True, name="softmax")

# %%
mx.passes(preset="default")
steps = mx.slider("steps", 16, 1, 100)
mx.plan(network(steps), train=True, data=(32, steps))
