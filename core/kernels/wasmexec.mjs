#!/usr/bin/env -S node --stack-size=8192
// Runs a Go program built for GOOS=js GOARCH=wasm under Node, optimized as the site's engine is, and with freshly
// generated kernels linked in:
//
//   GOOS=js GOARCH=wasm go test -exec "$PWD/core/kernels/wasmexec.mjs" ./core/...

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { instantiate } from "./kernels.mjs";

/**
 * Runs the go command for the host, ignoring the caller's GOOS and GOARCH.
 *
 * @param {string[]} args
 * @returns {string} Its standard output.
 */
function runGo(...args) {
  const cwd = fileURLToPath(new URL(".", import.meta.url));
  return execFileSync("go", args, { cwd, env: { ...process.env, GOOS: "", GOARCH: "" }, encoding: "utf8" }).trim();
}

/**
 * @param {string} linkedFile The program, as Go's linker wrote it.
 * @returns {WebAssembly.Module[]} The optimized program and the kernels.
 */
function compileModules(linkedFile) {
  using directory = fs.mkdtempDisposableSync(path.join(tmpdir(), "glassnet-wasm-"));
  const files = ["program.wasm", "kernels.wasm"].map((name) => path.join(directory.path, name));
  runGo("run", "../../wasm/build", "-o", files[0], "-optimize-only", path.resolve(linkedFile));
  runGo("run", "./gen", "-wasm", files[1]);
  return files.map((file) => new WebAssembly.Module(fs.readFileSync(file)));
}

Object.assign(globalThis, { fs, path }); // Go's os package reads them from globalThis
await import(pathToFileURL(path.join(runGo("env", "GOROOT"), "lib/wasm/wasm_exec.js")).href);

const go = new (Reflect.get(globalThis, "Go"))();
go.argv = process.argv.slice(2);
// Go limits arguments and environment to 8 KiB, which a long PATH or LS_COLORS can exceed.
go.env = Object.fromEntries(
  Object.entries({ TMPDIR: tmpdir(), ...process.env }).filter(([, value]) => value.length < 512),
);
go.exit = process.exit;
const [program, kernels] = compileModules(go.argv[0]);
await go.run(await instantiate(go, program, kernels));
