// The editor's styles. They use the theme's CSS variables, and so work in light and dark mode.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const theme = EditorView.theme({
  "&": { fontSize: "var(--text-s)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.5" },
  ".cm-content": { padding: "var(--space-2) 0", caretColor: "var(--ink)" },
  ".cm-gutters": { border: "none", background: "none", color: "var(--muted)" },
  ".cm-marked": { background: "var(--accent-soft)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--accent-soft)" },
  ".cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--bad)",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": {
    border: "1px solid var(--line)",
    borderRadius: "var(--radius)",
    background: "var(--raised)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxWidth: "min(24rem, 90vw)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-soft)", color: "var(--ink)" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-help, .cm-tooltip.cm-completionInfo": {
    maxWidth: "min(32rem, 90vw)",
    maxHeight: "18rem",
    padding: "var(--space-2)",
    overflow: "auto",
    whiteSpace: "pre-wrap",
  },
  ".cm-help code": { display: "block", marginBottom: "var(--space-1)", fontFamily: "var(--mono)", fontWeight: "600" },
});

const highlightStyle = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)", fontWeight: "600" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--bad)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  {
    tag: [tags.function(tags.propertyName), tags.function(tags.definition(tags.variableName))],
    color: "var(--accent)",
  },
]);

export const editorTheme = [theme, syntaxHighlighting(highlightStyle)];

/** Indents the continuation of a wrapped line, so that it does not look like a new statement. */
export const hangingIndent = EditorView.theme({ ".cm-line": { paddingLeft: "calc(6px + 6ch)", textIndent: "-6ch" } });
