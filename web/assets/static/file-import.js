// Imports files from drag and drop and from the file picker.

import { retryWithSuffix } from "./directory.js";
import { findElement } from "./dom.js";

/** @param {(files: File[]) => unknown} onFiles */
export function bindFileInputs(onFiles) {
  const hint = findElement("#drop-hint");
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  // Listens in the capture phase, because the editor would paste the file's text.
  const addDragListener = (
    /** @type {"dragover" | "dragleave" | "drop"} */ type,
    /** @type {(event: DragEvent) => void} */ handler,
  ) =>
    addEventListener(
      type,
      (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        event.stopPropagation();
        hint.hidden = type !== "dragover";
        handler(event);
      },
      { capture: true },
    );
  addDragListener("dragover", () => {});
  addDragListener("dragleave", () => {});
  addDragListener("drop", (event) => onFiles([...(event.dataTransfer?.files ?? [])]));

  const picker = /** @type {HTMLInputElement} */ (findElement("#file-picker"));
  picker.onchange = () => {
    onFiles([...(picker.files ?? [])]);
    picker.value = "";
  };
}

/**
 * Copies files into directory without overwriting. On a name conflict all files go to a new subdirectory, because a
 * model locates its weights by file name.
 * @param {import("./directory.js").Directory} directory
 * @param {File[]} files
 * @returns {Promise<string[]>} The paths of the copies.
 */
export function copyFiles(directory, files) {
  return retryWithSuffix(async (suffix) => {
    const prefix = suffix && `dropped${suffix}/`;
    const existingNames = (await directory.list(prefix.slice(0, -1) || ".")) ?? [];
    // Files that may conflict are copied first, so that a conflict leaves no partial copy.
    const sortedFiles = files.toSorted(
      (a, b) => Number(existingNames.includes(b.name)) - Number(existingNames.includes(a.name)),
    );
    for (const file of sortedFiles) await directory.add(prefix + file.name, file);
    return files.map((file) => prefix + file.name);
  });
}
