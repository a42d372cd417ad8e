// ort.mjs native|browser DIRECTORY THREADS: times ONNX Runtime on a workload and prints {"median_ms": ...}.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { basename, extname, join } from "node:path";

const [environment, directory, threads] = process.argv.slice(2);
const modulesDirectory = join(directory, "../../node_modules");

/**
 * The peers are installed beside the workloads, not in this project.
 * @param {string} name
 */
const requirePeer = (name) => createRequire(import.meta.url)(join(modulesDirectory, name));

/**
 * Runs in both Node.js and the page.
 * @param {any} ort
 * @param {string} model
 * @param {ArrayBuffer} npy
 * @param {object} options
 * @param {number} warmUpMs
 * @returns {Promise<number>}
 */
async function measureMedian(ort, model, npy, options, warmUpMs) {
  const dataOffset = 10 + new DataView(npy).getUint16(8, true);
  const dims = new TextDecoder().decode(npy.slice(10, dataOffset)).split("(")[1];
  const shape = [...dims.matchAll(/\d+/g)].map(Number);
  const feed = { data: new ort.Tensor("float32", new Float32Array(npy, dataOffset), shape) };
  const session = await ort.InferenceSession.create(model, options);
  /** @type {number[]} */
  let times = [];
  for (const duration of [warmUpMs, 1000]) {
    times = [];
    for (const deadline = performance.now() + duration; times.length < 5 || performance.now() < deadline;) {
      const start = performance.now();
      await session.run(feed);
      times.push(performance.now() - start);
    }
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

function timeNative() {
  const npy = new Uint8Array(readFileSync(join(directory, "data.npy"))).buffer;
  return measureMedian(
    requirePeer("onnxruntime-node"),
    join(directory, "model.onnx"),
    npy,
    { intraOpNumThreads: Number(threads) },
    300,
  );
}

/** @type {Record<string, string>} */
const contentTypes = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };

async function timeInBrowser() {
  const server = createServer((request, response) => {
    const name = basename(request.url ?? "");
    const file = [directory, join(modulesDirectory, "onnxruntime-web/dist")]
      .map((root) => join(root, name))
      .find((candidate) => name && existsSync(candidate));
    response.writeHead(200, {
      "Content-Type": contentTypes[extname(name)] ?? "text/html",
      "Cross-Origin-Opener-Policy": "same-origin",
      "Cross-Origin-Embedder-Policy": "require-corp",
    });
    response.end(file ? readFileSync(file) : '<script src="/ort.wasm.min.js"></script>');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const executablePath = execFileSync("which", ["chromium"]).toString().trim();
  const chromium = await requirePeer("playwright-core").chromium.launch({ executablePath });
  try {
    const page = await chromium.newPage();
    await page.goto(`http://127.0.0.1:${port}/`);
    return await page.evaluate(`(async () => {
      ort.env.wasm.numThreads = ${Number(threads)};
      return (${measureMedian})(ort, "/model.onnx", await (await fetch("/data.npy")).arrayBuffer(), {}, 1500);
    })()`);
  } finally {
    await chromium.close();
    server.close();
  }
}

console.log(JSON.stringify({ median_ms: await (environment === "browser" ? timeInBrowser() : timeNative()) }));
