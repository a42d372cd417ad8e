# %% [markdown]
# # Trading time for memory
#
# Give ResNet-50 a memory budget, and see what it recomputes to stay within it.
#
# Training keeps forward values for the backward pass. In the map they pile up on the way forward, and are released on
# the way back: about 1.2 GiB of them, for these 32 images. But any of them can be thrown away, and computed again from
# an earlier one. The pink blocks are such values already: those so cheap that the default plan never keeps them.

# %%
import mxnet as mx
from zoo import resnet
mx.passes(preset="default")

net = resnet.network(50)
plan = mx.plan(net, train=True, data=(32, 3, 224, 224))
plan

# %% [markdown]
# ## Halve it
#
# **Predict:** to train in half the memory, how much more arithmetic would you expect: 5%, 50% or 100%?
#
# **Try:** open the inspector's **Budget** tab, and drag its slider to about 600 MiB. Watch the **FLOPs**, and the map.
#
# > **Answer**
# >
# > Less than 10%. Values differ enormously in what they cost for the bytes that they hold, and the planner drops the
# > bargains first. In the map, each pink stack is a stretch of the forward pass being run again.
#
# ## Which values go first?
#
# ResNet-50 has four stages. From one to the next, a value takes half the bytes, and a layer about the same arithmetic.
#
# **Predict:** under a mild budget, are the convolutions that run again early in the network or late?
#
# **Try:** drag the slider to about 900 MiB, and count them with the cell below. **Which, and why** gives each
# decision.

# %%
again = {f"stage{i}": 0 for i in [1, 2, 3, 4]}
for step in plan.steps:
    part = step.node.split("_")[0]
    if step.recomputes and step.op == "Convolution":
        again[part] = again.get(part, 0) + 1
mx.viz.bars(sorted(again.items()), ["part", "run again"])

# %% [markdown]
# > **Answer**
# >
# > Early. Those values are the largest for their cost. They are also the ones that wait longest, being the first to be
# > made and the last to be read.
#
# ## The floor
#
# **Predict:** if everything can be recomputed, can any budget be met?
#
# **Try:** drag the slider to its left end. Then change the budget in the first cell to `"400MiB"`, and run it.
#
# > **Answer**
# >
# > No: the plan is refused, with the smallest feasible budget. An operator needs its inputs, outputs and gradients at one
# > time, and in the first stage each of those is 98 MiB. Recomputing also has to start from values that were kept.
#
# Take the budget out again, and look at the shape of the curve. The first half of the memory is nearly free, and each
# further MiB costs more. Even the least memory takes under 1.5 times as long: a forward pass is about a third of a step,
# so running all of it again adds only that much. These times are estimates. **Measure** gives real ones, but use the
# native engine for a network of this size.
#
# ## The same gradients
#
# **Predict:** Dropout draws random numbers, and BatchNorm updates a moving mean. If they run twice, does training change?

# %%
x = mx.sym.Variable("data")
for i in range(8):
    x = mx.sym.FullyConnected(x, num_hidden=64)
    x = mx.sym.BatchNorm(x).tanh()
    x = mx.sym.Dropout(x, p=0.3)

def train(budget):
    mx.random.seed(0)
    executor = mx.plan(x, train=True, data=(256, 64),
                       passes={"budget": budget}).bind()
    executor.forward(is_train=True)
    executor.backward()
    return executor

def gap(a, b):
    return (abs(a - b).max() / abs(a).max()).asscalar()

if mx.choice("compare", "no", ["no", "yes"]) == "yes":
    roomy = train(0)
    tight = train(roomy.plan.bytes.arena // 2)
    twice = {s.op for s in tight.plan.steps if s.recomputes}
    print("Run twice:", *sorted(twice))
    gaps = [gap(roomy.grad_arrays[1], tight.grad_arrays[1]),
            gap(roomy.aux_arrays[0], tight.aux_arrays[0])]
    print("Gradient and mean differ by", gaps)

# %% [markdown]
# > **Answer**
# >
# > It must not, and that takes care. A random number here is a function of the seed, the step, the operator and the
# > element, so a second run draws the same mask. And a BatchNorm that runs again is told so, and leaves its mean alone.
#
# Next: [Train a classifier, then edit it](?example=train).
