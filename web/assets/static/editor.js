// The cell editor interface, and the textarea implementation for builds without CodeMirror.

import { createElement } from "./dom.js";

/**
 * @typedef {object} Editor
 * @property {(source: string) => void} setSource Does not call `onChange`.
 * @property {() => void} focus
 * @property {(line: number) => void} highlightLine Line 0 clears the highlight. Does not move the focus.
 * @property {(error: CellError | null) => void} showError
 * @property {() => void} destroy
 *
 * @typedef {{message: string, line: number, column?: number}} CellError
 * @typedef {{label: string, detail?: string, doc?: string}} Completion
 *
 * @typedef {object} EditorOptions
 * @property {string} source
 * @property {boolean} code
 * @property {string} label
 * @property {(source: string) => void} onChange
 * @property {(line: number) => void} onCursorMove Receives the cursor's line number.
 * @property {(before: string, after: string) => Promise<{prefix: string, items?: Completion[]}>} complete
 * @property {(before: string, after: string) => Promise<{signature: string, doc: string} | undefined>} help
 *
 * @typedef {(parent: HTMLElement, options: EditorOptions) => Editor} EditorFactory
 */

/** @type {EditorFactory} */
export function createPlainEditor(parent, { source, code, label, onChange, onCursorMove }) {
  const textArea = createElement("textarea", {
    ariaLabel: label,
    spellcheck: !code,
    autocapitalize: "off",
    wrap: code ? "off" : "soft",
  });
  const updateRowCount = () => {
    textArea.rows = textArea.value.split("\n").length;
  };
  const setSource = (/** @type {string} */ text) => {
    textArea.value = text;
    updateRowCount();
  };
  textArea.oninput = () => {
    updateRowCount();
    onChange(textArea.value);
  };
  textArea.onkeyup = textArea.onclick = () =>
    onCursorMove(textArea.value.slice(0, textArea.selectionStart).split("\n").length);
  setSource(source);
  parent.append(textArea);
  return {
    setSource,
    focus: () => textArea.focus(),
    highlightLine(line) {
      if (line === 0) return;
      const lines = textArea.value.split("\n");
      const end = lines.slice(0, line).join("\n").length;
      textArea.setSelectionRange(end - (lines[line - 1]?.length ?? 0), end);
      textArea.scrollIntoView({ block: "nearest" });
    },
    showError(error) {
      textArea.ariaInvalid = String(error !== null);
    },
    destroy: () => textArea.remove(),
  };
}
