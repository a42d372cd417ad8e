// Accessibility, themes, phones, and the build without the editor.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { PROJECT_ROOT } from "./playground.js";
import { startPlayground } from "./suite.js";

const OUTPUTS = `a = mx.nd.array([[0, 1, -2], [3, 0, 0]])
for style in ["table", "heatmap", "image", "pattern"]:
    mx.viz.show(a, style, title=style)
mx.viz.point("loss", 0, 1)
mx.viz.progress(1, 2)
mx.choice("kind", "a", ["a", "b"])
raise ValueError("on purpose")`;

async function auditAccessibility(page, label, selector = "html") {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate((root) => axe.run(root, { resultTypes: ["violations"] }), selector);
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${label}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${label} is too wide`);
}

for (const [colorScheme, width, height] of [
  ["light", 1440, 900],
  ["dark", 390, 844],
]) {
  test(`axe finds no serious violation (${colorScheme}, ${width} wide)`, async (t) => {
    const { tab, page } = await startPlayground(t, { context: { colorScheme, viewport: { width, height } } });
    await tab.waitUntilIdle();
    const newIndex = await page.locator(".cell").count();
    await tab.getButton("Code").click();
    await tab.runCell(newIndex, OUTPUTS);
    await tab.waitForOutput(newIndex, /on purpose/);
    await auditAccessibility(page, "the notebook");
    await tab.clickMenuItem("Open…");
    await auditAccessibility(page, "a dialog");
    await tab.getButton("Close").click();
    if (width < 800) await tab.getButton("Inspector").click();
    for (const name of ["Overview", "Graph", "Memory", "Budget", "Passes", "Log", "Profile", "Compare"]) {
      await page.getByRole("tab", { name }).click();
      await page.getByRole("tab", { name, selected: true }).waitFor();
      await auditAccessibility(page, name, "#inspector");
    }
  });
}

test("the theme persists, and presentation mode increases the font size", async (t) => {
  const { tab, page } = await startPlayground(t, { cells: ["0"] });
  const getBodyStyle = (name) => page.evaluate((key) => getComputedStyle(document.body)[key], name);
  const [lightBackground, defaultFontSize] = [await getBodyStyle("backgroundColor"), await getBodyStyle("fontSize")];
  await tab.getButton("Switch between light and dark").click();
  await page.reload();
  await tab.waitUntilReady();
  assert.notEqual(await getBodyStyle("backgroundColor"), lightBackground);
  await tab.getButton("Present").click();
  assert.ok(Number.parseFloat(await getBodyStyle("fontSize")) > 1.3 * Number.parseFloat(defaultFontSize));
});

test("without the built assets, the native playground works in text areas", async (t) => {
  const builtDirectory = path.join(PROJECT_ROOT, "web/assets/built");
  const replacements = (await fs.readdir(builtDirectory))
    .filter((name) => name !== ".gitignore")
    .map((name) => [path.join(builtDirectory, name), ""]);
  await fs.writeFile(
    path.join(PROJECT_ROOT, "bin/bare.json"),
    JSON.stringify({ Replace: Object.fromEntries(replacements) }),
  );
  execFileSync("go", ["build", "-overlay", "bin/bare.json", "-o", "bin/bare", "./cmd/glassnet"], { cwd: PROJECT_ROOT });
  t.after(() => Promise.all(["bare", "bare.json"].map((name) => fs.rm(path.join(PROJECT_ROOT, "bin", name)))));

  const { tab, page } = await startPlayground(t, { program: "bin/bare" });
  await tab.waitUntilIdle();
  assert.ok(await page.getByLabel("Browser").isDisabled());
  await page.getByRole("switch", { name: "sharing" }).click();
  await page.getByRole("switch", { name: "sharing", checked: false }).waitFor();
  await page.locator("textarea").last().fill("print(6 * 7)");
  await page.keyboard.press("Control+Enter");
  await page.locator("samp", { hasText: /^42/ }).waitFor();
});
