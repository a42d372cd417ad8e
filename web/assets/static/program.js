// Starts a Go program that was built for WebAssembly, with the SIMD128 kernels linked in.

/**
 * @param {URL} directory The output directory of `make assets`.
 * @param {string} name The program's file in directory, as written by wasm/build.
 * @param {object} host Becomes the global glassnetHost.
 * @param {string[]} [args]
 * @param {(bytes: number) => void} [onProgress] Receives the downloaded byte count.
 * @returns {Promise<{exited: Promise<{status: number, output: string}>}>} Resolves when the program has started.
 */
export async function startProgram(directory, name, host, args = [], onProgress = () => {}) {
  const importModule = (/** @type {string} */ file) => import(new URL(file, directory).href);
  // compileStreaming requires the application/wasm media type, which some hosts do not send.
  const [compressed, kernels, { decompress }, { instantiate }] = await Promise.all([
    fetchBytes(new URL(name, directory), onProgress),
    fetchBytes(new URL("kernels.wasm", directory)).then((bytes) => WebAssembly.compile(bytes)),
    importModule("fzstd.js"),
    importModule("kernels.js"),
    importModule("wasm_exec.js"),
  ]);
  const program = await WebAssembly.compile(restoreAddresses(decompress(new Uint8Array(compressed))));
  const result = { status: 0, output: "" };
  const decoder = new TextDecoder();
  Reflect.set(globalThis, "glassnetHost", host);
  Reflect.get(globalThis, "fs").writeSync = (/** @type {number} */ _, /** @type {Uint8Array} */ bytes) => {
    if (result.output.length < 1 << 16) result.output += decoder.decode(bytes);
    return bytes.length;
  };
  const go = new (Reflect.get(globalThis, "Go"))();
  go.argv = [name, ...args];
  go.exit = (/** @type {number} */ status) => {
    result.status = status;
  };
  const instance = await instantiate(go, program, kernels);
  return { exited: go.run(instance).then(() => result) };
}

/**
 * Reverses the delta encoding of return addresses in wasm/build/compress.go.
 * @param {Uint8Array<ArrayBuffer>} code
 */
function restoreAddresses(code) {
  const previous = new Uint8Array(5);
  for (let offset = 0; offset + 10 <= code.length; offset++) {
    if (
      code[offset] !== 0x24 ||
      code[offset + 1] !== 0 ||
      code[offset + 2] !== 0x20 ||
      code[offset + 3] !== 1 ||
      code[offset + 4] !== 0x42
    )
      continue;
    for (let i = 0; i < 5; i++) previous[i] = code[offset + 5 + i] += previous[i];
    offset += 9;
  }
  return code;
}

/**
 * @param {URL} url
 * @param {(bytes: number) => void} [onProgress]
 */
async function fetchBytes(url, onProgress) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.pathname} could not be loaded (status ${response.status})`);
  let loadedBytes = 0;
  const byteCounter = new TransformStream({
    transform(chunk, controller) {
      loadedBytes += chunk.length;
      onProgress?.(loadedBytes);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(byteCounter)).arrayBuffer();
}
