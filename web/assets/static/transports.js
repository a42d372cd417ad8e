// Transports to a session: a WebSocket to the server's child process, or a Web Worker.

import { getErrorMessage } from "./dom.js";

/**
 * @typedef {object} Listener
 * @property {() => void} onOpen Messages can now be sent.
 * @property {(message: string) => void} onMessage
 * @property {(reason: string) => void} onDisconnect The connection is down, and the transport is retrying.
 * @property {(reason: string) => void} onEnd The session has ended.
 *
 * @typedef {object} Transport
 * @property {(message: string) => void} send
 * @property {() => void} end Ends the session. The listener is not called again.
 */

const CLOSE_END_ENGINE = 4000;
const CLOSE_ENGINE_ENDED = 4001;
const CLOSE_TAKEN_OVER = 4002;

/**
 * @param {() => string} getToken
 * @param {string} sessionID Reconnecting with the same ID resumes the session.
 * @param {Listener} listener
 * @returns {Transport}
 */
export function createNativeTransport(getToken, sessionID, listener) {
  /** @type {WebSocket} */
  let socket;
  /** @type {number | undefined} */
  let retryTimer;
  let retryDelayMs = 0;
  const connect = () => {
    const url = new URL(`api/socket?${new URLSearchParams({ token: getToken(), engine: sessionID })}`, location.href);
    socket = new WebSocket(url.href.replace(/^http/, "ws"));
    socket.onopen = () => listener.onOpen();
    socket.onmessage = ({ data }) => {
      retryDelayMs = 0;
      listener.onMessage(data);
    };
    socket.onclose = ({ code, reason }) => {
      if (code === CLOSE_ENGINE_ENDED || code === CLOSE_TAKEN_OVER) return listener.onEnd(reason);
      retryDelayMs = Math.min(2 * retryDelayMs + 100, 2000);
      retryTimer = window.setTimeout(connect, retryDelayMs);
      listener.onDisconnect(reason);
    };
  };
  connect();
  return {
    send: (message) => socket.send(message),
    end() {
      clearTimeout(retryTimer);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close(CLOSE_END_ENGINE);
    },
  };
}

/**
 * @param {import("./directory.js").Directory} directory
 * @param {Listener} listener
 * @param {(bytes: number) => void} onProgress Receives the engine's downloaded byte count.
 * @returns {Transport}
 */
export function createBrowserTransport(directory, listener, onProgress) {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onerror = (event) => listener.onEnd(event.message || "the worker's scripts could not be loaded");
  worker.onmessage = async ({ data, ports: [port] }) => {
    if (typeof data === "string") return listener.onMessage(data);
    if ("loadedBytes" in data) return onProgress(data.loadedBytes);
    if (data.started) return listener.onOpen();
    if ("ended" in data) return listener.onEnd(data.ended);
    try {
      if (data.method === "write") await directory.write(data.name, new Blob([data.content]));
      const result =
        data.method === "write" ||
        (await (data.method === "read" ? directory.read(data.name) : directory.list(data.name)));
      port.postMessage({ result }, result instanceof Uint8Array ? [result.buffer] : []);
    } catch (error) {
      port.postMessage({ error: getErrorMessage(error) });
    }
  };
  return {
    send: (message) => worker.postMessage(message),
    end() {
      worker.onmessage = worker.onerror = null;
      worker.terminate();
    },
  };
}
