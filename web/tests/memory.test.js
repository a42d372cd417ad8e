// The limits of WebAssembly's 32-bit memory.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startPlayground } from "./suite.js";

/** Returns a function that reads the size of the engine's memory, which never shrinks. */
async function createMemoryProbe(page) {
  const [worker] = page.workers();
  await worker.evaluate(() => {
    const resume = Go.prototype._resume;
    Go.prototype._resume = function () {
      self.memory = this._inst.exports.mem;
      resume.call(this);
    };
  });
  return () => worker.evaluate(() => self.memory.buffer.byteLength);
}

const NETWORK = `def network(data):
    for i in range(2):
        data = mx.sym.relu(mx.sym.Convolution(data, kernel=(3, 3), pad=(1, 1), num_filter=16, name="conv%d" % i))
    return mx.sym.FullyConnected(data, num_hidden=10, name="fc")
net = network(mx.sym.Variable("data"))
def step():
    e = net.simple_bind(mx.cpu(), data=(2, 16, 24, 24))
    mx.random.seed(1)
    for array in e.arg_arrays:
        array[:] = mx.nd.random.uniform(-1, 1, shape=array.shape)
    e.forward(is_train=True)
    e.backward(mx.nd.ones((2, 10)))
    return e, [a.asnumpy().tolist() for a in [e.outputs[0], e.grad_dict["conv0_weight"]]]
_, low = step()`;

test("a plan beyond the browser's memory is built but not bound, and addresses above 2 GiB work", async (t) => {
  const { tab, page } = await startPlayground(t, { engine: "browser", cells: [NETWORK, "0"] });
  await tab.waitUntilIdle();
  const getMemoryBytes = await createMemoryProbe(page);
  await tab.runCell(1, "mx.plan(net, train=True, data=(4096, 16, 512, 512))");
  await tab.waitForOutput(1, /GiB in all/);
  await tab.runCell(1, "net.simple_bind(mx.cpu(), data=(4096, 16, 512, 512))");
  await tab.waitForOutput(1, /needs \d+\.\d GiB of memory, and the limit is 3\.0 GiB.*native engine/s);
  const initialBytes = await getMemoryBytes();
  assert.ok(initialBytes < 2 ** 28);

  // The large array occupies nearly all addresses below 2 GiB, and the retained executors soon fill the rest.
  await tab.runCell(
    1,
    `padding = mx.nd.empty((2 ** 29,))
padding[-3:] = 7
retained = [step() for _ in range(100)]
print(padding[-4:].sum().asscalar(), all([high == low for _, high in retained]))`,
  );
  await tab.waitForOutput(1, /^21\.0 True/);
  assert.ok((await getMemoryBytes()) > initialBytes + 2 ** 31 + 2 ** 25);
});

test("memory usage is stable over 50 cycles of loading, running and dropping a model", async (t) => {
  const saveSource = `net = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=1024, no_bias=True, name="fc")
mx.model.save_checkpoint("m", 0, net, {"fc_weight": mx.nd.ones((1024, 1024))}, {})
cycle = 0`;
  const loadSource = `cycle += 1
loaded, weights, _ = mx.model.load_checkpoint("m", 0)
e = loaded.bind(mx.cpu(), dict(weights, data=mx.nd.ones((cycle, 1024))))
print("cycle", cycle, e.forward()[0].max().asscalar())`;
  const { tab, page } = await startPlayground(t, { engine: "browser", cells: [saveSource, loadSource] });
  await tab.waitForState(0, "stopped");
  const getMemoryBytes = await createMemoryProbe(page);
  await tab.getButton("Run all").click();
  const sizes = [];
  for (let cycle = 1; cycle <= 50; cycle++) {
    await tab.waitForOutput(1, new RegExp(`cycle ${cycle} 1024`));
    sizes.push(await getMemoryBytes());
    await tab.runCell(1);
  }
  // Leaking each model's 4 MiB would add 120 MiB.
  assert.ok(sizes[49] - sizes[19] <= 32 << 20, String(sizes.map((size) => size >> 20)));
  t.diagnostic(`MiB after 1, 20 and 50 cycles: ${[0, 19, 49].map((i) => sizes[i] >> 20).join(", ")}`);
});
