// Synchronizes the cells with their store. Concurrent changes raise a conflict and are never overwritten silently.

import { encodeBase64 } from "./base64.js";
import { ConflictError, UnreachableError } from "./directory.js";
import { getErrorMessage } from "./dom.js";
import { MAX_NOTEBOOK_BYTES } from "./link.js";
import { dismissNotice, showNotice } from "./notices.js";
import { tabStorage } from "./storage.js";

/** @import {CellData} from "./cell.js" */
/** @import {Engine} from "./engine.js" */
/** @import {Notebook} from "./notebook.js" */
/** @import {Store} from "./stores.js" */

const SAVE_DELAY_MS = 400;
const POLL_INTERVAL_MS = 2000;

export class Autosave {
  #engine;
  #notebook;
  #callbacks;
  /** The file text that each cell's origin refers to. */
  #baseText = "";
  /** The store version that the cells were loaded from or last saved as. */
  version = "";
  #editCount = 0;
  #savedEditCount = 0;
  /** @type {"" | "conflict" | "failure"} */
  saveProblem = "";
  /** @type {number | undefined} */
  #saveTimer;
  /** @type {Promise<unknown>} */
  #taskQueue = Promise.resolve();

  /**
   * @param {Engine} engine
   * @param {Notebook} notebook
   * @param {Store} store
   * @param {{onChange: () => void, saveCopy: () => unknown}} callbacks
   */
  constructor(engine, notebook, store, callbacks) {
    this.#engine = engine;
    this.#notebook = notebook;
    this.store = store;
    this.#callbacks = callbacks;
  }

  get unsaved() {
    return this.#editCount !== this.#savedEditCount;
  }

