// Starts bin/glassnet in a temporary directory, and drives its page as a user would.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const PROJECT_ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const ENGINES = ["native", "browser"];
const TIMEOUT_MS = 60_000;

/**
 * Retries check until it stops throwing, or rethrows after TIMEOUT_MS.
 * @template T
 * @param {() => Promise<T>} check
 * @returns {Promise<T>}
 */
export async function waitUntil(check) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** @param {string[]} cells */
export const formatNotebook = (...cells) => cells.map((cell) => `# %%\n${cell}\n`).join("\n");

export class Server {
  directory = "";
  url = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  process;

  /**
   * @param {Record<string, string | Uint8Array>} files
   * @param {string[]} args
   */
  static async start(files = {}, args = [], program = "bin/glassnet") {
    const server = new Server();
    server.directory = await fs.mkdtemp(path.join(tmpdir(), "glassnet-"));
    for (const [name, content] of Object.entries(files)) await server.writeFile(name, content);
    await server.listen(args, "127.0.0.1:0", program);
    return server;
  }

  /**
   * @param {string[]} args
   * @param {string} address
   */
  async listen(args, address, program = "bin/glassnet") {
    const child = spawn(path.resolve(PROJECT_ROOT, program), ["serve", ...args, "--no-open", "--addr", address], {
      cwd: this.directory,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = child;
    for await (this.url of createInterface(child.stdout)) return;
    throw new Error("glassnet printed no address");
  }

  /** @param {NodeJS.Signals} signal */
  async stop(signal = "SIGTERM") {
    if (this.process?.kill(signal)) await once(this.process, "exit");
  }

  async close() {
    await this.stop();
    await fs.rm(this.directory, { recursive: true });
  }

  /** @param {string} name */
  readFile(name) {
    return fs.readFile(path.join(this.directory, name), "utf8");
  }

  /**
   * @param {string} name
   * @param {string | Uint8Array} content
   */
  writeFile(name, content) {
    return fs.writeFile(path.join(this.directory, name), content);
  }
}

/** The page object for one browser tab. */
export class Tab {
  /** Script errors and content security policy violations. @type {string[]} */
  errors = [];

  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(TIMEOUT_MS);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => {
      // When typing replaces colored text, Chromium itself tries to preserve the color in a style attribute.
      const isFromChromium =
        message.text().startsWith("Applying inline style") && !message.location().url.endsWith(".js");
      if (/Content.Security.Policy/i.test(message.text()) && !isFromChromium) this.errors.push(message.text());
    });
    page.on(
      "dialog",
      (dialog) => (dialog.type() === "beforeunload" || this.errors.push(dialog.message())) && dialog.accept(),
    );
  }

  /** @param {string} url */
  async open(url) {
    await this.page.goto(url);
    await this.waitUntilReady();
  }

  waitUntilReady() {
    return this.page.locator("body[data-opened][data-engine=ready]").waitFor();
  }

  /** @param {number} index Zero-based. */
  getCell(index) {
    return this.page.locator(".cell").nth(index);
  }

  /** @param {number} index */
  getEditor(index) {
    return this.getCell(index).getByRole("textbox");
  }

  /** @param {number} index */
  async getSource(index) {
    return (await this.getCell(index).locator(".cm-line").allTextContents()).join("\n");
  }

  /**
   * @param {number} index
   * @param {string} source
   */
  async typeSource(index, source) {
    await this.getEditor(index).focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(source);
  }

  /**
   * @param {number} index
   * @param {string} [source]
   */
  async runCell(index, source) {
    if (source !== undefined) await this.typeSource(index, source);
    await this.getCell(index).press("Control+Enter");
  }

  /**
   * @param {number} index
   * @param {RegExp} pattern
   */
  waitForOutput(index, pattern) {
    const texts = this.getCell(index).locator(".cell-outputs > :not(.outdated), .cell-fault");
    return waitUntil(async () => assert.match((await texts.allTextContents()).join(""), pattern));
  }

  /**
   * @param {number} index
   * @param {string} state
   */
  waitForState(index, state) {
    return waitUntil(async () => {
      assert.equal(await this.getCell(index).getAttribute("data-state"), state, await this.getCell(index).innerText());
    });
  }

  /** Waits until every code cell has run and nothing is running. */
  waitUntilIdle() {
    const pending = this.page.locator("[data-busy], .cell[data-kind=code]:not([data-state=done])");
    return waitUntil(async () => assert.deepEqual(await pending.allInnerTexts(), []));
  }

  /** @param {string} name */
  getButton(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** @param {string} item */
  async clickMenuItem(item) {
    await this.getButton("File").click();
    await this.getButton(item).click();
  }

  /** @param {string} name */
  async getMetric(name) {
    return Number(await this.page.locator(`[data-figure=${name}]`).first().getAttribute("data-amount"));
  }

  /** @param {string | RegExp} text */
  getNotice(text) {
    return this.page.locator(".notice", { hasText: text });
  }
}
