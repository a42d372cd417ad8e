// Starts a temporary peer session on the other engine, to benchmark a plan on both engines.

import { Engine } from "./engine.js";

/** @import {Listener, Transport} from "./transports.js" */

/** @type {Engine | undefined} */
let peerSession;

/**
 * Forwards a benchmark request to a new peer session and relays its result. A null message.trial only ends the last one.
 * @param {{type: string, trial: object | null}} message
 * @param {(listener: Listener) => Transport} connect
 * @param {Engine} requester
 */
export function relayBenchmark(message, connect, requester) {
  peerSession?.end();
  if (!message.trial) return;
  const sendResult = (/** @type {object} */ result) => {
    peerSession?.end();
    requester.post({ ...result, type: "timed" });
  };
  const sendError = (/** @type {string} */ reason) =>
    sendResult({ error: reason || "no connection to the other engine" });
  peerSession = new Engine({
    getCells: () => null,
    onReady: () => peerSession?.post(message),
    onMessage: (response) => (response.type === "timed" || response.error) && sendResult(response),
    onDisconnect: sendError,
    onEnd: sendError,
  });
  peerSession.start(connect);
}
