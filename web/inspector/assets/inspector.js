import { Camera } from "./camera.js";
import { ChartViewport, watchTooltips } from "./chart.js";
import { watchControls, watchPlayer } from "./controls.js";
import { find, findAll, patchContent } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { watchConnections } from "./wire.js";

/** @import { Action, Send, DataElement } from "./dom.js" */
/** @typedef {{name: string, html: string}} Fragment */

/**
 * Mounts the inspector in element, which must have a definite height.
 * @param {HTMLElement} element
 * @param {Send} send takes each action to Inspector.Apply
 * @returns {{paint: (fragments: Fragment[] | null) => void}} paint takes what Inspector.Changes returns
 */
export function mount(element, send) {
  const camera = new Camera(element);
  /** @type {Map<string, ChartViewport>} */
  const viewports = new Map();
  let selection = "";
  let toggledScope = "";

  /** @param {DataElement} chart */
  const getViewport = (chart) => {
    const [name] = (chart.dataset.chart ?? "").split(/\d/);
    const viewport = viewports.get(name) ?? new ChartViewport(chart);
    viewports.set(name, Object.assign(viewport, { chart }));
    return viewport;
  };
  const fitViews = () => {
    camera.update();
    for (const chart of findAll(element, ".gi-chart")) {
      const viewport = chart.dataset.chart ? getViewport(chart) : new ChartViewport(chart);
      viewport.pan(0, 0);
      viewport.drawLabels();
    }
  };
  const resizeObserver = new ResizeObserver(fitViews);

  watchGestures(element, (surface) => {
    const chart = /** @type {DataElement | null} */ (surface.closest("[data-chart]"));
    return chart ? getViewport(chart) : camera;
  });
  watchControls(element, (action) => {
    if (action.do === "fold") [toggledScope, camera.isUserControlled] = [action.value ?? "", true];
    send(action);
  });
  watchConnections(element, send);
  watchTooltips(element);
  const refreshPlayer = watchPlayer(element, send);

  return {
    paint(fragments) {
      const wasUpdated = (/** @type {string} */ name) => fragments?.some((fragment) => fragment.name === name);
      const [hadFocus, autofocusField] = [element.contains(document.activeElement), find(element, "[data-focus]")];
      const sceneId = find(element, ".gi-viewport")?.dataset.camera;
      if (wasUpdated("graph")) camera.setAnchor(toggledScope || selection);
      for (const { name, html } of fragments ?? []) {
        const slot = name === "frame" ? element : find(element, `[data-slot="${name}"]`);
        if (slot && (slot !== element || !find(element, ".gi"))) patchContent(slot, html);
      }
      if (wasUpdated("frame"))
        for (const pane of findAll(element, ".gi-stage, .gi-page, [data-slot=map]")) resizeObserver.observe(pane);
      find(element, ".gi")?.setAttribute("data-tab", find(element, '[aria-selected="true"]')?.dataset.value ?? "");
      const previousSelection = selection;
      selection = applyHighlights(element); // before anything is measured, so that the page is laid out once
      if (["graph", "tabs", "map", "profile", "compare"].some(wasUpdated)) fitViews();
      if (wasUpdated("graph")) toggledScope = "";

      const shouldReveal =
        selection !== previousSelection ||
        wasUpdated("tabs") ||
        sceneId !== find(element, ".gi-viewport")?.dataset.camera;
      const runningCard = find(element, ".gi-running > .gi-card");
      const target =
        (shouldReveal && find(element, ".gi-selected > .gi-card")) ||
        (wasUpdated("pass-list") && find(element, ".gi-notable > .gi-card")) ||
        (wasUpdated("scrubber") && runningCard);
      if (target) camera.scrollIntoView(target);
      refreshPlayer();
      if (hadFocus) restoreFocus(element, autofocusField);
      if (wasUpdated("pass-list"))
        find(element, '.gi-pass-list [aria-pressed="true"]')?.scrollIntoView({ block: "nearest" });
      if (wasUpdated("figures"))
        find(element, "[data-auto]:enabled")?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    },
  };
}

/**
 * Focuses a field that has just gained data-focus, or else the view if the focused control was removed.
 * @param {HTMLElement} root
 * @param {DataElement | null} previousField the field that had data-focus before the repaint
 */
function restoreFocus(root, previousField) {
  const autofocusField = find(root, "[data-focus]");
  if (autofocusField && autofocusField !== previousField) autofocusField.focus();
  if (root.contains(document.activeElement)) return;
  const views = findAll(root, '.gi-viewport, .gi-page, [role="tab"][aria-selected="true"]');
  views.findLast((view) => view.checkVisibility())?.focus({ preventScroll: true });
}

/**
 * Highlights the selection in every view, and the scrubber's step.
 * @param {HTMLElement} root
 * @returns {string} the key of the box that represents the selection
 */
function applyHighlights(root) {
  const {
    selected = "",
    box = "",
    reader: consumer,
    running = "",
    cursor = "",
  } = find(root, "[data-selected]")?.dataset ?? {};
  const keys = selected.split(" ");
  const selectedElements = `:is(${keys.map((key) => `[data-select="${key}"], [data-row="${key}"]`)})`;
  const selectorsByClass = {
    "gi-selected": consumer
      ? `.gi-edge[data-name="${consumer}"]`
      : `${selectedElements}:not(button), :is(.gi-node, .gi-scope, .gi-frame)[data-select="${box}"]`,
    "gi-near": consumer ? ":not(*)" : `[data-from="${box}"], [data-to="${box}"]`,
    "gi-running": `:is(.gi-node, .gi-scope)[data-select="${running}"]`,
  };
  for (const [name, selector] of Object.entries(selectorsByClass)) {
    for (const marked of findAll(root, `.${name}`)) marked.classList.remove(name);
    for (const match of findAll(root, selector)) match.classList.add(name);
  }
  const [left, width = ""] = cursor.split(" ");
  for (const { style } of findAll(root, ".gi-cursor")) {
    style.setProperty("--cursor-left", left);
    style.setProperty("--cursor-width", width);
  }
  return box;
}
