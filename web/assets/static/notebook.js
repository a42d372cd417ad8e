// The notebook pane: the cells, their order, and which one is selected.

import { Cell } from "./cell.js";
import { bindCommands, findElement } from "./dom.js";
import { dismissNotice, showNotice } from "./notices.js";

/** @import {CellData, CellFrame, CellKind} from "./cell.js" */
/** @import {Engine} from "./engine.js" */
/** @import {EditorFactory} from "./editor.js" */

const SYNC_DELAY_MS = 120;
/** A cell faster than this reruns while its slider moves; a slower one reruns on release. */
const LIVE_SLIDER_MS = 200;

export class Notebook {
  /** @type {Cell[]} */
  cells = [];
  /** @type {Cell | undefined} */
  selected;
  #container = findElement("#cells");
  #engine;
  #createEditor;
  #onEdit;
  #lastID = 0;
  #isLoaded = false;
  #hasUnsentChanges = false;
  /** @type {{data: CellData, index: number}[]} */
  #deletedCells = [];
  /** @type {Cell | undefined} */
  #highlightedCell;
  /** @type {number | undefined} */
  #syncTimer;
  /** @type {number | undefined} */
  #cursorTimer;

  /**
   * @param {Engine} engine
   * @param {EditorFactory} createEditor
   * @param {() => void} onEdit Called on every change to the text.
   */
  constructor(engine, createEditor, onEdit) {
    this.#engine = engine;
    this.#createEditor = createEditor;
    this.#onEdit = onEdit;
  }

