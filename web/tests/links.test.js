import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { startPlayground, testOnBothEngines } from "./suite.js";

testOnBothEngines(
  "a share link contains the notebook, which has no file access until it is trusted",
  async (startPlayground) => {
    const cells = ["print('größe ✓')", "mx.nd.save('made.params', [mx.nd.ones((1,))])", "mx.sym.load('private.json')"];
    const { tab, page, server, openTab } = await startPlayground({
      cells,
      files: {
        "private.json":
          '{"nodes": [{"op": "null", "name": "secret", "inputs": []}], "arg_nodes": [0], "heads": [[0, 0]]}',
      },
    });
    await tab.getButton("Share").click();
    const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
    assert.doesNotMatch(link, /token/);

    const recipient = await openTab();
    const requests = [];
    recipient.page.on("request", (request) => requests.push(request.url()));
    recipient.page.on("websocket", (socket) => requests.push(socket.url()));
    await recipient.open(link);
    await recipient.waitForOutput(0, /größe ✓/);
    assert.ok(await recipient.page.getByLabel("Native").isDisabled());
    await recipient.waitForState(1, "stopped");
    await recipient.getButton("Run all").click();
    await recipient.waitForState(2, "failed");
    assert.deepEqual(
      requests.filter((url) => url.includes("/api/")),
      [],
    );
    assert.deepEqual(await fs.readdir(server.directory), ["n.py", "private.json"]);

    await recipient.page.getByRole("button", { name: "Trust it" }).click();
    await recipient.page.locator("[data-trusted][data-opened]").waitFor();
    assert.ok(await recipient.page.getByLabel("Native").isChecked());
    await recipient.runCell(2);
    await recipient.waitForOutput(2, /secret/);
  },
);

test("a link of version 1 opens, and an invalid link shows an error", async (t) => {
  const { tab, server } = await startPlayground(t, { cells: ["0"] });
  const linkURL = new URL("link", server.url).href;
  const fragment = "v1.H4sIAAAAAAAAA1NWUFVViM5NLMpOyS_Pi-VSVvBIzcnJ5-JSVlBV5Sooyswr0TBT0FIw1-QCADqFZtArAAAA";
  await tab.open(`${linkURL}#${fragment}`);
  await tab.waitForOutput(1, /^42\n$/);

  const oversizedPayload = gzipSync(Buffer.alloc(64 << 20, "#")).toString("base64url");
  const expectedErrors = {
    [fragment.slice(0, -12)]: "damaged",
    "v2.abc": "later version",
    [`v1.${oversizedPayload}`]: "larger than",
  };
  for (const [invalidFragment, message] of Object.entries(expectedErrors)) {
    await tab.page.goto(`${linkURL}#${invalidFragment}`);
    await tab.getNotice(message).waitFor();
  }
});

test("a notebook's link to a lesson opens it, and the gallery has its image", async (t) => {
  const { tab, page } = await startPlayground(t, {
    files: { "a.py": "# %% [markdown]\n# [Next](?example=mlp)\n" },
    args: ["a.py"],
  });
  await page.getByRole("link", { name: "Next" }).click();
  await page.getByRole("heading", { name: "Multilayer perceptron" }).waitFor();
  await tab.getButton("Lessons").click();
  await page
    .locator(".card img")
    .first()
    .evaluate((image) => image.decode());
});
