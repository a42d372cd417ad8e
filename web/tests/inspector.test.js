// The inspector's integration with the page, the session and the notebook.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { PROJECT_ROOT, waitUntil } from "./playground.js";
import { startPlayground, testOnBothEngines } from "./suite.js";

const GRAPH = `data = mx.sym.Variable("data", shape=(8, 16))
# a comment that stays
fc1 = mx.sym.FullyConnected(data, num_hidden=32, name="fc1")
act = mx.sym.relu(fc1, name="act")
fc2 = mx.sym.FullyConnected(act, num_hidden=4, name="fc2")
net = fc2
mx.plan(net, train=True)`;

const getNode = (page, text) => page.locator(".gi-node", { hasText: text }).first();
const waitForSourceMatch = (tab, index, pattern) =>
  waitUntil(async () => assert.match(await tab.getSource(index), pattern));

async function setField(page, label, value) {
  await page.getByLabel(label, { exact: true }).fill(value);
  await page.keyboard.press("Enter");
}

async function addOperator(tab, operator) {
  await tab.getButton("Add").click();
  await tab.page.locator(`[data-do=choose][data-value=${operator}]`).click();
  await tab.page.getByLabel("name", { exact: true }).waitFor();
  await tab.waitUntilIdle();
}

testOnBothEngines("a network is built on the canvas alone, trained and saved", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: ["import mxnet as mx"] });
  await tab.getButton("Draw a network").click();
  await getNode(page, "data").click();
  await addOperator(tab, "FullyConnected");
  await setField(page, "num_hidden", "24");
  await waitForSourceMatch(tab, 1, /num_hidden=24/);
  await addOperator(tab, "Activation");
  await addOperator(tab, "FullyConnected");
  await waitForSourceMatch(tab, 1, /FullyConnected.*Activation.*FullyConnected/s);

  await tab.getButton("Train").click();
  await tab.waitForState(2, "done");
  await tab.getCell(2).locator(".out-chart").first().waitFor();
  const accuracy = [
    ...(await tab.getCell(2).locator(".cell-outputs").innerText()).matchAll(/accuracy[=\s]+([\d.]+)/g),
  ].at(-1);
  assert.ok(Number(accuracy[1]) > 0.8, accuracy[0]);

  await page.getByText("Save", { exact: false }).filter({ visible: true }).last().click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: ".params" }).click(),
  ]);
  assert.match(await fs.readFile(await download.path(), "latin1"), /arg:\w+_weight/);
});

testOnBothEngines("text and canvas share edits, undo history and selection", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: [GRAPH] });
  await getNode(page, "act").click();
  await waitUntil(async () => assert.match(await page.locator(".cm-marked").innerText(), /^act =/));
  await page.locator(".cm-line", { hasText: "fc2 = " }).click();
  await page.locator(".gi-selected", { hasText: "fc2" }).first().waitFor();

  await page.locator("#inspector").getByRole("button", { name: "Edit", exact: true }).click();
  await setField(page, "num_hidden", "6");
  const edited = GRAPH.replace("num_hidden=4", "num_hidden=6");
  const waitForSource = (text) => waitUntil(async () => assert.equal(await tab.getSource(0), text));
  await waitForSource(edited);
  await getNode(page, "act").click();
  await page.locator(".gi-selected", { hasText: "act" }).first().waitFor();
  await page.locator("#inspector").getByRole("button", { name: "Delete" }).click();
  await waitForSourceMatch(tab, 0, /stays\n.*\nfc2 = mx.sym.FullyConnected\(fc1,/);
  for (const [button, text] of [
    ["Undo", edited],
    ["Undo", GRAPH],
    ["Redo", edited],
  ]) {
    await tab.getButton(button).click();
    await waitForSource(text);
  }

  await tab.runCell(0, GRAPH.replace("sym.relu", "sym.tanh"));
  await getNode(page, "tanh").waitFor();
});