  /** @param {number | undefined} id */
  #findCell(id) {
    return this.cells.find((cell) => cell.id === id);
  }

  /** @param {Cell} cell */
  indexOf(cell) {
    return this.cells.indexOf(cell);
  }

  getCellData() {
    return this.cells.map((cell) => cell.data);
  }

  /**
   * Returns the cells to send to the session, omitting unchanged sources, or null if nothing has changed.
   * @param {boolean} all
   */
  takeUnsentCells(all) {
    if (!this.#isLoaded || !(all || this.#hasUnsentChanges)) return null;
    this.#hasUnsentChanges = false;
    return this.cells.map((cell) => {
      const source = all || cell.sentSource !== cell.source ? cell.source : undefined;
      cell.sentSource = cell.source;
      return { id: cell.id, kind: cell.kind, source };
    });
  }

  #scheduleSync() {
    this.#hasUnsentChanges = true;
    this.#syncTimer ??= window.setTimeout(() => {
      this.#syncTimer = undefined;
      this.#engine.sync();
    }, SYNC_DELAY_MS);
  }

  #handleEdit() {
    this.#scheduleSync();
    this.#onEdit();
  }

  /** @param {CellData[]} cells Their IDs are preserved. */
  restore(cells) {
    this.#setCells(cells.map((data) => this.#createCell(data)));
  }

  /**
   * Replaces the cells. Unchanged cells are reused, and keep their outputs.
   * @param {CellData[]} cells
   */
  replace(cells) {
    const unused = new Set(this.cells);
    const reuseCell = (/** @type {Cell | undefined} */ cell) => (cell && unused.delete(cell) ? cell : undefined);
    const unchanged = cells.map((data) =>
      reuseCell([...unused].find((c) => c.kind === data.kind && c.source === data.source)),
    );
    const newCells = cells.map((data, i) => {
      const cell = unchanged[i] ?? (this.cells[i]?.kind === data.kind ? reuseCell(this.cells[i]) : undefined);
      if (!cell) return this.#createCell({ ...data, id: this.#lastID + 1 });
      cell.origin = data.origin;
      cell.setSource(data.source);
      return cell;
    });
    for (const cell of unused) cell.destroy();
    for (const { data } of this.#deletedCells) data.origin = undefined;
    this.#setCells(newCells);
  }

  /** @param {Cell[]} cells */
  #setCells(cells) {
    const reordered = cells.length !== this.cells.length || cells.some((cell, i) => cell !== this.cells[i]);
    this.cells = cells;
    this.#isLoaded = true;
    if (reordered) this.#container.replaceChildren(...cells.map((cell) => cell.element));
    if (!this.selected || !cells.includes(this.selected)) this.select(cells[0]);
    this.#hasUnsentChanges = true;
    this.#engine.sync();
  }

  /** @param {CellData} data */
  #createCell(data) {
    this.#lastID = Math.max(this.#lastID, data.id);
    const cell = new Cell(data, (owner, parent, options) =>
      this.#createEditor(parent, {
        ...options,
        onChange: (source) => {
          owner.source = source;
          this.#handleEdit();
        },
        onCursorMove: (line) => this.#sendCursor(owner, line),
        complete: (before, after) => this.#engine.request({ type: "complete", before, after }),
        help: (before, after) => this.#engine.request({ type: "help", before, after }),
      }),
    );
    const { element } = cell;
    bindCommands(element, {
      "run-cell": () => this.run(cell),
      "edit-cell": () => cell.edit(),
      "move-up": () => this.move(cell, -1),
      "move-down": () => this.move(cell, 1),
      "add-below": () => this.insert(this.indexOf(cell) + 1, "code").edit(),
      "switch-kind": () => this.setKind(cell, cell.kind === "code" ? "markdown" : "code"),
      "delete-cell": () => this.delete(cell),
      "show-plan": () => this.#sendCursor(cell, 0),
      "reveal-error": () => this.reveal(cell.frame.fault?.cell, cell.frame.fault?.line ?? 0),
    });
    element.addEventListener("focusin", () => this.select(cell));
    element.addEventListener("dblclick", () => cell.kind === "markdown" && cell.edit());
    for (const type of ["input", "change"])
      element.addEventListener(type, (event) => this.#handleControlInput(cell, event));
    return cell;
  }

  /**
   * @param {Cell} cell
   * @param {Event} event
   */
  #handleControlInput(cell, event) {
    const input = /** @type {HTMLInputElement} */ (event.target);
    const label = input.dataset.control;
    if (label === undefined) return;
    input.parentElement?.querySelector("[data-readout]")?.replaceChildren(input.value);
    const isLive = cell.frame.state === "done" && (cell.frame.ms ?? 0) < LIVE_SLIDER_MS;
    if (event.type === "change" || isLive)
      this.#engine.post({ type: "control", cell: cell.id, label, value: input.value });
  }

  /**
   * Sends the cursor position to the session, debounced, for the inspector to follow.
   * @param {Cell} cell
   * @param {number} line
   */
  #sendCursor(cell, line) {
    clearTimeout(this.#cursorTimer);
    this.#cursorTimer = window.setTimeout(() => {
      if (cell.kind === "code" && this.cells.includes(cell)) this.#engine.post({ type: "cursor", cell: cell.id, line });
    }, SYNC_DELAY_MS);
  }

  /** @param {Cell | undefined} cell */
  select(cell) {
    this.selected?.element.removeAttribute("data-selected");
    cell?.element.setAttribute("data-selected", "");
    this.selected = cell;
  }

  /** @param {Cell | undefined} cell */
  focus(cell) {
    cell?.element.focus({ preventScroll: true });
    cell?.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {number} index
   * @param {CellKind} kind
   */
  insert(index, kind, source = "") {
    return this.#insertCell(index, { id: this.#lastID + 1, kind, source });
  }

  /**
   * @param {number} index
   * @param {CellData} data
   */
  #insertCell(index, data) {
    const cell = this.#createCell(data);
    this.#container.insertBefore(cell.element, this.cells[index]?.element ?? null);
    this.cells.splice(index, 0, cell);
    this.#handleEdit();
    this.select(cell);
    cell.element.scrollIntoView({ block: "nearest" });
    return cell;
  }

  /**
   * Adds a code cell and runs it.
   * @param {string} source
   * @param {number} [after] The preceding cell's ID. By default the cell is appended.
   */
  insertAndRun(source, after) {
    const previousCell = this.#findCell(after);
    this.run(this.insert(previousCell ? this.indexOf(previousCell) + 1 : this.cells.length, "code", source));
  }

  /** @param {Cell} cell */
  delete(cell) {
    const index = this.indexOf(cell);
    this.#deletedCells.push({ data: cell.data, index });
    this.cells.splice(index, 1);
    cell.destroy();
    cell.element.remove();
    this.#handleEdit();
    this.#engine.sync(); // makes the session discard the cell's outputs before an undo
    this.select(this.cells[index] ?? this.cells.at(-1));
    this.focus(this.selected);
    showNotice("deleted", `Cell ${cell.id} was deleted.`, { actions: { Undo: () => this.undoDelete() } });
  }

  undoDelete() {
    const lastDeleted = this.#deletedCells.pop();
    dismissNotice("deleted");
    if (lastDeleted) this.focus(this.#insertCell(Math.min(lastDeleted.index, this.cells.length), lastDeleted.data));
  }

  /**
   * @param {Cell} cell
   * @param {-1 | 1} offset
   */
  move(cell, offset) {
    const index = this.indexOf(cell);
    const adjacent = this.cells[index + offset];
    if (!adjacent) return;
    [this.cells[index], this.cells[index + offset]] = [adjacent, cell];
    cell.element[offset < 0 ? "after" : "before"](adjacent.element); // moving adjacent preserves cell's focus
    cell.element.scrollIntoView({ block: "nearest" });
    this.#handleEdit();
  }

  /**
   * @param {Cell} cell
   * @param {CellKind} kind
   */
  setKind(cell, kind) {
    if (cell.kind === kind) return;
    cell.setKind(kind);
    this.focus(cell);
    this.#handleEdit();
    this.#engine.sync();
  }

  /** @param {Cell} cell */
  run(cell) {
    if (cell.kind === "code") return this.#engine.post({ type: "run", ids: [cell.id] });
    this.#engine.sync();
    cell.setEditing(false);
    this.focus(cell);
  }

  /** @param {boolean} automatic True if the user did not request the run. */
  runAll(automatic = false) {
    const ids = this.cells.filter((cell) => cell.kind === "code").map((cell) => cell.id);
    this.#engine.post({ type: "run", ids, automatic });
  }

  /** @param {CellFrame[]} frames */
  show(frames) {
    const cellsByID = new Map(this.cells.map((cell) => [cell.id, cell]));
    for (const frame of frames) {
      const cell = cellsByID.get(frame.id);
      const [oldError, newError] = [cell?.frame.fault, frame.fault];
      cell?.show(frame);
      if (!cell || oldError?.html === newError?.html) continue;
      cellsByID.get(oldError?.cell ?? 0)?.underlineError(null);
      if (newError?.line) cellsByID.get(newError.cell ?? 0)?.underlineError(newError);
    }
  }

  /**
   * Applies an edit from the session, unless the cell's source no longer equals from.
   * @param {{cell: number, from: string, source: string}} edit
   */
  applyEdit({ cell: id, from, source }) {
    const cell = this.#findCell(id);
    if (!cell) return;
    if (cell.source === from) {
      cell.setSource(source);
      if (cell.sentSource === from) cell.sentSource = source;
    } else {
      cell.sentSource = undefined;
    }
    this.#handleEdit();
  }

  /**
   * Highlights a line of a cell.
   * @param {number | undefined} id
   * @param {number} line
   */
  reveal(id, line) {
    if (this.#highlightedCell?.kind === "code" && this.cells.includes(this.#highlightedCell))
      this.#highlightedCell.editor.highlightLine(0);
    this.#highlightedCell = this.#findCell(id);
    this.#highlightedCell?.editor.highlightLine(line);
  }
}
