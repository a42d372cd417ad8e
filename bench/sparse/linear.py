# Times a training step of a sparse linear model at several widths. Each batch has 256 examples of 20 features, out of
# 10,000 that are spread over the whole width.
#
#     glassnet exec bench/sparse/linear.py
import time
import mxnet as mx
import numpy as np

EXAMPLES, BATCH, ACTIVE, USED = 4096, 256, 20, 10_000

def microseconds(features):
    weight = mx.sym.Variable("weight", stype="row_sparse", shape=(features, 1))
    net = mx.sym.LogisticRegressionOutput(mx.sym.dot(mx.sym.Variable("data", stype="csr"), weight), name="click")
    np.random.seed(0)
    picks = np.random.randint(USED // ACTIVE, size=(EXAMPLES, ACTIVE)) + USED // ACTIVE * np.arange(ACTIVE)
    parts = np.ones(picks.size), picks.ravel() * (features // USED), ACTIVE * np.arange(EXAMPLES + 1)
    examples = mx.io.NDArrayIter(mx.nd.sparse.csr_matrix(parts, (EXAMPLES, features)), picks[:, 0] % 2, BATCH)
    model = mx.mod.Module(net, label_names=["click_label"])
    model.bind(examples.provide_data, examples.provide_label)
    model.init_params(mx.init.Zero())
    model.init_optimizer()
    batches, epochs = list(examples), []
    for _ in range(20):
        start = time.time()
        for batch in batches:
            model.forward_backward(batch)
            model.update()
        mx.nd.waitall()
        epochs.append(time.time() - start)
    return np.median(epochs) / len(batches) * 1e6

for features in [10**4, 10**5, 10**6, 10**7, 10**8]:
    print(f"{features:>11,} features: {microseconds(features):.0f} µs a step")
