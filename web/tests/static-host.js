// Exports a site with bin/glassnet, and serves it from a minimal static host.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { PROJECT_ROOT } from "./playground.js";

const SUB_PATH = "/~teacher/ml%20systems/";
/** @type {Record<string, string>} */
const CONTENT_TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

export class StaticHost {
  directory = "";
  url = "";
  /** Delays the second half of the engine's download. @type {Promise<unknown>} */
  engineBarrier = Promise.resolve();
  #server = http.createServer((request, response) => this.#handleRequest(request, response));

  /** @param {Record<string, string>} [files] The lessons and data files to export. */
  static async start(files) {
    const host = new StaticHost();
    host.directory = await fs.mkdtemp(path.join(tmpdir(), "glassnet-site-"));
    await host.export(files);
    await once(host.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (host.#server.address());
    host.url = `http://127.0.0.1:${port}${SUB_PATH}`;
    return host;
  }

  /** @param {Record<string, string>} files */
  async export(files = {}) {
    for (const [name, content] of Object.entries(files)) await fs.writeFile(path.join(this.directory, name), content);
    execFileSync(path.join(PROJECT_ROOT, "bin/glassnet"), ["site", "site", ...Object.keys(files)], {
      cwd: this.directory,
    });
  }

  /**
   * @param {http.IncomingMessage} request
   * @param {http.ServerResponse} response
   */
  async #handleRequest(request, response) {
    const { pathname } = new URL(request.url ?? "", this.url);
    const name = pathname.slice(SUB_PATH.length) || "index.html";
    const content = await fs.readFile(path.join(this.directory, "site", name)).catch(() => null);
    if (!content || !pathname.startsWith(SUB_PATH)) return response.writeHead(404).end();
    response.writeHead(200, { "Content-Type": CONTENT_TYPES[path.extname(name)] ?? "application/octet-stream" });
    response.write(content.subarray(0, content.length / 2));
    if (name.includes("engine.zstd")) await this.engineBarrier;
    response.end(content.subarray(content.length / 2));
  }

  /** Returns the total size of the site's files at gzip's default level. */
  async measureGzippedBytes() {
    const entries = await fs.readdir(path.join(this.directory, "site"), { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
    const contents = await Promise.all(files.map((file) => fs.readFile(file)));
    return contents.reduce((sum, content) => sum + gzipSync(content).length, 0);
  }

  goOffline() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async close() {
    this.goOffline();
    await fs.rm(this.directory, { recursive: true });
  }
}
