// The client side of the protocol in docs/protocol.md.

/** @import {Listener, Transport} from "./transports.js" */

/** How long a stop request may take before the engine is terminated. */
const STOP_TIMEOUT_MS = 500;

/** The engine or connection closed with a request pending. EngineManager reports the cause to the user. */
export class InterruptedError extends Error {}

/**
 * @typedef {object} EngineEvents
 * @property {(all: boolean) => object[] | null} getCells Returns null if the session's copy is current.
 * @property {(handshake: {fresh: boolean, isa: string, threads: number}) => void} onReady
 * @property {(message: any) => void} onMessage Receives every message except replies to pending requests.
 * @property {(reason: string) => void} onDisconnect
 * @property {(reason: string, wasReady: boolean) => void} onEnd
 */

export class Engine {
  /** @type {Transport | undefined} */
  #transport;
  #events;
  #isConnected = false;
  #wasReady = false;
  /** @type {{type: string, request?: number}[]} */
  #sendQueue = [];
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #pendingRequests = new Map();
  #lastRequestID = 0;

  /** @param {EngineEvents} events */
  constructor(events) {
    this.#events = events;
  }

  /**
   * Ends the session, if there is one, and connects to another.
   * @param {(listener: Listener) => Transport} connect
   */
  start(connect) {
    this.end();
    this.#wasReady = false;
    this.#transport = connect({
      onOpen: () => this.#startHandshake(),
      onMessage: (text) => this.#handleMessage(JSON.parse(text)),
      onDisconnect: (reason) => {
        this.#rejectPendingRequests();
        this.#events.onDisconnect(reason);
      },
      onEnd: (reason) => {
        this.end();
        this.#events.onEnd(reason, this.#wasReady);
      },
    });
  }

  end() {
    this.#transport?.end();
    this.#rejectPendingRequests();
  }

  #startHandshake() {
    this.#isConnected = true;
    const request = ++this.#lastRequestID;
    const resolve = (/** @type {any} */ handshake) => {
      this.#wasReady = true;
      this.#events.onReady(handshake);
    };
    this.#pendingRequests.set(request, { resolve, reject: () => {} });
    this.#transport?.send(JSON.stringify({ type: "hello", request }));
    this.sync(true);
    for (const message of this.#sendQueue.splice(0)) this.post(message);
  }

  /** Does nothing while disconnected, so that queued requests stay pending. */
  #rejectPendingRequests() {
    if (!this.#isConnected) return;
    this.#isConnected = false;
    for (const { reject } of this.#pendingRequests.values()) reject(new InterruptedError());
    this.#pendingRequests.clear();
  }

  /** @param {any} message */
  #handleMessage(message) {
    const request = message.type === "reply" && this.#pendingRequests.get(message.request);
    if (!request) return this.#events.onMessage(message);
    this.#pendingRequests.delete(message.request);
    if (message.error) request.reject(new Error(message.error));
    else request.resolve(message.result);
  }

  /** Brings the session's copy of the cells up to date. */
  sync(all = false) {
    const cells = this.#isConnected && this.#events.getCells(all);
    if (cells) this.#transport?.send(JSON.stringify({ type: "cells", cells }));
  }

  /**
   * Sends message, or queues it while disconnected.
   * @param {{type: string} & Record<string, unknown>} message
   */
  post(message) {
    if (!this.#isConnected) return void this.#sendQueue.push(message);
    this.sync();
    this.#transport?.send(JSON.stringify(message));
  }

  /**
   * @param {{type: string} & Record<string, unknown>} message
   * @returns {Promise<any>}
   */
  request(message) {
    return new Promise((resolve, reject) => {
      this.#pendingRequests.set(++this.#lastRequestID, { resolve, reject });
      this.post({ ...message, request: this.#lastRequestID });
    });
  }

  /**
   * Sends a request that needs no session state, and retries it if it is interrupted.
   * @param {{type: string} & Record<string, unknown>} message
   * @returns {Promise<any>}
   */
  async requestWithRetry(message, attemptCount = 3) {
    try {
      return await this.request(message);
    } catch (error) {
      if (!(error instanceof InterruptedError)) throw error;
      if (attemptCount === 1) throw new Error(`the engine ended repeatedly during the ${message.type} request`);
      return this.requestWithRetry(message, attemptCount - 1);
    }
  }

  /**
   * Cancels the current run.
   * @param {() => void} onTimeout Called if there is no reply within STOP_TIMEOUT_MS.
   */
  async stop(onTimeout) {
    if (!this.#isConnected) return;
    const timer = setTimeout(onTimeout, STOP_TIMEOUT_MS);
    await this.request({ type: "stop" }).finally(() => clearTimeout(timer));
  }
}
