import { find, findAll, findClosest } from "./dom.js";

/** @import { Action, Send, DataElement } from "./dom.js" */

/** The minimum interval between actions from a slider or a search field. */
const THROTTLE_MS = 60;

/** @param {DataElement} control */
function readAction(control) {
  const { dataset } = control;
  /** @type {Action} */
  const action = { do: dataset.do ?? "select", name: dataset.name, value: dataset.value ?? dataset.select };
  if (control instanceof HTMLInputElement || control instanceof HTMLSelectElement) {
    action.name ??= control.name;
    action.value = "checked" in control && control.type === "checkbox" ? String(control.checked) : control.value;
  }
  return action;
}

/**
 * Sends the action of each control that is used, and handles the keyboard shortcuts.
 * @param {HTMLElement} root
 * @param {Send} deliver
 */
export function watchControls(root, deliver) {
  const continuousInputs = 'input[type="range"], input[type="search"]';
  /** @type {DataElement | null} */
  let pendingControl = null;
  /** Settles when the last throttled action has been handled, which limits the rate to that of the session. */
  let lastResponse = Promise.resolve();
  const flushPending = () => {
    if (pendingControl) lastResponse = Promise.resolve(deliver(readAction(pendingControl)));
    pendingControl = null;
  };
  /** @type {Send} */
  const send = (action) => {
    flushPending(); // so that actions arrive in the order in which the user made them
    deliver(action);
  };

  root.addEventListener("click", (event) => {
    const control = findClosest(event, "[data-do], [data-select]");
    const popup = findClosest(event, ".gi-popup");
    for (const menu of findAll(root, ".gi-menu[open]")) {
      if (menu !== findClosest(event, ".gi-menu") || findClosest(event, "button")) menu.removeAttribute("open");
    }
    if (control && !control.matches("input, select")) send(readAction(control));
    else if (findClosest(event, ".gi-viewport")) send({ do: "select" });
    if (control && popup?.closest('[data-slot="matches"]')) endSearch(root);
  });
  root.addEventListener("dblclick", (event) => {
    const scope = findClosest(event, ".gi-scope, .gi-frame");
    if (scope && !findClosest(event, ".gi-fold")) send({ do: "fold", value: scope.dataset.select });
  });
  root.addEventListener("change", (event) => {
    const control = findClosest(event, "input[data-do], select[data-do]");
    if (control && !control.matches(continuousInputs)) send(readAction(control));
  });
  root.addEventListener("input", (event) => {
    const control = findClosest(event, continuousInputs);
    if (!control) return;
    if (!pendingControl) setTimeout(() => lastResponse.then(flushPending), THROTTLE_MS);
    pendingControl = control;
  });
  root.addEventListener("keydown", (event) => {
    if (!event.defaultPrevented && !event.altKey && handleKey(root, event, send)) {
      event.preventDefault();
      event.stopPropagation();
    }
  });
}

/** @param {HTMLElement} root */
function endSearch(root) {
  const searchInput = find(root, '[data-do="search"]');
  if (searchInput instanceof HTMLInputElement) searchInput.value = "";
  find(root, ".gi-viewport")?.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} root
 * @param {KeyboardEvent} event
 * @param {Send} send
 * @returns {boolean} whether the key was handled
 */
function handleKey(root, event, send) {
  const { key } = event;
  /** @param {DataElement | null | undefined} element */
  const clickElement = (element) => {
    element?.focus();
    return element?.dispatchEvent(new MouseEvent("click", { bubbles: true })) ?? false;
  };
  /**
   * @param {string} selector
   * @param {number} offset
   */
  const findSibling = (selector, offset) => {
    const elements = findAll(root, selector);
    return elements.at((elements.indexOf(/** @type {DataElement} */ (event.target)) + offset) % elements.length);
  };
  const menu = findClosest(event, ".gi-menu[open]");
  const searchControls = '[data-do="search"], [data-slot="matches"] button';
  const vertical = { ArrowUp: -1, ArrowDown: 1 }[key];
  const horizontal = { ArrowLeft: -1, ArrowRight: 1 }[key];

  if (event.ctrlKey || event.metaKey) {
    const historyAction = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
    if (!historyAction || !find(root, "[data-editing]") || findClosest(event, "input")) return false;
    send({ do: historyAction });
  } else if (key === "Escape" && menu) {
    clickElement(find(menu, "summary"));
  } else if (key === "Escape") {
    if (findClosest(event, `${searchControls}, .gi-details`)) endSearch(root);
    send({ do: "select" });
  } else if (horizontal && findClosest(event, '[role="tab"]')) {
    clickElement(findSibling('[role="tab"]', horizontal));
  } else if (vertical && findClosest(event, searchControls)) {
    findSibling(searchControls, vertical)?.focus();
  } else if (key === "Enter" && findClosest(event, '[data-do="search"]')) {
    send({ do: "find" });
    endSearch(root);
  } else if (key === "Enter" && findClosest(event, '[data-do="filter"]')) {
    send({ do: "choose" });
  } else if (key === "/" && !findClosest(event, "input")) {
    find(root, '[data-do="search"]')?.focus();
  } else if (!findClosest(event, ".gi-viewport")) {
    return false;
  } else if (vertical || horizontal) {
    send({ do: "move", value: key.slice("Arrow".length).toLowerCase() });
  } else if (key === "Enter") {
    const scope = find(root, ":is(.gi-scope, .gi-frame).gi-selected");
    if (scope) send({ do: "fold", value: scope.dataset.select });
    else find(root, ".gi-details section")?.focus();
  } else if (key === "a" && findClosest(event, "[data-editing]")) {
    send({ do: "add" });
  } else if ((key === "Delete" || key === "Backspace") && findClosest(event, "[data-editing]")) {
    send({ do: "delete" });
  } else {
    return false;
  }
  return true;
}

/**
 * Makes the scrubber's button play the steps, in about 15 seconds.
 * @param {HTMLElement} root
 * @param {Send} send
 * @returns {() => void} restores the button's state after a repaint
 */
export function watchPlayer(root, send) {
  /** @type {ReturnType<typeof setInterval> | undefined} */
  let timer;
  const updateButton = () => find(root, "[data-play]")?.setAttribute("aria-pressed", String(timer !== undefined));
  const stopPlayback = () => {
    clearInterval(timer);
    timer = undefined;
    updateButton();
  };
  root.addEventListener("input", stopPlayback);
  root.addEventListener("click", (event) => {
    const slider = find(root, 'input[data-do="step"]');
    if (!findClosest(event, "[data-play]") || !(slider instanceof HTMLInputElement)) return;
    if (timer !== undefined) return stopPlayback();
    const lastStep = Number(slider.max);
    const intervalMs = Math.min(Math.max(15_000 / (lastStep + 1), THROTTLE_MS), 700);
    const stride = Math.ceil((lastStep * intervalMs) / 15_000) || 1;
    let step =
      slider.dataset.chosen === undefined || slider.valueAsNumber === lastStep ? -stride : slider.valueAsNumber;
    const advanceStep = () => {
      if (!slider.checkVisibility() || Number(slider.max) !== lastStep) return stopPlayback();
      step = Math.min(step + stride, lastStep);
      send({ do: "step", value: String(step) });
      if (step === lastStep) stopPlayback();
    };
    timer = setInterval(advanceStep, intervalMs);
    advanceStep();
  });
  return updateButton;
}
