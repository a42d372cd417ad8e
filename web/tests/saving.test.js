// Durability of edits: saving, conflicts, reloads, disconnections and engine crashes.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs/promises";
import { test } from "node:test";
import { formatNotebook, waitUntil } from "./playground.js";
import { startPlayground, testOnBothEngines } from "./suite.js";

const waitForFile = (server, name, text) => waitUntil(async () => assert.equal(await server.readFile(name), text));
const listEnginePIDs = (server) =>
  execFileSync("pgrep", ["-P", String(server.process.pid)], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map(Number);

testOnBothEngines("an edit is saved, and the rest of the file keeps its bytes", async (startPlayground) => {
  const original = "\ufeff#%% Set-up  \r\na = 1\r\n\r\n\r\n# %% [md]\r\n#text\r\n# %%\r\nprint(a)\r\n";
  const { tab, page, server } = await startPlayground({
    files: { "odd name#1.py": original },
    args: ["odd name#1.py"],
  });
  await tab.runCell(2, "print(a + 1)");
  await waitForFile(server, "odd name#1.py", original.replace("print(a)", "print(a + 1)"));

  await tab.typeSource(2, "print(a + 2)");
  await page.reload();
  await tab.waitUntilReady();
  assert.equal(await tab.getSource(2), "print(a + 2)");
  await waitForFile(server, "odd name#1.py", original.replace("print(a)", "print(a + 2)"));
  await tab.runCell(2);
  await tab.waitForOutput(2, /^3\n$/);
});

test("a reload and a dropped websocket keep the native engine's variables", async (t) => {
  const setUpPage = (page) =>
    page.addInitScript(() => {
      window.WebSocket = new Proxy(WebSocket, {
        construct(target, args) {
          window.socket = new target(...args);
          return window.socket;
        },
      });
    });
  const { tab, page } = await startPlayground(t, {
    cells: ["runs = []", "runs.append(1)\nprint(len(runs))"],
    setUpPage,
  });
  await tab.waitForOutput(1, /^1\n$/);
  await tab.runCell(1);
  await tab.waitForOutput(1, /^2\n$/);
  await page.reload();
  await tab.waitUntilReady();
  await tab.waitForOutput(1, /^2\n$/);

  await page.evaluate(() => new Promise((resolve) => [socket.addEventListener("close", resolve), socket.close()]));
  await tab.runCell(1);
  await tab.waitForOutput(1, /^3\n$/);
  assert.equal(await page.locator(".notice").count(), 0);
});

test("a killed engine is replaced, and a killed server leaves no engine and loses no text", async (t) => {
  const { tab, server, openTab } = await startPlayground(t, { cells: ["print('one')", "0"] });
  await tab.waitUntilIdle();
  process.kill(listEnginePIDs(server)[0], "SIGKILL");
  await tab.getNotice("The engine ended").getByRole("button", { name: "Run all" }).click();
  await tab.waitUntilIdle();
  await tab.runCell(1, "while True:\n    pass");
  await tab.waitForState(1, "running");

  const [engine] = listEnginePIDs(server);
  await server.stop("SIGKILL");
  await waitUntil(async () => {
    const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", String(engine)], { encoding: "utf8" });
    assert.match(stdout.trim(), /^(Z.*)?$/);
  });
  await tab.getNotice("No connection").waitFor();
  await tab.typeSource(1, "print('typed meanwhile')");

  await server.listen([], new URL(server.url).host);
  await (await openTab()).open(server.url);
  await waitForFile(server, "n.py", formatNotebook("print('one')", "print('typed meanwhile')"));
  await tab.getNotice("Reconnected to a new engine").waitFor();
});

test("an external edit is loaded, or raises a conflict if there are unsaved edits", async (t) => {
  const { tab, page, server } = await startPlayground(t, { cells: ["print('kept')", "a = 1"] });
  await tab.waitUntilIdle();
  await server.writeFile("n.py", formatNotebook("print('kept')", "a = 2"));
  await waitUntil(async () => assert.equal(await tab.getSource(1), "a = 2"));
  await tab.waitForOutput(0, /kept/);

  // The external edit is written while the page's save request is in flight.
  const causeConflict = async (localSource, externalSource) => {
    await page.route("**/api/files/**", async (route) => {
      if (route.request().method() === "PUT") await server.writeFile("n.py", formatNotebook(externalSource));
      await route.continue();
    });
    await tab.typeSource(0, localSource);
    await tab.getNotice("Nothing has been overwritten").waitFor();
    await page.unrouteAll({ behavior: "wait" });
    assert.equal(await server.readFile("n.py"), formatNotebook(externalSource));
    assert.equal(await tab.getSource(0), localSource);
  };
  await causeConflict("mine = 1", "theirs = 1");
  await page.reload();
  await tab.getButton("Keep mine").click();
  await waitForFile(server, "n.py", formatNotebook("mine = 1", "a = 2"));

  await causeConflict("mine = 2", "theirs = 2");
  await tab.getButton("Take theirs").click();
  await waitUntil(async () => assert.equal(await tab.getSource(0), "theirs = 2"));
});

test("a second tab loads the edits of the first, in a file and in an example", async (t) => {
  const { tab, server, url, openTab } = await startPlayground(t, { cells: ["a = 1"] });
  const secondTab = await openTab();
  for (const tabURL of [url, url.replace("notebook=n.py", "")]) {
    await Promise.all([tab.open(tabURL), secondTab.open(tabURL)]);
    await tab.getButton("Code").click();
    await tab.page.keyboard.insertText("added = 1");
    await secondTab.page.getByText("added = 1").waitFor();
  }
  assert.deepEqual(await fs.readdir(server.directory), ["n.py"]);

  await tab.clickMenuItem("Revert to the original…");
  await tab.getButton("Discard edits").click();
  await secondTab.page.getByText("added = 1").waitFor({ state: "detached" });
});

test("a failed save shows its error and is retried", async (t) => {
  const { tab, server } = await startPlayground(t, { cells: ["a = 1"] });
  await tab.page.route("**/api/files/**", (route) =>
    route.request().method() === "PUT" ? route.fulfill({ status: 422, body: "no space left" }) : route.continue(),
  );
  await tab.typeSource(0, "a = 2");
  await tab.getNotice("could not be saved: no space left").waitFor();
  await tab.page.unrouteAll({ behavior: "wait" });
  await waitForFile(server, "n.py", formatNotebook("a = 2"));
  await tab.getNotice("could not be saved").waitFor({ state: "detached" });
});

test("save as, rename, download, new and open", async (t) => {
  const { tab, page, server } = await startPlayground(t, { cells: ["a = 1"], files: { "taken.py": "b = 1\n" } });
  const submitFileName = async (text) => {
    await page.getByLabel("File name").fill(text);
    await page.keyboard.press("Enter");
  };
  await tab.clickMenuItem("Save as…");
  await submitFileName("taken");
  await page.getByText("a file of that name exists").waitFor();
  await submitFileName("copy");
  await page.waitForURL(/notebook=copy.py/);
  await tab.clickMenuItem("Rename…");
  await submitFileName("lessons/one.py");
  await page.waitForURL(/notebook=lessons%2Fone.py/);
  await tab.typeSource(0, "a = 2");
  const [download] = await Promise.all([page.waitForEvent("download"), tab.clickMenuItem("Download")]);
  assert.equal(download.suggestedFilename(), "one.py");
  assert.equal(await fs.readFile(await download.path(), "utf8"), formatNotebook("a = 2"));

  await tab.clickMenuItem("New notebook…");
  await submitFileName("fresh");
  await page.waitForURL(/notebook=fresh.py/);
  await tab.waitUntilReady();
  await tab.clickMenuItem("Open…");
  await tab.getButton("lessons/").click();
  await page.getByRole("link", { name: "one.py" }).click();
  await page.waitForURL(/one.py/);
  await waitUntil(async () => assert.equal(await tab.getSource(0), "a = 2"));
  assert.deepEqual(await fs.readdir(server.directory), ["fresh.py", "lessons", "n.py", "taken.py"]);
  assert.equal(await server.readFile("taken.py"), "b = 1\n");
  assert.equal(await server.readFile("n.py"), formatNotebook("a = 1"));
});
