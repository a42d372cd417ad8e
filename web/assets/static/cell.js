// The view of one cell: its editor, state and outputs.

import { createElement, findElement } from "./dom.js";

/** @import {Editor, EditorOptions, CellError} from "./editor.js" */

/**
 * @typedef {"code" | "markdown"} CellKind
 * @typedef {{id: number, kind: CellKind, source: string, origin?: number}} CellData
 *
 * @typedef {object} CellFrame
 * @property {number} id
 * @property {"new" | "queued" | "running" | "done" | "failed" | "stopped"} state
 * @property {boolean} [stale]
 * @property {boolean} [inspected]
 * @property {number} [ms]
 * @property {CellError & {html: string, cell?: number}} [fault]
 * @property {number} count
 * @property {Record<string, string>} [blocks]
 */

export class Cell {
  /** @type {Editor | undefined} */
  #editor;
  #createEditor;
  /** @type {CellFrame} */
  frame = { id: 0, state: "new", count: 0 };
  /** The source last sent to the session. @type {string | undefined} */
  sentSource;

  /**
   * @param {CellData} data
   * @param {(cell: Cell, parent: HTMLElement, options: Pick<EditorOptions, "source" | "code" | "label">) => Editor} createEditor
   */
  constructor({ id, kind, source, origin }, createEditor) {
    const template = /** @type {HTMLTemplateElement} */ (findElement("#cell-template"));
    this.element = findElement(".cell", document.importNode(template.content, true));
    this.id = id;
    this.kind = kind;
    this.source = source;
    this.origin = origin;
    this.#createEditor = createEditor;
    this.element.dataset.cell = String(id);
    this.element.ariaLabel = `Cell ${id}`;
    findElement(".cell-number", this.element).textContent = String(id);
    this.setKind(kind);
  }

  /** @returns {CellData} */
  get data() {
    return { id: this.id, kind: this.kind, source: this.source, origin: this.origin };
  }

  /** Created lazily, so that a Markdown cell has no editor until it is edited. */
  get editor() {
    const options = { source: this.source, code: this.kind === "code", label: `Source of cell ${this.id}` };
    this.#editor ??= this.#createEditor(this, findElement(".cell-source", this.element), options);
    return this.#editor;
  }

  /** @param {CellKind} kind */
  setKind(kind) {
    this.destroy();
    this.kind = this.element.dataset.kind = kind;
    this.reset();
    this.setEditing(kind === "code");
  }

  /** Clears the state and outputs received from the session. */
  reset() {
    this.sentSource = undefined;
    findElement(".cell-outputs", this.element).replaceChildren();
    this.show({ id: this.id, state: "new", count: 0 });
  }

  /** @param {boolean} editing */
  setEditing(editing) {
    this.element.toggleAttribute("data-editing", editing && Boolean(this.editor));
  }

  edit() {
    this.setEditing(true);
    this.editor.focus();
  }

  /** @param {string} source */
  setSource(source) {
    this.source = source;
    this.#editor?.setSource(source);
  }

  /** @param {CellError | null} error */
  underlineError(error) {
    this.#editor?.showError(error);
  }

  destroy() {
    this.#editor?.destroy();
    this.#editor = undefined;
  }

  /** @param {CellFrame} frame */
  show(frame) {
    const { element } = this;
    if (frame.fault?.html !== this.frame.fault?.html)
      findElement(".cell-fault", element).innerHTML = frame.fault?.html ?? "";
    this.frame = frame;
    element.dataset.state = frame.state;
    element.toggleAttribute("data-stale", Boolean(frame.stale));
    element.toggleAttribute("data-inspected", Boolean(frame.inspected));
    findElement(".cell-status", element).textContent = formatStatus(frame);

    const outputs = findElement(".cell-outputs", element);
    while (outputs.children.length < frame.count) outputs.append(createElement("div"));
    for (const [index, html] of Object.entries(frame.blocks ?? {})) renderBlock(outputs.children[Number(index)], html);
    // The previous outputs stay until the run ends, so that the layout is stable and a dragged slider keeps its focus.
    const hasEnded = frame.state === "done" || frame.state === "failed" || frame.state === "stopped";
    for (const [index, block] of [...outputs.children].entries()) {
      if (index >= frame.count && hasEnded) block.remove();
      else block.classList.toggle("outdated", index >= frame.count);
    }
  }
}

/**
 * @param {Element} block
 * @param {string} html
 */
function renderBlock(block, html) {
  const rendered = createElement("div", { innerHTML: html });
  const focusedControl = block.querySelector("[data-control]:focus");
  const getSignature = (/** @type {Element | null} */ control) =>
    ["data-control", "min", "max", "step"].map((name) => control?.getAttribute(name)).join() + control?.textContent;
  if (focusedControl && getSignature(focusedControl) === getSignature(rendered.querySelector("[data-control]"))) return;
  block.replaceChildren(...rendered.childNodes);
}

/** @param {CellFrame} frame */
function formatStatus({ state, stale, ms = 0 }) {
  if (state === "queued") return "waiting";
  if (state === "running") return "running…";
  if (stale) return "stale";
  if (state === "stopped") return "stopped";
  if (state !== "done") return "";
  return ms < 1000 ? `${Math.max(1, Math.round(ms))} ms` : `${(ms / 1000).toFixed(1)} s`;
}
