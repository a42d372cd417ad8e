// The CodeMirror implementation of Editor. `make assets` bundles this file with its imports.

import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Annotation, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { createCompletionSource, createHelpExtension } from "./language-features.js";
import { editorTheme, hangingIndent } from "./theme.js";

/** @import {EditorOptions} from "../assets/static/editor.js" */

const fromSession = Annotation.define();
/** @type {import("@codemirror/state").StateEffectType<number | null>} */
const setHighlight = StateEffect.define();
const highlightedLine = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects, changes, selection }) {
    const effect = effects.find((e) => e.is(setHighlight));
    if (!effect) return selection ? Decoration.none : marks.map(changes);
    return Decoration.set(effect.value === null ? [] : Decoration.line({ class: "cm-marked" }).range(effect.value));
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** @param {EditorOptions} options */
function createCodeExtensions(options) {
  return [
    pythonLanguage,
    indentUnit.of("    "),
    indentOnInput(),
    lineNumbers(),
    bracketMatching(),
    closeBrackets(),
    autocompletion({ override: [createCompletionSource(options)], icons: false }),
    createHelpExtension(options),
    hangingIndent,
    keymap.of([{ key: "Tab", run: acceptCompletion }, ...closeBracketsKeymap]),
  ];
}

/**
 * Returns the smallest single change between two texts, which preserves the cursor position outside it.
 * @param {string} from
 * @param {string} to
 */
function computeChange(from, to) {
  const maxCommonLength = Math.min(from.length, to.length);
  let prefixLength = 0;
  let suffixLength = 0;
  while (prefixLength < maxCommonLength && from[prefixLength] === to[prefixLength]) prefixLength++;
  while (suffixLength < maxCommonLength - prefixLength && from.at(-1 - suffixLength) === to.at(-1 - suffixLength))
    suffixLength++;
  return {
    from: prefixLength,
    to: from.length - suffixLength,
    insert: to.slice(prefixLength, to.length - suffixLength),
  };
}

/** @type {import("../assets/static/editor.js").EditorFactory} */
export function createEditor(parent, options) {
  const element = parent.appendChild(document.createElement("div"));
  // In a shadow root CodeMirror uses adopted style sheets; the content security policy forbids style elements.
  const root = element.attachShadow({ mode: "open" });
  const view = new EditorView({
    doc: options.source,
    root,
    parent: root,
    extensions: [
      options.code ? createCodeExtensions(options) : [],
      EditorView.lineWrapping,
      editorTheme,
      history(),
      highlightedLine,
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Escape"), ...historyKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": options.label }),
      EditorView.updateListener.of(({ state, docChanged, selectionSet, focusChanged, transactions, view }) => {
        if (docChanged && !transactions.some((t) => t.annotation(fromSession))) options.onChange(state.doc.toString());
        if ((selectionSet || focusChanged) && view.hasFocus)
          options.onCursorMove(state.doc.lineAt(state.selection.main.head).number);
      }),
    ],
  });
  const getLine = (/** @type {number} */ number) => view.state.doc.line(Math.min(number, view.state.doc.lines));
  return {
    setSource(source) {
      view.dispatch({ changes: computeChange(view.state.doc.toString(), source), annotations: fromSession.of(true) });
    },
    focus: () => view.focus(),
    highlightLine(line) {
      if (line === 0) return view.dispatch({ effects: setHighlight.of(null) });
      const { from } = getLine(line);
      view.dispatch({ effects: [setHighlight.of(from), EditorView.scrollIntoView(from, { yMargin: 60 })] });
    },
    showError(error) {
      if (!error) return view.dispatch(setDiagnostics(view.state, []));
      const line = getLine(error.line);
      const before = [...line.text].slice(0, (error.column ?? 1) - 1).join("");
      // Underlines the word at the error's column, or else the whole line.
      const word = view.state.wordAt(line.from + before.length);
      const { from, to } = (error.column && word) || line;
      view.dispatch(setDiagnostics(view.state, [{ from, to, severity: "error", message: error.message }]));
    },
    destroy() {
      view.destroy();
      element.remove();
    },
  };
}
