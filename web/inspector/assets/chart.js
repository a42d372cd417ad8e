import { clamp, find, findAll, findClosest } from "./dom.js";

const MAX_ZOOM = 200;

/**
 * @param {"text" | "title"} tag
 * @param {string} textContent
 */
const createSvgText = (tag, textContent) =>
  Object.assign(document.createElementNS("http://www.w3.org/2000/svg", tag), { textContent });

/**
 * Adds a bar's tooltip on its first hover.
 * @param {HTMLElement} root
 */
export function watchTooltips(root) {
  root.addEventListener("pointerover", (event) => {
    const bar = findClosest(event, "[data-tip]:empty");
    bar?.append(createSvgText("title", bar.dataset.tip ?? ""));
  });
}

/** The pan and zoom of the memory map or the timeline. Their layers follow custom properties, so text is not scaled. */
export class ChartViewport {
  pansOnWheel = false;
  /** The chart's width and offsets, in multiples of the visible area's size. */
  zoomX = 1;
  left = 0;
  top = 0;

  /** @param {HTMLElement | SVGElement} chart */
  constructor(chart) {
    this.chart = chart;
  }

  /** Time needs more magnification than addresses do, and a timeline has no addresses. */
  get zoomY() {
    return "tall" in this.chart.dataset ? Math.sqrt(this.zoomX) : 1;
  }

  get pane() {
    return (find(this.chart, ".gi-plot") ?? this.chart).getBoundingClientRect();
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    const { width, height } = this.pane;
    this.left = clamp(this.left + dx / (width || 1), 1 - this.zoomX, 0);
    this.top = clamp(this.top + dy / (height || 1), 1 - this.zoomY, 0);
    const properties = { "zoom-x": this.zoomX, "zoom-y": this.zoomY, left: this.left, top: this.top };
    for (const [name, value] of Object.entries(properties)) {
      this.chart.style.setProperty(`--${name}`, String(value));
    }
  }

  /**
   * @param {number} factor
   * @param {number} x
   * @param {number} y
   */
  zoom(factor, x, y) {
    const { zoomX, zoomY, pane } = this;
    this.zoomX = clamp(zoomX * factor, 1, MAX_ZOOM);
    this.pan(
      (x - pane.x - this.left * pane.width) * (1 - this.zoomX / zoomX),
      (y - pane.y - this.top * pane.height) * (1 - this.zoomY / zoomY),
    );
    this.drawLabels();
  }

  fit() {
    this.zoom(0, 0, 0);
  }

  /** Draws the labels that fit their bars, rotated in the tall ones. */
  drawLabels() {
    const { width, height } = this.pane;
    const fontSize = Number.parseFloat(getComputedStyle(this.chart).fontSize);
    for (const layer of findAll(this.chart, ".gi-labels")) layer.replaceChildren();
    for (const bar of findAll(this.chart, "[data-label]")) {
      const [x, y, widthPercent, heightPercent] = ["x", "y", "width", "height"].map((name) =>
        Number.parseFloat(bar.getAttribute(name) ?? ""),
      );
      const [barWidth, barHeight] = [
        (widthPercent / 100) * width * this.zoomX,
        (heightPercent / 100) * height * this.zoomY,
      ];
      const text = bar.dataset.label ?? "";
      const textWidth = text.length * fontSize * 0.58 + 6;
      if (!text || Math.min(barWidth, barHeight) < fontSize * 1.2 || Math.max(barWidth, barHeight) < textWidth)
        continue;
      const label = createSvgText("text", text);
      bar.closest("svg")?.lastElementChild?.append(label);
      label.setAttribute("x", `${textWidth <= barWidth ? x : x + widthPercent / 2}%`);
      label.setAttribute("y", `${y + heightPercent / 2}%`);
      if (textWidth <= barWidth) label.setAttribute("dx", "4");
      else label.setAttribute("class", "gi-upright");
    }
  }
}
