// The page's entry point: connects the notebook, the engine, the inspector and autosave.

import { bindAppearance } from "./appearance.js";
import { Autosave } from "./autosave.js";
import { decodeBase64 } from "./base64.js";
import {
  NOTEBOOK_PATTERN,
  openDialog,
  promptFileName,
  showGallery,
  showOpenDialog,
  showShareDialog,
} from "./dialogs.js";
import { bindCommands, createElement, downloadFile, findElement, getErrorMessage } from "./dom.js";
import { createPlainEditor } from "./editor.js";
import { InterruptedError } from "./engine.js";
import { EngineManager, showBusy } from "./engine-manager.js";
import { bindFileInputs, copyFiles } from "./file-import.js";
import * as host from "./host.js";
import { decodeFragment, encodeFragment } from "./link.js";
import { Notebook } from "./notebook.js";
import { dismissNotice, showNotice } from "./notices.js";
import { PreviewController } from "./preview.js";
import { bindShortcuts } from "./shortcuts.js";
import { isEmbedded } from "./storage.js";
import { DraftStore, FileStore } from "./stores.js";

/** @param {unknown} error */
function showErrorNotice(error) {
  if (!(error instanceof InterruptedError)) showNotice("error", getErrorMessage(error), { severity: "bad" });
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showErrorNotice(event.reason);
});
addEventListener("hashchange", () => host.isLink && location.reload());
bindAppearance();

const importModule = (/** @type {string} */ path) => import(new URL(path, import.meta.url).href);
/** @type {[typeof import("../../inspector/assets/inspector.js"), typeof import("../../editor/codemirror.js") | false]} */
const [{ mount }, codeMirror] = await Promise.all([
  importModule("../inspector/inspector.js"),
  host.isBuilt && importModule("../built/codemirror.js"),
]);

/** @type {() => void} */
let resolveOpened;
const opened = new Promise((resolve) => {
  resolveOpened = () => resolve(null);
});

/** @type {EngineManager} */
const engineManager = new EngineManager({
  getCells: (all) => notebook.takeUnsentCells(all),
  onMessage: handleMessage,
  runAll: (automatic) => opened.then(() => notebook.runAll(automatic)),
});
const { engine } = engineManager;
/** @type {Notebook} */
const notebook = new Notebook(engine, codeMirror ? codeMirror.createEditor : createPlainEditor, () =>
  autosave.recordEdit(),
);
/** @type {Autosave} */
const autosave = new Autosave(engine, notebook, host.createInitialStore(engine), {
  onChange: showSaveState,
  saveCopy: () => (host.isTrusted ? saveAs() : downloadNotebook()),
});
const inspector = mount(findElement("#inspector"), (action) => preview.sendAction(action));
/** @type {PreviewController} */
const preview = new PreviewController(inspector.paint, (action) =>
  engine.request({ type: "inspect", action }).catch(showErrorNotice),
);

/** @param {any} message */
function handleMessage(message) {
  switch (message.type) {
    case "frame":
      showBusy(message.busy);
      notebook.show(message.cells ?? []);
      return preview.handleFrame(message);
    case "edit":
      return notebook.applyEdit(message);
    case "insert":
      return notebook.insertAndRun(message.source, message.after);
    case "reveal":
      return notebook.reveal(message.cell, message.line);
    case "download":
      return downloadFile(message.name, new Blob([decodeBase64(message.content ?? "")], { type: message.mediaType }));
    case "trial":
      return engineManager.benchmarkOtherEngine(message);
    case "reply":
      return message.error && showErrorNotice(message.error);
  }
}

function showSaveState() {
  const { store, unsaved, saveProblem, version } = autosave;
  const isFile = store instanceof FileStore;
  const edited = store instanceof DraftStore && (unsaved || version !== store.originalVersion);
  const savedLabel = isFile
    ? `Saved${host.site ? " in this browser" : ""}`
    : edited
      ? "Edits saved in this browser"
      : "";
  document.title = `${store.name} · glassnet`;
  findElement("#document-name").textContent = store.name;
  findElement("#save-state").textContent = saveProblem ? "Not saved" : unsaved ? "Saving…" : savedLabel;
  findElement("[data-command=rename]").hidden = !isFile;
  findElement("[data-command=revert]").hidden = !edited;
}

function getFileName() {
  const { name } = autosave.store;
  return NOTEBOOK_PATTERN.test(name) ? name : `${name}.py`;
}

/** Updates the URL and the engine's storage key after the notebook's file name has changed. */
function updateLocation() {
  history.replaceState(null, "", host.buildURL({ notebook: autosave.store.name }));
  engineManager.changeKey(autosave.store.key);
}

function saveAs() {
  promptFileName("Save as", getFileName(), (name) => autosave.saveAs(host.createFileStore(name)).then(updateLocation));
}

function renameNotebook() {
  promptFileName("Rename", getFileName(), async (name) => {
    const oldName = autosave.store.name;
    if (name !== oldName) await autosave.moveTo(host.createFileStore(name), () => host.directory.rename(oldName, name));
    updateLocation();
  });
}

