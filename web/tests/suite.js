// Shared fixtures: one Chromium per test file, and one server and browser profile per test.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launchChromium } from "./chromium.js";
import { ENGINES, formatNotebook, Server, Tab } from "./playground.js";

const browser = await launchChromium();
after(() => browser.close());

/**
 * Opens cells as the file n.py if they are given, and otherwise the file named in args.
 * @param {import("node:test").TestContext} t
 * @param {{
 *   engine?: string, cells?: string[], files?: Record<string, string | Uint8Array>, args?: string[], program?: string,
 *   context?: object, setUpPage?: (page: import("playwright-core").Page) => Promise<unknown>
 * }} [settings]
 */
export async function startPlayground(
  t,
  { engine = "native", cells, files = {}, args = [], program, context: options, setUpPage } = {},
) {
  const notebook = cells ? { "n.py": formatNotebook(...cells) } : {};
  const server = await Server.start({ ...notebook, ...files }, cells ? ["n.py", ...args] : args, program);
  const openTab = await createProfile(t, server, options);
  const tab = await openTab();
  await setUpPage?.(tab.page);
  const url = `${server.url}&engine=${engine}`;
  await tab.open(url);
  return { server, tab, page: tab.page, url, openTab };
}

/** Returns a function that opens tabs. Cleanup closes the tabs and server, and fails the test on any page error. */
export async function createProfile(t, server, options) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const tabs = [];
  t.after(async () => {
    await context.close();
    await server.close();
    assert.deepEqual(
      tabs.flatMap((tab) => tab.errors),
      [],
    );
  });
  return async () => {
    tabs.push(new Tab(await context.newPage()));
    return tabs.at(-1);
  };
}

export function testOnBothEngines(name, body) {
  for (const engine of ENGINES)
    test(`${name} (${engine})`, (t) => body((options) => startPlayground(t, { ...options, engine }), engine));
}
