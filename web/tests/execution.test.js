// Cells, files and Stop, on both engines.

import assert from "node:assert/strict";
import fs from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { PROJECT_ROOT, waitUntil } from "./playground.js";
import { startPlayground, testOnBothEngines } from "./suite.js";

const readReference = (name) => fs.readFile(path.join(PROJECT_ROOT, "testdata/reference/files", name));
const LENET = Object.fromEntries(
  await Promise.all(
    ["symbol.json", "0004.params", "images.npy"].map(async (suffix) => [
      `fashion-lenet-${suffix}`,
      await readReference(`fashion-lenet-${suffix}`),
    ]),
  ),
);

testOnBothEngines(
  "the welcome notebook shows a plan; a pass toggle, a slider and a fallback update it",
  async (startPlayground) => {
    const { tab, page } = await startPlayground();
    await page.locator(".gi-node").first().waitFor();
    await page.locator(".gi-block").first().waitFor();
    await tab.waitUntilIdle();

    const bytesWithSharing = await tab.getMetric("total");
    await page.getByRole("switch", { name: "sharing" }).click();
    await waitUntil(async () => assert.ok((await tab.getMetric("total")) > bytesWithSharing));
    await page.getByText("sharing=False").waitFor();
    await tab.waitUntilIdle();

    const flops = await tab.getMetric("flops");
    await page.getByRole("slider", { name: "batch size" }).fill("8");
    await waitUntil(async () => assert.ok((await tab.getMetric("flops")) < flops));
    await page.getByText('"batch size", 8').waitFor();

    const newIndex = await page.locator(".cell").count();
    await tab.getButton("Code").click();
    await tab.runCell(
      newIndex,
      'x = mx.sym.var("x", stype="csr")\ny = mx.sym.cos(x, name="dense_only")\ny.eval(x=mx.nd.ones((2, 3)).tostype("csr"))',
    );
    await tab.waitForOutput(newIndex, /storage fallback at dense_only/);
    await page.getByRole("tab", { name: "Log" }).click();
    await page.locator(".gi-event", { hasText: "dense_only" }).filter({ visible: true }).first().waitFor();
  },
);

testOnBothEngines("fashion-lenet gives its recorded logits", async (startPlayground) => {
  const cell = `net, args, aux = mx.model.load_checkpoint("fashion-lenet", 4)
images = mx.nd.array(np.load("fashion-lenet-images.npy"))
exe = net.get_internals()["fc2_output"].bind(mx.cpu(), dict(args, data=images), aux_states=aux)
print(exe.forward()[0].asnumpy().tolist())`;
  const { tab } = await startPlayground({ cells: [cell], files: LENET });
  await tab.waitForState(0, "done");
  const logits = JSON.parse(await tab.getCell(0).locator("samp").textContent()).flat();
  const expected = JSON.parse(await readReference("fashion-lenet.json")).logits.data;
  assert.equal(logits.length, expected.length);
  for (const [i, value] of expected.entries())
    assert.ok(Math.abs(logits[i] - value) < 1e-3, `${logits[i]} is not ${value}`);
});

testOnBothEngines("each error is shown in its cell, and the next cell still runs", async (startPlayground) => {
  const { tab } = await startPlayground({ cells: ["0", "0"] });
  await tab.waitUntilIdle();
  const cases = [
    ['mx.nd.load("absent.params")', /file absent\.params does not exist/],
    ['mx.nd.load("../outside.params")', /outside\.params.*(escapes|is outside)/s],
    [
      'mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="fc").simple_bind(mx.cpu(), x=(1, 3), fc_weight=(2, 5))',
      /(?=.*\(2, ?5\))(?=.*\(2, ?3\))(?=.*fc)/s,
    ],
    ['mx.sym.Convolutoin(mx.sym.var("x"))', /Convolutoin.*Convolution/s],
    ["x = 1\ny = = 2", /cell 1:2/],
  ];
  for (const [i, [source, message]] of cases.entries()) {
    await tab.runCell(0, source);
    await tab.waitForOutput(0, message);
    await tab.getCell(0).locator(".cm-lintRange-error, .cm-lintPoint-error").first().waitFor();
    await tab.runCell(1, `print(${i} + 100)`);
    await tab.waitForOutput(1, new RegExp(`^${i + 100}\n$`));
  }
});

