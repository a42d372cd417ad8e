// Persistence for a notebook's text. A save succeeds only if the caller passes the current version.

import { ConflictError } from "./directory.js";
import { browserStorage } from "./storage.js";

/**
 * @typedef {object} Store
 * @property {string} key Unique among this browser's stores.
 * @property {string} name The notebook's display name.
 * @property {(knownVersion?: string) => Promise<{content: Blob, version: string} | null>} load
 *   Null if the notebook does not exist. The content may be empty if the version equals knownVersion.
 * @property {(text: string, version: string) => Promise<string>} save Pass an empty version to create the notebook.
 */

/**
 * A notebook file in a directory.
 * @implements {Store}
 */
export class FileStore {
  #directory;

  /**
   * @param {import("./directory.js").Directory} directory
   * @param {string} directoryID
   * @param {string} name
   */
  constructor(directory, directoryID, name) {
    this.#directory = directory;
    this.key = `file:${directoryID}:${name}`;
    this.name = name;
  }

  /** @param {string} [knownVersion] */
  load(knownVersion) {
    return this.#directory.load(this.name, knownVersion);
  }

  /**
   * @param {string} text
   * @param {string} version
   */
  save(text, version) {
    const content = new Blob([text]);
    return version ? this.#directory.replace(this.name, content, version) : this.#directory.add(this.name, content);
  }
}

/**
 * A notebook without a file: an example, a model's notebook or a share link. Edits are saved in browser storage.
 * @implements {Store}
 */
export class DraftStore {
  #loadOriginal;

  /**
   * @param {string} key
   * @param {string} name
   * @param {() => Promise<Blob>} loadOriginal
   * @param {string} originalVersion
   */
  constructor(key, name, loadOriginal, originalVersion = "original") {
    this.originalVersion = originalVersion;
    this.key = `draft:${key}`;
    this.name = name;
    this.#loadOriginal = loadOriginal;
  }

  /** @returns {{text?: string, version: string}} */
  #readDraft() {
    return JSON.parse(browserStorage.getItem(this.key) ?? "null") ?? { version: this.originalVersion };
  }

  /** @param {string} [knownVersion] */
  async load(knownVersion) {
    const { text, version } = this.#readDraft();
    return {
      version,
      content: text === undefined && version !== knownVersion ? await this.#loadOriginal() : new Blob([text ?? ""]),
    };
  }

  /**
   * @param {string} text
   * @param {string} version
   */
  async save(text, version) {
    if (this.#readDraft().version !== version) throw new ConflictError();
    const newVersion = generateRandomID();
    browserStorage.setItem(this.key, JSON.stringify({ text, version: newVersion }));
    return newVersion;
  }

  get isOriginal() {
    return this.#readDraft().version === this.originalVersion;
  }

  /** Discards the saved edits. */
  revert() {
    browserStorage.removeItem(this.key);
  }
}

export function generateRandomID() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}