  /**
   * Loads the cells from this tab's backup if there is one, and otherwise from the store.
   * @param {{opened: string, version: string, cells: CellData[]}} [preparsed] The store's content, already parsed.
   * @returns {Promise<boolean>} Whether preparsed was used.
   */
  async open(preparsed) {
    const tabBackup = JSON.parse(tabStorage.getItem(this.store.key) ?? "null");
    const backup = preparsed && !tabBackup?.unsaved ? { ...preparsed, unsaved: false } : tabBackup;
    if (backup) {
      this.#baseText = backup.opened;
      this.version = backup.version;
      this.#editCount = Number(backup.unsaved);
      this.#notebook.restore(backup.cells);
      await Promise.race([
        this.reconcile(),
        this.unsaved || new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS)),
      ]);
    } else {
      const stored = await this.store.load();
      if (!stored) throw new Error(`File ${this.store.name} does not exist in this directory.`);
      await this.#loadCells(stored);
    }
    const pollStore = async () => {
      if (!document.hidden || this.unsaved) await this.reconcile();
      setTimeout(pollStore, POLL_INTERVAL_MS);
    };
    setTimeout(pollStore, POLL_INTERVAL_MS);
    addEventListener("focus", () => this.reconcile());
    addEventListener("pagehide", () => this.#writeBackup());
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
    this.#callbacks.onChange();
    return backup !== tabBackup;
  }

  /** Schedules a save. */
  recordEdit() {
    this.#editCount++;
    this.#saveTimer ??= window.setTimeout(() => {
      this.#saveTimer = undefined;
      this.#writeBackup();
      this.reconcile();
    }, SAVE_DELAY_MS);
    this.#callbacks.onChange();
  }

  /** @returns {Promise<string>} The notebook in its file format. */
  getText() {
    return this.#engine.requestWithRetry({ type: "format", text: this.#baseText, cells: this.#notebook.getCellData() });
  }

  #writeBackup() {
    const { version, unsaved } = this;
    try {
      const backup = { opened: this.#baseText, version, unsaved, cells: this.#notebook.getCellData() };
      tabStorage.setItem(this.store.key, JSON.stringify(backup));
    } catch {
      tabStorage.removeItem(this.store.key); // over quota: an outdated backup must not be restored
    }
  }

  /**
   * Runs task after all earlier tasks, so that a load never overlaps a save.
   * @param {() => Promise<unknown>} task
   */
  #enqueueTask(task) {
    const result = this.#taskQueue.then(task).finally(() => this.#callbacks.onChange());
    this.#taskQueue = result.catch(() => {});
    return result;
  }

  /** Saves unsaved edits, or else loads external changes. Errors are shown as notices, not thrown. */
  reconcile() {
    return this.#enqueueTask(async () => {
      if (this.saveProblem === "conflict") return this.#showConflict();
      try {
        if (this.unsaved) {
          await this.#saveTo(this.store, this.version);
        } else {
          const stored = await this.store.load(this.version);
          if (!stored) throw new ConflictError();
          if (stored.version !== this.version) await this.#loadCells(stored);
        }
        this.#clearSaveProblem();
      } catch (error) {
        if (error instanceof ConflictError) return this.#showConflict();
        if (error instanceof UnreachableError && !this.unsaved) return;
        this.saveProblem = "failure";
        const failure = this.unsaved ? "could not be saved" : "could not be reloaded";
        showNotice(
          "save",
          `${this.store.name} ${failure}: ${getErrorMessage(error)}. The text is preserved in this tab.`,
          {
            severity: "bad",
            persistent: true,
          },
        );
      }
    });
  }

  /**
   * @param {Store} store
   * @param {string} version
   */
  async #saveTo(store, version) {
    const editCount = this.#editCount;
    this.version = await store.save(await this.getText(), version);
    this.#savedEditCount = editCount;
    this.#setStore(store);
  }

  /** @param {Store} store */
  #setStore(store) {
    if (store !== this.store) tabStorage.removeItem(this.store.key);
    this.store = store;
    this.#writeBackup();
  }

  /**
   * Parses the stored content and replaces the cells with it.
   * @param {{content: Blob, version: string}} stored
   * @param {boolean} discard Whether unsaved edits may be lost.
   */
  async #loadCells({ content, version }, discard = false) {
    if (content.size > MAX_NOTEBOOK_BYTES)
      throw new Error(`${this.store.name} exceeds the notebook size limit of 8 MiB`);
    const { text, cells } = await this.#engine.requestWithRetry({
      type: "parse",
      content: await encodeBase64(content),
    });
    if (this.unsaved && !discard) throw new ConflictError();
    this.#baseText = text;
    this.version = version;
    this.#savedEditCount = this.#editCount;
    this.#notebook.replace(cells);
    this.#writeBackup();
  }

  #clearSaveProblem() {
    this.saveProblem = "";
    dismissNotice("save");
  }

  #showConflict() {
    this.saveProblem = "conflict";
    const text = `${this.store.name} was changed or removed by another tab or program. Nothing has been overwritten.`;
    const actions = {
      "Keep mine": () =>
        this.#enqueueTask(async () => {
          await this.#saveTo(this.store, (await this.store.load())?.version ?? "");
          this.#clearSaveProblem();
        }),
      "Take theirs": () => this.discardEdits(),
      "Save mine as…": this.#callbacks.saveCopy,
    };
    showNotice("save", text, { severity: "warn", persistent: true, actions });
  }

  /** Reloads the cells from the store. */
  discardEdits() {
    return this.#enqueueTask(async () => {
      const stored = await this.store.load();
      if (!stored) throw new Error(`${this.store.name} no longer exists.`);
      await this.#loadCells(stored, true);
      this.#clearSaveProblem();
    });
  }

  /**
   * Saves to an empty store and switches to it.
   * @param {Store} store
   */
  saveAs(store) {
    return this.#enqueueTask(async () => {
      await this.#saveTo(store, "");
      this.#clearSaveProblem();
    });
  }

  /**
   * Switches to another store.
   * @param {Store} store
   * @param {() => Promise<unknown>} moveContent Moves the stored text to store.
   */
  moveTo(store, moveContent) {
    return this.#enqueueTask(async () => {
      await moveContent();
      this.#setStore(store);
    });
  }
}
