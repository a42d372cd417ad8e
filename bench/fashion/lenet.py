# %% [markdown]
# # LeNet on Fashion-MNIST
#
# Trains on the 60,000 images of Debian's `dataset-fashion-mnist`, and fails below 88% on the 10,000 test images.
#
#     apt-get install dataset-fashion-mnist
#     glassnet exec bench/fashion/lenet.py

# %%
import time
import mxnet as mx

def images(part, **options):
    prefix = f"/usr/share/datasets/fashion-mnist/{part}"
    return mx.io.MNISTIter(f"{prefix}-images-idx3-ubyte.gz", f"{prefix}-labels-idx1-ubyte.gz", batch_size=100, **options)

mx.random.seed(0)
train, test = images("train"), images("t10k", shuffle=False)

x = mx.sym.Variable("data")
for i, filters in enumerate([20, 50], 1):
    x = mx.sym.Convolution(x, kernel=(5, 5), num_filter=filters, name=f"conv{i}").relu()
    x = mx.sym.Pooling(x, pool_type="max", kernel=(2, 2), stride=(2, 2), name=f"pool{i}")
x = mx.sym.FullyConnected(x, num_hidden=500, name="fc1").relu()
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, num_hidden=10, name="fc2"), name="softmax")

# %%
model = mx.mod.Module(net)
start = time.time()
model.fit(train, initializer=mx.init.Xavier(), optimizer="adam", optimizer_params={"learning_rate": 0.001}, num_epoch=4)
seconds = time.time() - start

[(_, accuracy)] = model.score(test, "acc")
print(f"test accuracy {accuracy:.2%} after {seconds:.0f} s of training")
assert accuracy >= 0.88
