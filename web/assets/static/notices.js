// The notices under the toolbar, at most one per key.

import { createElement, findElement } from "./dom.js";

/** @type {Map<string, HTMLElement>} */
const noticesByKey = new Map();

/**
 * @param {string} key
 * @param {string} text
 * @param {object} [options]
 * @param {"info" | "warn" | "bad"} [options.severity]
 * @param {Record<string, () => unknown>} [options.actions] Buttons, by label. Each dismisses the notice.
 * @param {boolean} [options.persistent] Omits the Dismiss button.
 */
export function showNotice(key, text, { severity = "info", actions = {}, persistent = false } = {}) {
  if (noticesByKey.get(key)?.firstChild?.textContent === text) return;
  dismissNotice(key);
  const notice = createElement("div", {
    className: `notice ${severity}`,
    role: severity === "info" ? "status" : "alert",
  });
  notice.dataset.topic = key;
  notice.append(createElement("span", {}, text));
  for (const [label, action] of Object.entries(persistent ? actions : { ...actions, Dismiss: () => {} })) {
    const onclick = () => {
      dismissNotice(key);
      action();
    };
    notice.append(
      createElement("button", { type: "button", className: label === "Dismiss" ? "quiet" : "", onclick }, label),
    );
  }
  noticesByKey.set(key, notice);
  findElement("#notices").append(notice);
}

/** @param {string} key */
export function dismissNotice(key) {
  noticesByKey.get(key)?.remove();
  noticesByKey.delete(key);
}
