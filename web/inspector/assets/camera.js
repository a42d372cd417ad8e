import { clamp, find, findClosest } from "./dom.js";

const MARGIN = 24;
/** If fitting the graph needs a smaller scale, the camera starts at its top instead. */
const MIN_LEGIBLE_SCALE = 0.72;
/** Below this scale no text is drawn, which keeps a large graph quick to pan. */
const MIN_TEXT_SCALE = 0.28;

/** The graph's pan and zoom, which persist across repaints. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  pansOnWheel = true;
  /** Whether the user has panned or zoomed. Until then, each update resets the view. */
  isUserControlled = false;
  sceneId = "";
  paneWidth = 0;
  /** @type {{key: string, x: number, y: number} | null} a box whose screen position survives a layout change */
  anchor = null;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    /** @param {PointerEvent} event */
    const panToMinimapPoint = (event) => {
      const minimap = findClosest(event, ".gi-minimap");
      const view = minimap && this.measureView();
      if (!view || event.buttons !== 1) return;
      const { x, y, width, height } = minimap.getBoundingClientRect();
      minimap.setPointerCapture(event.pointerId);
      this.x = view.pane.width / 2 - ((event.clientX - x) / width) * view.width * this.scale;
      this.y = view.pane.height / 2 - ((event.clientY - y) / height) * view.height * this.scale;
      this.pan(0, 0);
    };
    root.addEventListener("pointerdown", panToMinimapPoint);
    root.addEventListener("pointermove", panToMinimapPoint);
  }

  /** Returns the pane's bounds and the drawing's size, or null if the pane is hidden. */
  measureView() {
    const element = find(this.root, ".gi-viewport");
    const pane = element?.getBoundingClientRect();
    if (!element || !pane?.width) return null;
    return { element, pane, width: Number(element.dataset.width) || 1, height: Number(element.dataset.height) || 1 };
  }

  /** @param {string} key */
  findCard(key) {
    return find(this.root, `.gi-world [data-select="${CSS.escape(key)}"] > .gi-card`);
  }

  /**
   * Records a box's screen position, which the next update restores.
   * @param {string} key
   */
  setAnchor(key) {
    const [box, view] = [this.findCard(key)?.getBoundingClientRect(), this.measureView()];
    this.anchor = box && view ? { key, x: box.x + box.width / 2 - view.pane.x, y: box.y - view.pane.y } : null;
  }

  /** Adjusts the camera after a repaint or a resize. */
  update() {
    const view = this.measureView();
    if (!view) return;
    const sceneId = view.element.dataset.camera ?? "";
    if (sceneId !== this.sceneId) [this.sceneId, this.isUserControlled] = [sceneId, false];
    const { anchor, paneWidth } = this;
    [this.anchor, this.paneWidth] = [null, view.pane.width];
    if (!this.isUserControlled) return this.resetView();
    this.x += (view.pane.width - paneWidth) / 2;
    this.applyTransform();
    const box = anchor && this.findCard(anchor.key)?.getBoundingClientRect();
    if (box) {
      const x = anchor.x + (view.pane.width - paneWidth) / 2 - (box.x + box.width / 2 - view.pane.x);
      this.pan(x, anchor.y - (box.y - view.pane.y));
    }
  }

  /** @param {boolean} [fitAll] whether to ignore MIN_LEGIBLE_SCALE */
  resetView(fitAll) {
    const view = this.measureView();
    if (!view) return;
    const { pane, width, height } = view;
    const fontScale = Number.parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    const widthScale = (pane.width - 2 * MARGIN) / width;
    const fitScale = Math.min(widthScale, (pane.height - 2 * MARGIN) / height, 1.2 * fontScale);
    this.scale =
      fitAll || fitScale >= MIN_LEGIBLE_SCALE * fontScale
        ? fitScale
        : clamp(widthScale, MIN_LEGIBLE_SCALE * fontScale, 0.95 * fontScale);
    this.x = (pane.width - width * this.scale) / 2;
    this.y = Math.max(MARGIN, (pane.height - height * this.scale) / 2);
    this.applyTransform();
    const firstCard = find(this.root, ".gi-notable > .gi-card") ?? find(this.root, ".gi-card");
    if (!fitAll && firstCard) {
      const box = firstCard.getBoundingClientRect();
      if (width * this.scale > pane.width) this.pan(pane.x + pane.width / 2 - (box.x + box.width / 2), 0);
      this.scrollIntoView(firstCard);
    }
    this.isUserControlled = Boolean(fitAll);
  }

  fit() {
    this.resetView(true);
  }

  /**
   * Pans to an element of the drawing, unless it is visible.
   * @param {Element} element
   */
  scrollIntoView(element) {
    const [box, pane] = [element.getBoundingClientRect(), this.measureView()?.pane];
    if (!pane) return;
    const isOutsideX = box.width < pane.width && (box.left < pane.left || box.right > pane.right);
    const isOutsideY = box.top < pane.top || box.top + Math.min(box.height, 80) > pane.bottom;
    this.pan(
      isOutsideX ? pane.x + pane.width / 2 - (box.x + box.width / 2) : 0,
      isOutsideY ? pane.y + pane.height / 2 - (box.y + Math.min(box.height, 80) / 2) : 0,
    );
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    [this.x, this.y, this.isUserControlled] = [this.x + dx, this.y + dy, true];
    this.applyTransform();
  }

  /**
   * @param {number} factor
   * @param {number} x
   * @param {number} y
   */
  zoom(factor, x, y) {
    const view = this.measureView();
    if (!view) return;
    const minScale = Math.min(0.2, (0.8 * view.pane.width) / view.width, (0.8 * view.pane.height) / view.height);
    const ratio = clamp(this.scale * factor, minScale, 4) / this.scale;
    this.scale *= ratio;
    this.pan((x - view.pane.x - this.x) * (1 - ratio), (y - view.pane.y - this.y) * (1 - ratio));
  }

  applyTransform() {
    const view = this.measureView();
    if (!view) return;
    const { element, pane } = view;
    const [width, height] = [view.width * this.scale, view.height * this.scale];
    const minVisible = 3 * MARGIN; // pixels of the drawing that stay inside the pane
    this.x = clamp(this.x, Math.min(minVisible - width, 0), Math.max(pane.width - minVisible, pane.width - width));
    this.y = clamp(this.y, Math.min(minVisible - height, 0), Math.max(pane.height - minVisible, pane.height - height));
    find(element, ".gi-world")?.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
    element.classList.toggle("gi-far", this.scale < MIN_TEXT_SCALE);
    const isFullyVisible = this.x >= 0 && this.y >= 0 && this.x + width <= pane.width && this.y + height <= pane.height;
    find(this.root, ".gi-minimap")?.classList.toggle("gi-needless", isFullyVisible);
    const visibleRect = { x: -this.x, y: -this.y, width: pane.width, height: pane.height };
    for (const [name, value] of Object.entries(visibleRect)) {
      find(this.root, ".gi-minimap rect")?.setAttribute(name, String(value / this.scale));
    }
  }
}