/** Intercepts the stop timeout, so that it cannot fire on a loaded machine. */
const disableStopTimeout = (page) =>
  page.addInitScript(() => {
    const original = setTimeout;
    window.setTimeout = (callback, delay) => {
      const isStopTimeout = delay === 500 && String(callback).includes("restart");
      if (!isStopTimeout) return original(callback, delay);
    };
  });

testOnBothEngines("Stop ends a loop and a large convolution, and keeps the variables", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: ["iterations = 0", "0", "0"], setUpPage: disableStopTimeout });
  await tab.waitUntilIdle();
  const sources = [
    "while True:\n    iterations += 1",
    // Minutes of work in one operator.
    "mx.nd.Convolution(x, w, kernel=(95, 95), num_filter=128, no_bias=True).wait_to_read()",
  ];
  for (const [i, source] of sources.entries()) {
    const setUp =
      "x, w = mx.nd.ones((1, 32, 640, 640)), mx.nd.ones((128, 32, 95, 95))\nmx.nd.waitall()\niterations += 1";
    await tab.runCell(1, `${setUp}\nprint("begun ${i}")\n${source}`);
    await tab.waitForOutput(1, new RegExp(`begun ${i}`));
    await page.getByRole("tab", { name: ["Log", "Passes"][i] }).click();
    await page.getByRole("tab", { name: ["Log", "Passes"][i], selected: true }).waitFor();
    await tab.getButton("Stop").click();
    await tab.waitForState(1, "stopped");
    await tab.runCell(2, `print(${i}, iterations > 0)`);
    await tab.waitForOutput(2, new RegExp(`${i} True`));
  }
});

testOnBothEngines("a stop timeout restarts the engine and preserves the text", async (startPlayground) => {
  // Drops stop messages before they reach the engine.
  const setUpPage = (page) =>
    page.addInitScript(() => {
      for (const [owner, name] of [
        [WebSocket.prototype, "send"],
        [Worker.prototype, "postMessage"],
      ]) {
        const original = owner[name];
        owner[name] = function (message) {
          if (!message.includes('"type":"stop"')) original.call(this, message);
        };
      }
    });
  const { tab } = await startPlayground({ cells: ["while True:\n    pass", "print('alive')"], setUpPage });
  await tab.waitForState(0, "running");
  await tab.getButton("Stop").click();
  await tab.getNotice("the engine was restarted").waitFor();
  await tab.runCell(1);
  await tab.waitForOutput(1, /alive/);
  assert.equal(await tab.getSource(0), "while True:\n    pass");
});

testOnBothEngines("a dropped model becomes a working cell, and overwrites nothing", async (startPlayground) => {
  const { tab, page, server } = await startPlayground({ cells: ["0"], files: { "fashion-lenet-0004.params": "mine" } });
  const contents = Object.entries(LENET).map(([name, bytes]) => [name, bytes.toString("base64")]);
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of files)
      transfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
    return transfer;
  }, contents);
  await tab.getEditor(0).dispatchEvent("drop", { dataTransfer });
  await tab.waitForState(2, "done");
  await tab.waitUntilIdle();
  assert.equal(await page.locator(".cell").count(), 3);
  assert.ok((await tab.getMetric("flops")) > 0);
  assert.equal(await server.readFile("fashion-lenet-0004.params"), "mine");
  assert.deepEqual(await fs.readdir(server.directory), ["dropped-2", "fashion-lenet-0004.params", "n.py"]);
});

test("serve opens a model", async (t) => {
  const { tab } = await startPlayground(t, { files: LENET, args: ["fashion-lenet-symbol.json"] });
  await tab.waitForState(0, "done");
  assert.ok((await tab.getMetric("flops")) > 0);
});

testOnBothEngines("the editor shows completions and help for operators", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: ["0"] });
  await tab.typeSource(0, "mx.sym");
  await page.keyboard.type(".FullyC");
  await page.getByRole("option", { name: "FullyConnected" }).first().click();
  assert.equal(await tab.getSource(0), "mx.sym.FullyConnected");
  await page.keyboard.press("Shift+Tab");
  await page.locator(".cm-help", { hasText: "num_hidden" }).waitFor();
});
