// Jupyter's keyboard shortcuts. web/page/dialogs.templ lists them for the user.

import { findElement } from "./dom.js";

/** @import {Cell, CellData} from "./cell.js" */
/** @import {Notebook} from "./notebook.js" */

const DOUBLE_PRESS_MS = 800;

/** @param {KeyboardEvent} event */
function getChord({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const modifiers = `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}`;
  return key.length === 1 ? modifiers + key.toLowerCase() : modifiers + (shiftKey ? "Shift+" : "") + key;
}

/**
 * @param {Notebook} notebook
 * @param {Record<"save" | "stop" | "restart" | "keys", () => unknown>} commands
 */
export function bindShortcuts(notebook, commands) {
  /** @type {CellData | undefined} */
  let copiedCell;
  let lastPress = { chord: "", time: 0 };
  const getAdjacentCell = (/** @type {Cell} */ cell, /** @type {number} */ offset) =>
    notebook.cells[notebook.indexOf(cell) + offset];
  const insertBelow = (/** @type {Cell} */ cell) => notebook.insert(notebook.indexOf(cell) + 1, "code");

  /** @type {Record<string, (cell: Cell) => unknown>} */
  const commonBindings = {
    "Ctrl+Enter": (cell) => notebook.run(cell),
    "Shift+Enter": (cell) => {
      notebook.run(cell);
      if (getAdjacentCell(cell, 1)) notebook.focus(getAdjacentCell(cell, 1));
      else insertBelow(cell).edit();
    },
    "Alt+Enter": (cell) => {
      notebook.run(cell);
      insertBelow(cell).edit();
    },
  };

  /** @type {Record<string, (cell: Cell) => unknown>} */
  const commandModeBindings = {
    Enter: (cell) => cell.edit(),
    ArrowUp: (cell) => notebook.focus(getAdjacentCell(cell, -1)),
    ArrowDown: (cell) => notebook.focus(getAdjacentCell(cell, 1)),
    k: (cell) => commandModeBindings.ArrowUp(cell),
    j: (cell) => commandModeBindings.ArrowDown(cell),
    "Ctrl+Shift+ArrowUp": (cell) => notebook.move(cell, -1),
    "Ctrl+Shift+ArrowDown": (cell) => notebook.move(cell, 1),
    a: (cell) => notebook.focus(notebook.insert(notebook.indexOf(cell), "code")),
    b: (cell) => notebook.focus(insertBelow(cell)),
    m: (cell) => notebook.setKind(cell, "markdown"),
    y: (cell) => notebook.setKind(cell, "code"),
    c: (cell) => {
      copiedCell = cell.data;
    },
    x: (cell) => {
      copiedCell = cell.data;
      notebook.delete(cell);
    },
    v: (cell) =>
      copiedCell && notebook.focus(notebook.insert(notebook.indexOf(cell) + 1, copiedCell.kind, copiedCell.source)),
    z: () => notebook.undoDelete(),
    "d d": (cell) => notebook.delete(cell),
    "i i": commands.stop,
    "0 0": commands.restart,
    h: commands.keys,
    "?": commands.keys,
  };

  const cells = findElement("#cells");
  // Capture phase, because the editor would insert a line break on Enter.
  cells.addEventListener(
    "keydown",
    (event) => {
      const cell = notebook.selected;
      if (!cell || event.isComposing) return;
      const chord = getChord(event);
      const isDoublePress =
        !event.repeat && lastPress.chord === chord && event.timeStamp - lastPress.time < DOUBLE_PRESS_MS;
      const isCommandMode = event.target === cell.element;
      const bindings = isCommandMode ? { ...commandModeBindings, ...commonBindings } : commonBindings;
      const name = isDoublePress && `${chord} ${chord}` in bindings ? `${chord} ${chord}` : chord;
      lastPress = { chord: name in bindings || !isCommandMode ? "" : chord, time: event.timeStamp };
      if (!(name in bindings)) return;
      event.preventDefault();
      event.stopPropagation();
      bindings[name](cell);
    },
    { capture: true },
  );
  // Bubble phase, so that Escape first closes the editor's popups.
  cells.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented) notebook.focus(notebook.selected);
  });
  addEventListener("keydown", (event) => {
    if (!event.key || getChord(event) !== "Ctrl+s") return;
    event.preventDefault();
    commands.save();
  });
}
