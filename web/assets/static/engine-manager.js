// Selects and restarts the engine, and shows its connection state.

import { findElement } from "./dom.js";
import { Engine } from "./engine.js";
import * as host from "./host.js";
import { dismissNotice, showNotice } from "./notices.js";
import { enableOffline } from "./offline.js";
import { relayBenchmark } from "./peer-session.js";
import { isEmbedded, tabStorage } from "./storage.js";
import { generateRandomID } from "./stores.js";
import { createBrowserTransport, createNativeTransport } from "./transports.js";

/** @typedef {"native" | "browser"} EngineKind */

export class EngineManager {
  /** @type {EngineKind} */
  #kind = "native";
  #storageKey = "";
  /** False after a crash or a forced stop, which running the notebook again could repeat. */
  #runOnNewSession = true;
  #runAll;

  /**
   * @param {Pick<import("./engine.js").EngineEvents, "getCells" | "onMessage"> & {runAll: (automatic: boolean) => void}} callbacks
   */
  constructor({ getCells, onMessage, runAll }) {
    this.#runAll = runAll;
    this.engine = new Engine({
      getCells,
      onMessage,
      onReady: (handshake) => this.#handleReady(handshake),
      onDisconnect: (reason) => this.#handleDisconnect(reason),
      onEnd: (reason, wasReady) => this.#handleEnd(reason, wasReady),
    });
    findElement("#engine-choice").onchange = ({ target }) => {
      this.#kind = /** @type {EngineKind} */ (/** @type {HTMLInputElement} */ (target).value);
      tabStorage.setItem("engine", this.#kind);
      this.#runOnNewSession = true;
      dismissNotice("engine");
      this.restart();
    };
  }

  /** @param {string} key The notebook's store key, under which a reload finds the native session ID. */
  start(key) {
    this.#storageKey = `engine:${key}`;
    const requestedKind = new URLSearchParams(location.search).get("engine");
    const selectedKind = tabStorage.getItem("engine") ?? requestedKind;
    const hasNative = host.isTrusted && !host.site;
    this.#kind = !hasNative || (host.isBuilt && selectedKind === "browser") ? "browser" : "native";
    /** @type {HTMLInputElement} */ (findElement(`[name=engine][value=${this.#kind}]`)).checked = true;
    /** @type {HTMLInputElement} */ (findElement("[name=engine][value=native]")).disabled = !hasNative;
    document.body.toggleAttribute("data-both-engines", hasNative && host.isBuilt);
    this.#connect(tabStorage.getItem(this.#storageKey) ?? generateRandomID());
  }

  /** @param {string} key The notebook's new store key. */
  changeKey(key) {
    tabStorage.setItem(`engine:${key}`, tabStorage.getItem(this.#storageKey) ?? "");
    tabStorage.removeItem(this.#storageKey);
    this.#storageKey = `engine:${key}`;
  }

  /** @param {string} sessionID */
  #connect(sessionID) {
    tabStorage.setItem(this.#storageKey, sessionID);
    showEngineState("starting", "Starting…");
    this.engine.start(createConnector(this.#kind, sessionID));
  }

  /** @param {{type: string, trial: object | null}} message */
  benchmarkOtherEngine(message) {
    if (!("bothEngines" in document.body.dataset)) return;
    relayBenchmark(
      message,
      createConnector(this.#kind === "native" ? "browser" : "native", generateRandomID()),
      this.engine,
    );
  }

  /** @param {string} [reason] A sentence to show to the user. */
  restart(reason) {
    this.#connect(generateRandomID());
    if (reason) this.#showRestartNotice(reason);
  }

  /** @param {string} reason */
  #showRestartNotice(reason) {
    const actions = { "Run all": () => this.#runAll(false) };
    showNotice("engine", `${reason} The text is intact; variables were reset.`, { severity: "warn", actions });
  }

  stop() {
    return this.engine.stop(() => this.restart("The stop request timed out, so the engine was restarted."));
  }

  /** @param {{fresh: boolean, isa: string, threads: number}} handshake */
  #handleReady({ fresh, isa, threads }) {
    const wasDisconnected = document.body.dataset.engine === "lost";
    dismissNotice("connection");
    showEngineState("ready", `${isa} · ${threads} ${threads === 1 ? "thread" : "threads"}`);
    if (fresh && this.#runOnNewSession) this.#runAll(true);
    else if (fresh && wasDisconnected) this.#showRestartNotice("Reconnected to a new engine.");
    this.#runOnNewSession = false;
    // Deferred until now, so that the service worker reads the engine from the HTTP cache instead of downloading it too.
    if (host.site && !isEmbedded) enableOffline();
  }

  /** @param {string} reason */
  #handleDisconnect(reason) {
    showEngineState("lost", "Reconnecting…");
    const text = `No connection to glassnet${reason && ` (${reason})`}. Your text is preserved while this tab reconnects.`;
    showNotice("connection", `${text} If you restarted glassnet, open its new URL once.`, {
      severity: "warn",
      persistent: true,
    });
  }

  /**
   * @param {string} reason
   * @param {boolean} wasReady
   */
  #handleEnd(reason, wasReady) {
    if (wasReady) return this.restart(`The engine ended (${reason}), and was restarted.`);
    showEngineState("failed", "No engine");
    const actions = { "Try again": () => this.restart() };
    showNotice("engine", `The engine could not start: ${reason}`, { severity: "bad", persistent: true, actions });
  }
}

/**
 * @param {EngineKind} kind
 * @param {string} sessionID
 * @returns {Parameters<Engine["start"]>[0]}
 */
const createConnector = (kind, sessionID) => (listener) =>
  kind === "native"
    ? createNativeTransport(host.getToken, sessionID, listener)
    : createBrowserTransport(host.directory, listener, showDownloadProgress);

/**
 * @param {"starting" | "ready" | "lost" | "failed"} state
 * @param {string} text
 */
function showEngineState(state, text) {
  document.body.dataset.engine = state;
  findElement("#engine-state").textContent = text;
  findElement("#download").hidden = true;
  if (state !== "ready") showBusy(false);
}

/** @param {number} loadedBytes The downloaded size of the browser engine. */
function showDownloadProgress(loadedBytes) {
  const progressBar = /** @type {HTMLProgressElement} */ (findElement("#download progress"));
  progressBar.value = loadedBytes;
  findElement("#download span").textContent =
    `${(loadedBytes / 1e6).toFixed(1)} of ${(progressBar.max / 1e6).toFixed(1)} MB`;
  findElement("#download").hidden = document.body.dataset.engine !== "starting";
}

/** @param {boolean} busy */
export function showBusy(busy) {
  document.body.toggleAttribute("data-busy", busy);
  /** @type {HTMLButtonElement} */ (findElement("[data-command=stop]")).disabled = !busy;
}
