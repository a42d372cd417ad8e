// The notebook pane.

import assert from "node:assert/strict";
import { test } from "node:test";
import { formatNotebook, waitUntil } from "./playground.js";
import { startPlayground, testOnBothEngines } from "./suite.js";

test("Jupyter's keys add, change, move, delete and restore cells", async (t) => {
  const { tab, page, server } = await startPlayground(t, { cells: ["one = 1", "two = 2"] });
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await tab.getEditor(0).focus();
  await pressKeys("Escape", "a", "m", "Enter");
  await page.keyboard.type("## A *title*");
  await pressKeys("Shift+Enter");
  await page.getByRole("heading", { name: "A title" }).waitFor();
  await pressKeys("Control+Shift+ArrowDown", "k", "x", "z", "c", "j", "v", "Shift+Enter");
  await page.keyboard.type("print(one + two)");
  await pressKeys("Control+Enter");
  await tab.waitForOutput(4, /^3\n$/);

  await tab.getCell(1).hover();
  await tab.getCell(1).getByRole("button", { name: "Move down" }).click();
  await tab.getCell(4).hover();
  await tab.getCell(4).getByRole("button", { name: "Delete" }).click();
  await tab.getNotice("deleted").getByRole("button", { name: "Undo" }).click();
  const expected = `# %% [markdown]\n# ## A *title*\n\n${formatNotebook("one = 1", "two = 2", "two = 2", "print(one + two)")}`;
  const collapseNewlines = (file) => file.replace(/\n+/g, "\n");
  await waitUntil(async () =>
    assert.equal(collapseNewlines(await server.readFile("n.py")), collapseNewlines(expected)),
  );
});

testOnBothEngines("an edit marks the cells below stale, and running it reruns them", async (startPlayground) => {
  const { tab, page } = await startPlayground({ cells: ["a = 1", "print(a * 10)"] });
  await tab.waitForOutput(1, /^10\n$/);
  await tab.typeSource(0, "a = 2");
  await waitUntil(async () => assert.equal(await page.locator("[data-stale]").count(), 2));
  await tab.runCell(0);
  await tab.waitForOutput(1, /^20\n$/);
  assert.equal(await page.locator("[data-stale]").count(), 0);
});

test("the switch moves the notebook to the other engine", async (t) => {
  const { tab, page } = await startPlayground(t, { cells: ["runs = []", "runs.append(1)\nprint(len(runs))"] });
  await tab.waitUntilIdle();
  await tab.runCell(1);
  await tab.waitForOutput(1, /^2\n$/);
  await page.getByLabel("Browser").check();
  await page.getByText("simd128").waitFor();
  await tab.waitForOutput(1, /^1\n$/);
});
