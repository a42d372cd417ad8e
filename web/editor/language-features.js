// Completion and help, both from the session.

import { StateEffect, StateField } from "@codemirror/state";
import { hoverTooltip, keymap, showTooltip } from "@codemirror/view";
import { createElement } from "../assets/static/dom.js";

/** @import {EditorState} from "@codemirror/state" */
/** @import {EditorView, Tooltip} from "@codemirror/view" */
/** @import {EditorOptions} from "../assets/static/editor.js" */

/**
 * @param {EditorState} state
 * @param {number} position
 * @returns {[string, string]}
 */
const splitDocument = (state, position) => [state.sliceDoc(0, position), state.sliceDoc(position)];

/**
 * @param {EditorOptions} options
 * @returns {import("@codemirror/autocomplete").CompletionSource}
 */
export function createCompletionSource({ complete }) {
  return async (context) => {
    // Opens implicitly only after a dot: a list that opened on every word would capture the Enter that ends a line.
    if (!context.explicit && !context.matchBefore(/[A-Za-z_)\]]\w*\.\w*/)) return null;
    const result = await complete(...splitDocument(context.state, context.pos)).catch(() => null);
    if (!result?.items) return null;
    const options = result.items.map(({ label, detail, doc }) => ({ label, detail, info: doc || undefined }));
    return { from: context.pos - result.prefix.length, options, validFor: /^\w+$/ };
  };
}

/** @type {import("@codemirror/state").StateEffectType<Tooltip | null>} */
const setHelpTooltip = StateEffect.define();
/** @type {StateField<Tooltip | null>} */
const helpTooltipField = StateField.define({
  create: () => /** @type {Tooltip | null} */ (null),
  update(tooltip, { effects, selection, docChanged }) {
    const effect = effects.find((e) => e.is(setHelpTooltip));
    return effect ? effect.value : selection || docChanged ? null : tooltip;
  },
  provide: (field) => showTooltip.from(field),
});

/**
 * Shows help for the name under the pointer, and on Shift+Tab for the one at the cursor.
 * @param {EditorOptions} options
 */
export function createHelpExtension(options) {
  /** @type {(view: EditorView, position: number) => Promise<Tooltip | null>} */
  const fetchHelpTooltip = async ({ state }, pos) => {
    const result = await options.help(...splitDocument(state, pos)).catch(() => undefined);
    if (!result) return null;
    const dom = createElement("div", { className: "cm-help" }, createElement("code", {}, result.signature), result.doc);
    return { pos, create: () => ({ dom }) };
  };
  /** @param {EditorView} view */
  const showHelpAtCursor = (view) => {
    const { state } = view;
    const { head, empty } = state.selection.main;
    if (!empty || state.sliceDoc(state.doc.lineAt(head).from, head).trim() === "") return false; // falls through to unindent
    fetchHelpTooltip(view, head).then(
      (tooltip) => view.state.doc === state.doc && view.dispatch({ effects: setHelpTooltip.of(tooltip) }),
    );
    return true;
  };
  /** @param {EditorView} view */
  const closeHelp = (view) => {
    if (!view.state.field(helpTooltipField)) return false;
    view.dispatch({ effects: setHelpTooltip.of(null) });
    return true;
  };
  return [
    helpTooltipField,
    hoverTooltip((view, pos) => (view.state.wordAt(pos) ? fetchHelpTooltip(view, pos) : null), {
      hoverTime: 600,
      hideOnChange: true,
    }),
    keymap.of([
      { key: "Shift-Tab", run: showHelpAtCursor },
      { key: "Escape", run: closeHelp },
    ]),
  ];
}
