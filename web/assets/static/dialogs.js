// The dialogs that open, name and share notebooks.

import { BrowserDirectory } from "./browser-directory.js";
import { createElement, downloadFile, findElement, getErrorMessage } from "./dom.js";

/** @import {Directory} from "./directory.js" */
/** @typedef {(parameters: Record<string, string>) => string} URLBuilder */

export const NOTEBOOK_PATTERN = /\.(py|star)$/i;
const MODEL_PATTERN = /(-symbol\.json|\.onnx)$/i;

/** @param {string} id */
export function openDialog(id) {
  const dialog = /** @type {HTMLDialogElement} */ (findElement(`#${id}`));
  /** @type {HTMLDialogElement | null} */ (document.querySelector("dialog[open]"))?.close();
  dialog.showModal();
  return dialog;
}

/** @param {URLBuilder} buildURL */
export function showGallery(buildURL) {
  for (const link of findElement("#gallery-dialog").querySelectorAll("a"))
    link.href = buildURL({ example: link.dataset.example ?? "" });
  openDialog("gallery-dialog");
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 */
const createLinkButton = (label, onclick) =>
  createElement("button", { type: "button", className: "link", onclick }, label);

/**
 * Lists notebooks and models. A BrowserDirectory lists all files, since they have no other user interface.
 * @param {Directory} directory
 * @param {URLBuilder} buildURL
 */
export function showOpenDialog(directory, buildURL) {
  openDialog("open-dialog");
  const showDirectory = async (/** @type {string} */ path) => {
    const names = (await directory.list(path).catch(() => null))?.filter((name) => !name.startsWith("."));
    const storedFiles = directory instanceof BrowserDirectory ? await directory.listStoredFiles() : [];
    const rows = (names ?? []).flatMap((name) => {
      const file = path + name;
      if (name.endsWith("/")) return [createRow(createLinkButton(name, () => showDirectory(file)))];
      const kind = NOTEBOOK_PATTERN.test(name) ? "notebook" : MODEL_PATTERN.test(name) && "model";
      const label = kind
        ? createElement("a", { href: buildURL({ [kind]: file }) }, name)
        : createElement("span", {}, name);
      if (!(directory instanceof BrowserDirectory)) return kind ? [createRow(label)] : [];
      const downloadButton = createLinkButton("Download", async () =>
        downloadFile(name, (await directory.load(file))?.content ?? new Blob()),
      );
      const removeFile = () => directory.remove(file).then(() => showDirectory(names?.length === 1 ? "" : path));
      return [
        createRow(label, ...(storedFiles.includes(file) ? [createDeleteButton(removeFile)] : []), downloadButton),
      ];
    });
    if (rows.length === 0) {
      rows.push(
        createRow(
          createElement(
            "span",
            { className: "muted" },
            names ? "No notebooks or models here." : "The directory cannot be read.",
          ),
        ),
      );
    }
    if (path) rows.unshift(createRow(createLinkButton("↑ Up", () => showDirectory(path.replace(/[^/]*\/$/, "")))));
    findElement("#open-path").textContent = path;
    findElement("#open-files").replaceChildren(...rows);
  };
  return showDirectory("");
}

/** @param {HTMLElement[]} children */
const createRow = (...children) => createElement("li", {}, ...children);

/** @param {() => unknown} removeFile Called on the second click, which confirms. */
function createDeleteButton(removeFile) {
  const button = createLinkButton("Delete", () =>
    Object.assign(button, { textContent: "Delete permanently?", onclick: removeFile }),
  );
  return button;
}

/**
 * Prompts for a file name until onSubmit succeeds or the user cancels.
 * @param {string} title
 * @param {string} defaultName
 * @param {(name: string) => Promise<unknown>} onSubmit
 */
export function promptFileName(title, defaultName, onSubmit) {
  const dialog = openDialog("name-dialog");
  const input = /** @type {HTMLInputElement} */ (findElement("input", dialog));
  const errorLabel = findElement("[role=alert]", dialog);
  findElement("h2", dialog).textContent = findElement("button.primary", dialog).textContent = title;
  errorLabel.textContent = "";
  input.value = defaultName;
  input.focus();
  input.setSelectionRange(0, defaultName.replace(NOTEBOOK_PATTERN, "").length);
  findElement("form", dialog).onsubmit = async (event) => {
    event.preventDefault();
    const name = input.value.trim();
    try {
      await onSubmit(NOTEBOOK_PATTERN.test(name) ? name : `${name}.py`);
      dialog.close();
    } catch (error) {
      errorLabel.textContent = getErrorMessage(error);
    }
  };
}

/** @param {string} link */
export function showShareDialog(link) {
  const dialog = openDialog("share-dialog");
  const input = /** @type {HTMLInputElement} */ (findElement("input", dialog));
  const status = findElement("[role=status]", dialog);
  input.value = link;
  input.select();
  status.textContent = "";
  findElement("button.primary", dialog).onclick = async () => {
    input.select();
    try {
      await navigator.clipboard.writeText(link);
      status.textContent = "Copied.";
    } catch {
      status.textContent = "Press Ctrl+C to copy the link.";
    }
  };
}
