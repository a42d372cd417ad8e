#!/usr/bin/env node
// Times the WebAssembly engine in Chromium, after checking its results against the native engine's. Takes the
// arguments of `glassnet bench`, and builds its own dependencies.

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const projectRoot = fileURLToPath(new URL("..", import.meta.url));
const args = process.argv.slice(2);

/** Runs in a Web Worker, as the playground's engine does. @param {string} baseURL @param {string[]} args */
async function runWorker(baseURL, args) {
  let timing = "";
  const host = {
    report(/** @type {string} */ text) {
      timing = text;
    },
    fetch(/** @type {"read" | "list" | "native"} */ method, /** @type {string} */ name) {
      const request = new XMLHttpRequest();
      request.open("GET", `${baseURL}${method}?${new URLSearchParams({ name })}`, false);
      request.responseType = method === "list" ? "json" : "arraybuffer";
      request.send();
      if (request.status !== 200) return null;
      return method === "list" ? request.response : new Uint8Array(request.response);
    },
  };
  self.onunhandledrejection = ({ reason }) => self.postMessage({ status: 1, output: `${reason}\n` });
  const { startProgram } = await import(`${baseURL}program.js`);
  const { exited } = await startProgram(new URL(baseURL), "bench.zstd.bin", host, args);
  self.postMessage({ ...(await exited), timing });
}

/** Returns the .npz archive of one step's results. */
async function runNatively() {
  const directory = await fs.mkdtemp(path.join(tmpdir(), "glassnet-"));
  const [program, output] = ["glassnet", "native.npz"].map((name) => path.join(directory, name));
  const runArgs = args.filter((arg, i) => !/^--(json|duration)(=|$)/.test(arg) && args[i - 1] !== "--duration");
  try {
    execFileSync("go", ["build", "-o", program, "./cmd/glassnet"], { cwd: projectRoot });
    execFileSync(program, ["run", ...runArgs, "--random-weights", "--output", output], { stdio: "pipe" });
    return await fs.readFile(output);
  } catch (error) {
    console.error(String(error));
    throw error;
  } finally {
    await fs.rm(directory, { recursive: true });
  }
}

/** @param {string} file @param {string} name The request's name parameter. */
async function loadResource(file, name) {
  if (file === "page.html") return "";
  if (file === "read") return fs.readFile(name);
  if (file === "native") return runNatively();
  if (file === "list") return JSON.stringify(await fs.readdir(name));
  const directory = { "program.js": "web/assets/static", "bench.zstd.bin": ".tools" }[file] ?? "web/assets/built";
  return fs.readFile(path.join(projectRoot, directory, file));
}

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};
const secret = randomUUID();
const server = http.createServer(async (request, response) => {
  const url = new URL(request.url ?? "", "http://localhost");
  const [, requestSecret, file] = url.pathname.split("/");
  const content =
    requestSecret === secret ? await loadResource(file, url.searchParams.get("name") ?? "").catch(() => null) : null;
  response.writeHead(content === null ? 404 : 200, {
    "Content-Type": CONTENT_TYPES[path.extname(file ?? "")] ?? "application/octet-stream",
    // Cross-origin isolation improves the timer resolution from 100 µs to 5 µs.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
  });
  response.end(content);
});

execFileSync("make", ["-s", ".tools/bench.zstd.bin"], {
  cwd: projectRoot,
  stdio: ["ignore", process.stderr, process.stderr],
});
const { launchChromium } = await import("../web/tests/chromium.js"); // imported late, because make installs its dependencies
await once(server.listen(0, "127.0.0.1"), "listening");
const baseURL = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/${secret}/`;
const browser = await launchChromium();
try {
  const page = await browser.newPage();
  await page.goto(`${baseURL}page.html`);
  /** @type {{status: number, output: string, timing: string}} */
  const { status, output, timing } = await page.evaluate(
    (code) =>
      new Promise((resolve) => {
        const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
        new Worker(url, { type: "module" }).onmessage = ({ data }) => resolve(data);
      }),
    `(${runWorker})(${JSON.stringify(baseURL)}, ${JSON.stringify(args)})`,
  );
  process.stderr.write(output);
  process.exitCode = status;
  if (timing && args.includes("--json")) console.log(timing);
  else if (timing) for (const [name, value] of Object.entries(JSON.parse(timing))) console.log(name.padEnd(10), value);
} finally {
  await browser.close();
  server.close();
}
