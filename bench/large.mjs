#!/usr/bin/env node
// Times the playground on a large graph: opening it, panning it with some scopes unfolded, and plan --html.
//
//   make build && node bench/large.mjs [OPERATORS]

import { execFileSync } from "node:child_process";
import path from "node:path";
import { launchChromium } from "../web/tests/chromium.js";
import { ENGINES, formatNotebook, PROJECT_ROOT, Server, Tab } from "../web/tests/playground.js";

const operatorCount = Number(process.argv[2] ?? 10_000);

/** Builds residual units of four operators, 25 units per block. */
function buildNetwork() {
  /** @type {{op: string, name: string, attrs: object, inputs: number[][]}[]} */
  const nodes = [];
  /** @type {(op: string, name: string, attrs?: object, ...inputs: number[]) => number} */
  const addNode = (op, name, attrs = {}, ...inputs) =>
    nodes.push({ op, name, attrs, inputs: inputs.map((i) => [i, 0, 0]) }) - 1;
  /** @type {(name: string, x: number) => number} */
  const addDenseLayer = (name, x) =>
    addNode("FullyConnected", name, { num_hidden: "16", no_bias: "True" }, x, addNode("null", `${name}_weight`));
  let x = addNode("null", "data");
  for (let i = 0; i < operatorCount / 4; i++) {
    const unit = `block${Math.floor(i / 25)}_unit${i % 25}`;
    const branch = addDenseLayer(`${unit}_fc2`, addNode("tanh", `${unit}_act`, {}, addDenseLayer(`${unit}_fc1`, x)));
    x = addNode("elemwise_add", `${unit}_sum`, {}, x, branch);
  }
  return JSON.stringify({ nodes, arg_nodes: [], heads: [[x, 0, 0]] });
}

/**
 * Runs in the page.
 * @param {Element} viewport
 * @returns {Promise<number>} Frames per second.
 */
async function measurePanRate(viewport) {
  const [frameCount, start] = [60, performance.now()];
  for (let i = 0; i < frameCount; i++) {
    viewport.dispatchEvent(new WheelEvent("wheel", { deltaY: 40, bubbles: true }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frameCount) / (performance.now() - start);
}

/** @param {() => unknown} action */
async function measureMilliseconds(action) {
  const start = performance.now();
  await action();
  return Math.round(performance.now() - start);
}

const server = await Server.start({ "model.json": buildNetwork(), "n.py": formatNotebook("0") }, ["n.py"]);
const browser = await launchChromium();
try {
  for (const engine of ENGINES) {
    await server.writeFile("n.py", formatNotebook("0"));
    const tab = new Tab(await browser.newPage({ viewport: { width: 1440, height: 900 } }));
    await tab.open(`${server.url}&engine=${engine}`);
    await tab.waitUntilIdle();
    await tab.typeSource(0, 'mx.plan(mx.sym.load("model.json"), data=(8, 16))');
    const openMs = await measureMilliseconds(async () => {
      await tab.runCell(0);
      await tab.page.waitForFunction(() => document.querySelector(".gi-scope"));
    });
    for (let i = 0; i < 6; i++) {
      await tab.page.locator(".gi-scope .gi-fold").first().dispatchEvent("click");
      await tab.page.locator(".gi-frame").nth(i).waitFor({ state: "attached" });
    }
    const frameRate = await tab.page.locator(".gi-viewport").evaluate(measurePanRate);
    console.log(`${engine}: opens in ${openMs} ms; pans at ${frameRate.toFixed()} frames per second`);
    await tab.page.close();
  }
  const args = ["plan", "model.json", "--shape", "data=8,16", "--html", "plan.html"];
  const reportMs = await measureMilliseconds(() =>
    execFileSync(path.join(PROJECT_ROOT, "bin/glassnet"), args, { cwd: server.directory }),
  );
  console.log(`plan --html: ${reportMs} ms`);
} finally {
  await browser.close();
  await server.close();
}
