import assert from "node:assert/strict";
import fs from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { formatNotebook, waitUntil } from "./playground.js";
import { StaticHost } from "./static-host.js";
import { createProfile } from "./suite.js";

async function startSite(t, files) {
  const host = await StaticHost.start(files);
  const openTab = await createProfile(t, host);
  const tab = await openTab();
  return { host, tab, page: tab.page, openTab };
}

const addFile = (page, name, text) =>
  page.locator("#file-picker").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

test("the site fits 6 MB, shows a plan before the engine loads, and applies a toggle made during loading", async (t) => {
  const { host, tab, page } = await startSite(t);
  const bytes = await host.measureGzippedBytes();
  assert.ok(bytes <= 6e6, `the site is ${bytes} bytes gzipped; docs/site.md has the breakdown`);

  let releaseEngine;
  host.engineBarrier = new Promise((resolve) => {
    releaseEngine = resolve;
  });
  await page.goto(host.url);
  await page.getByRole("heading", { name: "Welcome to glassnet" }).waitFor();
  const progress = page.getByRole("progressbar", { name: "Loading the engine" });
  await waitUntil(async () => assert.equal(await progress.evaluate((bar) => bar.position.toFixed(1)), "0.5"));
  const bytesWithSharing = await tab.getMetric("arena");
  await page.getByRole("switch", { name: "sharing" }).click();

  releaseEngine();
  await waitUntil(async () => assert.ok((await tab.getMetric("arena")) > bytesWithSharing));
  assert.match(await tab.getSource(1), /sharing=False/);
  assert.ok(await progress.isHidden());

  await page.getByText("Edits saved in this browser").waitFor();
  await tab.getButton("Lessons").click();
  const card = page.getByRole("link", { name: /^LeNet/ });
  await card.scrollIntoViewIfNeeded();
  await card.locator("img").evaluate((image) => image.decode());
  await card.click();
  await page.getByRole("heading", { name: "LeNet" }).waitFor();
});

const POINTS = Array.from({ length: 64 }, (_, i) => `${(i % 8) - 3.5},${(i >> 3) - 3.5}\n`).join("");
const TRAINING = `import mxnet as mx
x = mx.nd.load("points.csv")[0]
batches = mx.io.NDArrayIter(x, x[:, 0] > 0, batch_size=16)
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2), name="softmax")
model = mx.mod.Module(net)
model.fit(batches, optimizer_params={"learning_rate": 0.5}, num_epoch=10)
print("accuracy", model.score(batches, "acc")[0][1])`;

test("a student trains on the teacher's data, goes offline, reloads, and finds the work intact", async (t) => {
  const { host, tab, page, openTab } = await startSite(t, {
    "week 1.py": formatNotebook(TRAINING, "0"),
    "week 2.py":
      "# %% [markdown]\n# # Sums </script>\n#\n# Add up the points.\n\n# %%\nprint(mx.nd.load('points.csv')[0].shape)\n",
    "points.csv": POINTS,
  });
  await tab.open(host.url);
  await tab.waitUntilIdle();
  await tab.waitForOutput(0, /accuracy 1\.0/);
  await tab.runCell(1, "model.save_checkpoint('mine', 3)");
  await tab.clickMenuItem("Save as…");
  await page.getByLabel("File name").fill("homework");
  await page.keyboard.press("Enter");
  await page.getByText("Saved in this browser", { exact: true }).waitFor();
  await addFile(page, "extra.csv", "20,22\n");
  await tab.waitForState(2, "done");
  const checkSource =
    "print(sorted(mx.nd.load('mine-0003.params'))[0][:4], mx.nd.load('extra.csv')[0].sum().asscalar())";
  await tab.typeSource(1, checkSource);
  await page.getByText("Saving…").waitFor({ state: "hidden" });
  await page.getByText("Works offline").waitFor();

  host.goOffline();
  await page.reload();
  await tab.waitForOutput(1, /arg: 42/);
  const url = page.url();
  await page.close(); // a new tab has no sessionStorage backup
  const reopenedTab = await openTab();
  await reopenedTab.open(url);
  assert.equal(await reopenedTab.getSource(1), checkSource);
  await reopenedTab.waitForOutput(0, /accuracy 1\.0/);
  await reopenedTab.waitForOutput(1, /arg: 42/);

  await reopenedTab.clickMenuItem("Open…");
  const fileRow = reopenedTab.page.locator("#open-files li", { hasText: "extra.csv" });
  const [download] = await Promise.all([
    reopenedTab.page.waitForEvent("download"),
    fileRow.getByText("Download").click(),
  ]);
  assert.equal(await fs.readFile(await download.path(), "utf8"), "20,22\n");
  await fileRow.getByText("Delete").dblclick();
  await fileRow.waitFor({ state: "detached" });
  await reopenedTab.getButton("Lessons and networks…").click();
  await reopenedTab.page.getByRole("link", { name: "2 Sums </script> Add up the points." }).click();
  await reopenedTab.page.getByText("(64, 2)").waitFor();
});

test("a new export appears on the next visit; links and frames cannot access the user's files", async (t) => {
  const { host, tab, page, openTab } = await startSite(t, { "a.py": formatNotebook("print('first')") });
  await tab.open(host.url);
  await page.getByText("Works offline").waitFor();
  await host.export({ "a.py": formatNotebook("print('second')", "mx.nd.load('private.csv')") });
  await page.reload();
  await tab.waitForOutput(0, /second/);
  await addFile(page, "private.csv", "1,2\n");
  await tab.waitForState(2, "done");
  await tab.getButton("Share").click();

  const recipient = await openTab();
  await recipient.open(await page.getByRole("textbox", { name: "Link" }).inputValue());
  await recipient.waitForState(1, "failed");
  await recipient.getButton("Trust it with my files").click();
  await recipient.waitForState(1, "done");

  await fs.writeFile(
    path.join(host.directory, "site/slides.html"),
    `<iframe src="${host.url}?embed" width=1100 height=700>`,
  );
  await recipient.page.goto(`${host.url.replace("127.0.0.1", "localhost")}slides.html`);
  const frame = recipient.page.frameLocator("iframe");
  await frame.locator(".cell[data-state=failed]").waitFor();
  assert.equal(await frame.locator(".cell").count(), 2);
  assert.ok(await frame.getByRole("button", { name: "Run all" }).isHidden());
  assert.equal(await frame.getByRole("link", { name: "Open in glassnet" }).getAttribute("href"), host.url);

  // The old export's worker still serves this tab.
  await waitUntil(async () =>
    assert.ok(await page.evaluate(async () => Boolean((await navigator.serviceWorker.ready).waiting))),
  );
  host.goOffline();
  await tab.open(`${host.url}?embed`);
  await tab.waitForOutput(0, /second/);
});
