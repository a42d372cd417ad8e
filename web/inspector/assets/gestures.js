import { find, findClosest } from "./dom.js";

/**
 * A view that pans and zooms. Distances and positions are in the window's pixels.
 * @typedef {object} Viewport
 * @property {(dx: number, dy: number) => void} pan
 * @property {(factor: number, x: number, y: number) => void} zoom
 * @property {() => void} fit
 * @property {boolean} pansOnWheel whether a plain wheel pans it
 */

/** The elements that have a Viewport. */
const SURFACE = ".gi-viewport, [data-chart] .gi-plot";
const ZOOM_STEP = 1.4;
const DRAG_THRESHOLD = 4;

/**
 * Turns drags, pinches, the wheel, keys and zoom buttons into calls on a Viewport.
 * @param {HTMLElement} root
 * @param {(surface: Element) => Viewport} getViewport
 */
export function watchGestures(root, getViewport) {
  /** @type {Map<number, {x: number, y: number}>} */
  const pointers = new Map();
  /** @type {Element | null} */
  let surface = null;
  let dragged = false;

  root.addEventListener("pointerdown", (event) => {
    dragged = false;
    if (event.isPrimary) pointers.clear();
    const target = findClosest(event, SURFACE);
    if (!target || event.button !== 0 || findClosest(event, ".gi-port")) return;
    surface = target;
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  });
  root.addEventListener("pointermove", (event) => {
    const previous = pointers.get(event.pointerId);
    if (!previous || !surface?.isConnected || !event.buttons) return;
    const [dx, dy] = [event.clientX - previous.x, event.clientY - previous.y];
    if (!dragged && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
    dragged = true;
    surface.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((pointer) => pointer !== previous);
    if (other) {
      const distance = Math.hypot(previous.x - other.x, previous.y - other.y) || 1;
      getViewport(surface).zoom(
        Math.hypot(event.clientX - other.x, event.clientY - other.y) / distance,
        other.x,
        other.y,
      );
    } else {
      getViewport(surface).pan(dx, dy);
    }
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  });
  root.addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
  root.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  root.addEventListener(
    "click",
    (event) => {
      if (dragged && event.detail > 0) event.stopPropagation(); // the end of a drag selects nothing
      const zoomAction = findClosest(event, "[data-zoom]")?.dataset.zoom;
      const target = zoomAction && find(findClosest(event, ".gi-stage, .gi-chart") ?? root, SURFACE);
      if (target) zoomAtCenter(target, getViewport(target), zoomAction);
    },
    { capture: true },
  );
  root.addEventListener(
    "wheel",
    (event) => {
      const target = findClosest(event, SURFACE);
      if (!target) return;
      const viewport = getViewport(target);
      const pixelsPerUnit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
      if (event.ctrlKey || event.metaKey) {
        const delta = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) * pixelsPerUnit, 30);
        viewport.zoom(Math.exp(-delta / 100), event.clientX, event.clientY);
      } else if (viewport.pansOnWheel) {
        viewport.pan(-event.deltaX * pixelsPerUnit, -event.deltaY * pixelsPerUnit);
      } else {
        return;
      }
      event.preventDefault();
    },
    { passive: false },
  );
  root.addEventListener("keydown", (event) => {
    const target = findClosest(event, SURFACE);
    if (!target || event.ctrlKey || event.metaKey || event.altKey) return;
    const zoomAction = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    const direction = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (zoomAction) zoomAtCenter(target, getViewport(target), zoomAction);
    else if (direction && event.shiftKey) getViewport(target).pan(direction[0] * 80, direction[1] * 80);
    else return;
    event.preventDefault();
  });
}

/**
 * @param {Element} surface
 * @param {Viewport} viewport
 * @param {string} zoomAction "in", "out" or "fit"
 */
function zoomAtCenter(surface, viewport, zoomAction) {
  const { x, y, width, height } = surface.getBoundingClientRect();
  if (zoomAction === "fit") viewport.fit();
  else viewport.zoom(zoomAction === "in" ? ZOOM_STEP : 1 / ZOOM_STEP, x + width / 2, y + height / 2);
}
