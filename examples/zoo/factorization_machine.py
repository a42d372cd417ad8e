# %% [markdown]
# # Factorization machine
#
# A click-through model that weighs every pair of a million sparse features, at the cost of those that occur.
#
# After Rendle (2010). The sum over pairs of ⟨vᵢ, vⱼ⟩ xᵢ xⱼ is half of (Σ vᵢxᵢ)² − Σ vᵢ²xᵢ², so no pair is ever listed.
# Other notebooks get it with `from zoo import factorization_machine`.

# %%
import mxnet as mx

def network(features=1_000_000, factors=16):
    x = mx.sym.Variable("data", stype="csr")
    w = mx.sym.Variable("linear_weight", shape=(features, 1), stype="row_sparse")
    v = mx.sym.Variable("factor_weight", shape=(features, factors), stype="row_sparse")
    linear = mx.sym.broadcast_add(mx.sym.dot(x, w, name="linear"), mx.sym.Variable("bias", shape=(1,)), name="biased")
    square_of_sum = mx.sym.sum(mx.sym.dot(x, v, name="factors").square(), axis=1, keepdims=True, name="square_of_sum")
    lengths = mx.sym._internal._square_sum(v, axis=1, keepdims=True, name="lengths")
    sum_of_squares = mx.sym.dot(x.square(), lengths, name="sum_of_squares")
    return mx.sym.LogisticRegressionOutput(linear + 0.5 * (square_of_sum - sum_of_squares), name="click")

# %%
mx.passes(preset="default")
features = mx.choice("features", 1_000_000, [10_000, 1_000_000, 100_000_000])
mx.plan(network(features), train=True, data=(256, features))
