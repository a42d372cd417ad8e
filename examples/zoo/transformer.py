# %% [markdown]
# # Transformer
#
# An encoder that classifies sequences, with attention scores that grow as the square of their length.
#
# After Vaswani and others (2017), with learnt positions and LayerNorm before each block. Other notebooks get it with
# `from zoo import transformer`.

# %%
import mxnet as mx

def dense(x, name, width):
    return mx.sym.FullyConnected(x, num_hidden=width, flatten=False, name=name)

def attention(x, width, heads):
    def by_head(name):
        """From (batch, length, width) to (batch × heads, length, width / heads)."""
        return dense(x, name, width).reshape((0, 0, heads, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))

    scores = mx.sym.batch_dot(by_head("query"), by_head("key"), transpose_b=True, name="scores") * (heads / width) ** 0.5
    mixed = mx.sym.batch_dot(mx.sym.softmax(scores, name="weights"), by_head("value"), name="mixed")
    return dense(mixed.reshape((-4, -1, heads, 0, 0)).transpose((0, 2, 1, 3)).reshape((0, 0, -3)), "out", width)

def feed_forward(x, width):
    return dense(mx.sym.LeakyReLU(dense(x, "up", 4 * width), act_type="gelu", name="gelu"), "down", width)

def network(length=128, layers=4, width=256, heads=4, words=8000, classes=2):
    x = mx.sym.Embedding(mx.sym.Variable("data"), input_dim=words, output_dim=width, name="embed")
    x = mx.sym.broadcast_add(x, mx.sym.Variable("position_weight", shape=(1, length, width)), name="position")
    for layer in range(1, layers + 1):
        with mx.name.Prefix(f"layer{layer}_attention_"):
            x = x + attention(mx.sym.LayerNorm(x, name="norm"), width, heads)
        with mx.name.Prefix(f"layer{layer}_mlp_"):
            x = x + feed_forward(mx.sym.LayerNorm(x, name="norm"), width)
    x = mx.sym.mean(mx.sym.LayerNorm(x, name="norm"), axis=1, name="pool")
    return mx.sym.SoftmaxOutput(dense(x, "scores", classes), name="softmax")

# %%
mx.passes(preset="default")
length = mx.slider("sequence length", 128, 16, 2048, step=16)
mx.plan(network(length), train=True, data=(8, length))