async function downloadNotebook() {
  downloadFile(getFileName().replace(/.*\//, ""), new Blob([await autosave.getText()], { type: "text/x-python" }));
}

/** @param {string} name A notebook file in the directory. */
async function navigateToNotebook(name) {
  if (autosave.unsaved) await autosave.reconcile();
  location.assign(host.buildURL({ notebook: name }));
}

function createNotebook() {
  promptFileName("New notebook", "untitled.py", async (name) => {
    if (await host.directory.load(name)) throw new Error(`${name}: a file of that name exists`);
    await host.directory.add(name, new Blob(["# %%\nimport mxnet as mx\n"]));
    await navigateToNotebook(name);
  });
}

function confirmRevert() {
  const discard = () => {
    if (autosave.store instanceof DraftStore) autosave.store.revert();
    return autosave.discardEdits().then(() => notebook.runAll(true));
  };
  showNotice("revert", `Discard all your edits to ${autosave.store.name}?`, {
    severity: "warn",
    actions: { "Discard edits": discard },
  });
}

/** @param {File[]} files */
async function importFiles(files) {
  if (files.length === 0) return;
  showNotice("files", `Copying ${files.map((file) => file.name).join(", ")}…`, { persistent: true });
  const names = await copyFiles(host.directory, files).finally(() => dismissNotice("files"));
  const notebookName = names.find((name) => NOTEBOOK_PATTERN.test(name));
  if (notebookName && !host.isTrusted)
    throw new Error("Another notebook cannot be opened from a link that is not trusted.");
  if (notebookName) return navigateToNotebook(notebookName);
  // A model file and its weights file produce the same cell, so duplicates are dropped.
  const sources = await Promise.all(
    names.map((name) => engine.requestWithRetry({ type: "cell-for", name }).catch(showErrorNotice)),
  );
  for (const source of new Set(sources)) if (source) notebook.insertAndRun(source);
}

const commands = {
  save: () =>
    autosave.store instanceof FileStore ? autosave.reconcile() : host.isTrusted ? saveAs() : downloadNotebook(),
  stop: () => engineManager.stop(),
  restart: () => engineManager.restart("The engine was restarted."),
  keys: () => openDialog("keys-dialog"),
};

function warnUntrustedLink() {
  const restriction = host.isBuilt ? "runs only inside this browser, without access to your files" : "has not been run";
  const label = `Trust it with my ${host.site ? "files" : "directory and the native engine"}`;
  const actions = host.site || host.getToken() ? { [label]: host.trustLink } : undefined;
  showNotice("trust", `This notebook is from a share link, so it ${restriction}.`, { persistent: true, actions });
}

/** Loads the cells, without waiting for the engine if the site has a prerendered preview. */
async function openNotebook() {
  const [{ recording }, { store }] = [host, autosave];
  if (!recording || !(store instanceof DraftStore && store.isOriginal)) return autosave.open();
  const { text: opened, cells } = recording.parsed;
  if (await autosave.open({ opened, cells, version: store.originalVersion })) preview.show(recording, notebook);
}

/**
 * Adds the host's query parameters to a lesson link just before it is followed, so that the token is current.
 * @param {Event} event
 */
function resolveLessonLink({ target }) {
  const link = /** @type {Element} */ (target).closest('.prose a[href^="?example="]');
  if (link instanceof HTMLAnchorElement)
    link.href = host.buildURL({ example: new URLSearchParams(link.search).get("example") ?? "" });
}

async function startApp() {
  document.body.toggleAttribute("data-trusted", host.isTrusted);
  bindCommands(document.body, {
    open: () => showOpenDialog(host.directory, host.buildURL),
    gallery: () => showGallery(host.buildURL),
    new: createNotebook,
    "close-dialog": () => /** @type {HTMLDialogElement} */ (findElement("dialog[open]")).close(),
    keys: commands.keys,
  });
  findElement("#menu").addEventListener("click", () => findElement("#menu").hidePopover());
  for (const type of ["click", "auxclick", "contextmenu"])
    findElement("#cells").addEventListener(type, resolveLessonLink);
  if (!host.isTrusted && !isEmbedded) warnUntrustedLink();
  if (!host.isTrusted && !host.isBuilt) {
    return findElement("#cells").append(createElement("pre", {}, await (await decodeFragment(host.fragment)).text()));
  }
  engineManager.start(autosave.store.key);
  await openNotebook();
  bindCommands(document.body, {
    "run-all": () => {
      dismissNotice("engine");
      notebook.runAll();
    },
    stop: commands.stop,
    restart: commands.restart,
    "save-as": saveAs,
    rename: renameNotebook,
    revert: confirmRevert,
    download: downloadNotebook,
    "add-files": () => findElement("#file-picker").click(),
    share: async () => showShareDialog(host.buildShareURL(await encodeFragment(await autosave.getText()))),
    "add-code": () => notebook.insert(notebook.cells.length, "code").edit(),
    "add-network": async () => notebook.insertAndRun(await engine.requestWithRetry({ type: "graph-cell" })),
    "add-markdown": () => notebook.insert(notebook.cells.length, "markdown").edit(),
  });
  bindShortcuts(notebook, commands);
  bindFileInputs(importFiles);
  document.body.dataset.opened = "";
  resolveOpened();
}

await startApp()
  .catch(showErrorNotice)
  .finally(() => findElement("#loading").remove());
