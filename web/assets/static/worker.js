// The browser engine's Web Worker. Strings are protocol messages; objects are file requests and lifecycle events.

import { getErrorMessage } from "./dom.js";
import { startProgram } from "./program.js";

const messageReader = new ReadableStream({
  start(controller) {
    self.onmessage = ({ data }) => controller.enqueue(data);
  },
}).getReader();

// A MessageChannel yields to the event loop with less delay than setTimeout(0).
const yieldChannel = new MessageChannel();

/** The glassnetHost interface that package wasm calls. */
const host = {
  receive: async () => (await messageReader.read()).value,
  send: (/** @type {string} */ message) => self.postMessage(message),
  pause: () =>
    new Promise((resolve) => {
      yieldChannel.port1.onmessage = resolve;
      yieldChannel.port2.postMessage(null);
    }),
  /**
   * @param {"read" | "write" | "list"} method
   * @param {string} name
   * @param {Uint8Array} [content]
   */
  ask: (method, name, content) =>
    new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => {
        port1.close();
        if ("error" in data) reject(new Error(data.error));
        else resolve(data.result);
      };
      self.postMessage({ method, name, content }, { transfer: [port2] });
    }),
};

const reportExit = (/** @type {unknown} */ reason) =>
  self.postMessage({ ended: getErrorMessage(reason).split("\n")[0] });

// A stack overflow in the browser rejects whichever promise resumed the program.
self.onunhandledrejection = ({ reason }) => reportExit(reason);

const { exited } = await startProgram(
  new URL("../built/", import.meta.url),
  "engine.zstd.bin",
  host,
  [],
  (loadedBytes) => self.postMessage({ loadedBytes }),
);
self.postMessage({ started: true });
reportExit((await exited).output);
