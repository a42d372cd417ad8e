# %% [markdown]
# # The engine
#
# Which operators may run at the same time, why saving memory can forbid it, and when not to bother.
#
# The engine knows nothing of graphs. Each operation tells it what memory it reads and what it writes, and it keeps
# one rule: **an operation waits for every earlier one that touches the same memory, unless both only read it.**
#
# This network has four branches of three operators, and then their sum. The table shows the round in which each
# operation could start, if there were cores enough for all.

# %%
import mxnet as mx
mx.passes(preset="none")

data = mx.sym.Variable("data", shape=(256, 256))
ends = [data.sin(name=f"{b}1").exp(name=f"{b}2")
        .tanh(name=f"{b}3") for b in "abcd"]
net = mx.sym.add_n(*ends, name="sum")
executor = net.simple_bind(grad_req="null")

rounds, starting = [], {}
for operation in executor.operations:
    waits = [rounds[i] for i in operation.after]
    rounds.append(1 + max(waits, default=0))
    name = "+".join(operation.nodes)
    starting.setdefault(rounds[-1], []).append(name)

mx.viz.bars([(number, " ".join(names), len(names))
             for number, names in sorted(starting.items())],
            ["round", "operations", "at once"])

# %% [markdown]
# ## Memory against parallelism
#
# Thirteen operations take four rounds. All four branches read `data`, and readers never wait for one another.
#
# **Predict:** **sharing** changes no edge of the graph. Can it change the number of rounds?
#
# **Try:** turn **sharing** on. In the map, find the buffer of `a2`, and see who moves in after it.
#
# > **Answer**
# >
# > It makes them thirteen: nothing overlaps any more. The planner walked through the operators one after another, saw
# > that branch `a` had finished with a buffer, and gave it to branch `b`. Now `b` must not write there until `a` has
# > read it. No value passes between them, so this is a *false dependency*: the same one that a processor removes by
# > renaming registers.
#
# **Predict:** **inplace** reuses memory too. Does it cost any rounds?
#
# **Try:** turn **sharing** off again, and **inplace** on.
#
# > **Answer**
# >
# > None. An operator overwrites its own input, for which it had to wait anyway. Here that saves two thirds of the
# > memory for free.
#
# To see real threads, choose the native engine and press **Measure** on the **Profile** tab. The browser's engine has
# one thread. It follows the same rule, and gets the same results.
#
# ## When scheduling costs more than working
#
# Keeping that rule takes a lock and some bookkeeping for each operation. *Bulk execution* hands the engine a whole run
# of operators as one operation. Here is a chain of 200 operators, timed both ways.

# %%
mx.passes(preset="mxnet")
size = mx.choice("elements", 16, [16, 1024, 65536])

chain = mx.sym.Variable("data", shape=(size,))
for _ in range(200):
    chain = chain.relu()

rows = []
for bulk in ["off", "on"]:
    plan = mx.plan(chain, passes={"bulk": bulk})
    time = round(plan.measure(0.1).median_ms * 1000)
    rows.append((bulk, len(plan.segments), time))
mx.viz.bars(rows, ["bulk", "operations", "µs a step"])

# %% [markdown]
# **Predict:** will bulk execution gain more or less on arrays of 65,536 elements?
#
# **Try:** choose that size. Then click in the first cell, and turn **bulk** on for its four branches.
#
# > **Answer**
# >
# > Less. It saves the same few microseconds, which vanish beside the work. And it has a price: the branches become one
# > operation, so they no longer overlap. MXNet's compromise is one operation for inference, and runs of 15 operators
# > in training, so that the first gradients can be used while the rest are computed.
#
# ## Calls that return before they run
#
# `mx.nd` calls go through the same engine. A call returns an array at once, and you wait only when you read it. So a
# failure can surface long after the line that caused it.
#
# **Predict:** the index 9 is out of range. Which line raises the error?

# %%
five, nine = mx.nd.arange(5), mx.nd.array([9])
if mx.choice("run it", "no", ["no", "yes"]) == "yes":
    try:
        picked = mx.nd.take(five, nine, mode="raise")
        print("take has returned")
        doubled = picked * 2
        print("the doubling has returned")
        doubled.asnumpy()
        print("asnumpy has returned")
    except mx.MXNetError as error:
        print(error)

# %% [markdown]
# > **Answer**
# >
# > `asnumpy`, the first line that waits. The failure travels along the dependencies in place of a value. For the same
# > reason, a stopwatch around `mx.nd` calls measures nothing unless you stop it after `mx.nd.waitall()`.
#
# Next: [Trading time for memory](?example=budget).