testOnBothEngines("every tab renders, and escapes HTML in a node name", async (startPlayground) => {
  const name = "<img src=x onerror=alert(1)>";
  const source = `${GRAPH.replace('"fc1"', JSON.stringify(name))}\nmx.nd.exp(mx.nd.ones((1, 1)).tostype("csr"))`;
  const { tab, page } = await startPlayground({ cells: [source, `raise ValueError(${JSON.stringify(name)})`] });
  await tab.waitForOutput(1, /<img src=x/);
  await getNode(page, "<img").click();
  const inspector = page.locator("#inspector");
  const checkTab = async (label, selector) => {
    await page.getByRole("tab", { name: label }).click();
    await page.getByRole("tab", { name: label, selected: true }).waitFor();
    await inspector.locator(selector).filter({ visible: true }).first().waitFor();
    assert.equal(await page.locator("main img").count(), 0, label);
  };
  await checkTab("Graph", ".gi-edge");
  await checkTab("Memory", ".gi-block");
  await checkTab("Passes", ".gi-node");
  await checkTab("Log", ".gi-event");
  await tab.getButton("Measure").first().click();
  await checkTab("Profile", ".gi-span");
  await checkTab("Compare", "[data-do=pin]");
  await inspector.locator("[data-do=pin]").click();
  await inspector.locator("[data-do=pin]:disabled").waitFor();
  await page.getByRole("switch", { name: "inplace" }).click();
  // A new plan discards the comparison, so it must arrive first.
  await inspector.locator("[data-do=pin]:enabled").waitFor();
  await inspector.locator("[data-do=compare]").click();
  await inspector
    .getByText(/difference|identical/i)
    .filter({ visible: true })
    .first()
    .waitFor();
});

testOnBothEngines("a button times the plan on both engines", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: [GRAPH] });
  await page.getByRole("tab", { name: "Profile" }).click();
  await tab.getButton("Time on both engines").click();
  const results = page.locator(".gi-sides");
  assert.match(await results.innerText(), /Native.*\d [µm]s.*Browser\s+simd128, 1 thread.*\d [µm]s/is);
});

testOnBothEngines("the Compare stages and the budget slider update the cell's settings", async (startPlayground) => {
  const source = `net = mx.sym.var("x")
for i in range(8):
    net = mx.sym.tanh(mx.sym.FullyConnected(net, num_hidden=16))
mx.plan(net, train=True, x=(4096, 16))`;
  const { tab, page } = await startPlayground({ cells: [source] });
  await page.getByRole("tab", { name: "Compare" }).click();
  for (const [stage, preset] of [
    ["MXNet's plan", /preset="mxnet"/],
    ["The default plan", /preset="default"/],
  ]) {
    await tab.getButton(stage).click();
    await page.locator("[aria-current=true]", { hasText: stage }).waitFor();
    await waitForSourceMatch(tab, 0, preset);
  }

  const unconstrainedBytes = await tab.getMetric("arena");
  await page.getByRole("tab", { name: "Budget" }).click();
  await page.getByRole("slider", { name: "Budget" }).press("Home");
  await waitForSourceMatch(tab, 0, /preset="default", budget="\d+KiB"/);
  await waitUntil(async () => assert.ok((await tab.getMetric("arena")) < unconstrainedBytes));
});

test("a graph made by a loop becomes a graph cell", async (t) => {
  const loop =
    'n = mx.sym.var("data")\nfor i in range(2):\n    n = mx.sym.tanh(n, name="t" + str(i))\nmx.plan(n, data=(2, 3))';
  const { tab, page } = await startPlayground(t, { cells: [loop] });
  await tab.waitUntilIdle();
  await page.getByRole("tab", { name: "Graph" }).click();
  await page.locator("#inspector").getByRole("button", { name: "Edit", exact: true }).click();
  await waitForSourceMatch(tab, 1, /t1 = mx.sym.tanh\(t0/);
  await tab.getButton("Undo").waitFor();
});

test("exec --html writes a self-contained page", async (t) => {
  const { page, server } = await startPlayground(t, { cells: [GRAPH, "print('<b>hello</b>')"] });
  execFileSync(path.join(PROJECT_ROOT, "bin/glassnet"), ["exec", "n.py", "--html", "n.html"], {
    cwd: server.directory,
  });
  await page.goto(pathToFileURL(path.join(server.directory, "n.html")).href);
  await page.locator("samp", { hasText: "<b>hello</b>" }).waitFor();
  await getNode(page, "fc2").waitFor();
});
