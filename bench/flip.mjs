#!/usr/bin/env node
// Times the playground on both engines: from a click on a pass switch to the painted frame that shows the new plan.
//
//   make build && node bench/flip.mjs resnet50-symbol.json 32,3,224,224

import fs from "node:fs/promises";
import { launchChromium } from "../web/tests/chromium.js";
import { ENGINES, formatNotebook, Server, Tab } from "../web/tests/playground.js";

const SWITCHES = ["sharing", "fuse", "lean", "layout"];
const TOGGLE_COUNT = 16;
const [model, shape] = process.argv.slice(2);
if (!shape) {
  console.error("usage: node bench/flip.mjs MODEL-symbol.json SHAPE-OF-DATA");
  process.exit(2);
}

/**
 * Runs in the page.
 * @param {HTMLElement} control
 * @returns {Promise<number>} Milliseconds.
 */
function timeToggle(control) {
  const isChecked = () => control.hasAttribute("checked"); // changes only on the session's response
  const [wasChecked, start] = [isChecked(), performance.now()];
  return new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (isChecked() === wasChecked) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))); // after the frame's paint
    });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    control.click();
  });
}

const cell = `mx.passes()\nnet = mx.sym.load("model.json")\nmx.plan(net, train=True, data=(${shape},))`;
const server = await Server.start({ "model.json": await fs.readFile(model), "n.py": formatNotebook(cell) }, ["n.py"]);
const browser = await launchChromium();
try {
  for (const engine of ENGINES) {
    await server.writeFile("n.py", formatNotebook(cell));
    const tab = new Tab(await browser.newPage({ viewport: { width: 1440, height: 900 } }));
    const start = performance.now();
    await tab.open(`${server.url}&engine=${engine}`);
    await tab.page.locator(".gi-block").first().waitFor({ state: "attached" });
    const firstPlanMs = performance.now() - start;
    const times = [];
    for (let i = 0; i < TOGGLE_COUNT; i++) {
      await tab.waitUntilIdle();
      times.push(
        await tab.page.getByRole("switch", { name: SWITCHES[(i >> 1) % SWITCHES.length] }).evaluate(timeToggle),
      );
    }
    times.sort((a, b) => a - b);
    const [median, slowest] = [times[TOGGLE_COUNT >> 1], times[TOGGLE_COUNT - 1]].map(Math.round);
    console.log(`${engine}: first plan ${firstPlanMs.toFixed()} ms; toggle median ${median} ms, slowest ${slowest} ms`);
    await tab.page.close();
  }
} finally {
  await browser.close();
  await server.close();
}
