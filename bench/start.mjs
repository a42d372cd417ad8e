#!/usr/bin/env node
// Times a first visit to the exported site from loopback, and prints its size. Run `make build` first.

import { launchChromium } from "../web/tests/chromium.js";
import { StaticHost } from "../web/tests/static-host.js";

const VISIT_COUNT = 5;

/** Runs in the page. Records the times of the first plan and of the plan after toggling a pass. */
function measureVisit() {
  const getArenaBytes = () => document.querySelector("[data-figure=arena]")?.getAttribute("data-amount");
  const waitForPaint = async (/** @type {() => unknown} */ condition) => {
    while (!condition()) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
  };
  const measureTimes = async () => {
    const plan = await waitForPaint(() => getArenaBytes() && document.querySelector(".gi-node"));
    const initialBytes = getArenaBytes();
    /** @type {HTMLElement} */ (document.querySelector("[role=switch][name=sharing]")).click();
    return { plan, toggle: await waitForPaint(() => getArenaBytes() !== initialBytes) };
  };
  Reflect.set(window, "times", measureTimes());
}

const host = await StaticHost.start();
const browser = await launchChromium();
try {
  /** @type {{plan: number, toggle: number}[]} */
  const times = [];
  while (times.length < VISIT_COUNT) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } }); // uses a new browser profile
    await page.addInitScript(measureVisit);
    await page.goto(host.url);
    times.push(await page.evaluate(() => Reflect.get(window, "times")));
    await page.close();
  }
  for (const name of /** @type {const} */ (["plan", "toggle"])) {
    const sorted = times.map((time) => Math.round(time[name])).sort((a, b) => a - b);
    console.log(`first ${name}: median ${sorted[VISIT_COUNT >> 1]} ms, slowest ${sorted.at(-1)} ms`);
  }
  console.log(`gzipped: ${await host.measureGzippedBytes()} bytes`);
} finally {
  await browser.close();
  await host.close();
}
