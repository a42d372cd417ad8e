// Links a Go program built for GOARCH=wasm to the SIMD128 kernels, which `go run ./core/kernels/gen -wasm FILE` writes.

/**
 * Instantiates a Go program and the kernels, which share its memory. Pass the result to `go.run`.
 *
 * @param {{importObject: WebAssembly.Imports}} go A `Go` from wasm_exec.js.
 * @param {WebAssembly.Module} program
 * @param {WebAssembly.Module} kernels
 * @returns {Promise<WebAssembly.Instance>}
 */
export async function instantiate(go, program, kernels) {
  // Each module imports from the other, so the program gets a function whose target is assigned afterwards.
  /** @type {(kernel: number, args: number) => void} */
  let call;
  const instance = await WebAssembly.instantiate(program, {
    ...go.importObject,
    kernels: { call: (/** @type {number} */ kernel, /** @type {number} */ args) => call(kernel, args) },
  });
  const linked = await WebAssembly.instantiate(kernels, { go: { mem: instance.exports.mem } });
  call = /** @type {typeof call} */ (linked.exports.call);
  return instance;
}
