// A serverless directory: files in browser storage, overlaid on the site's read-only published files.

import { ConflictError, splitPath } from "./directory.js";
import { generateRandomID } from "./stores.js";

/** @import {Directory} from "./directory.js" */

/**
 * @typedef {{content: Blob, version: string}} Entry
 *
 * @typedef {object} EntryStore Maps file names to entries.
 * @property {(name: string) => Promise<Entry | undefined>} get
 * @property {(name: string, transform: (previous?: Entry) => Entry) => Promise<unknown>} update Atomic. Writes nothing if transform throws.
 * @property {(name: string) => Promise<unknown>} remove
 * @property {() => Promise<string[]>} listNames
 */

/** @returns {EntryStore} A store that lasts until the page unloads. */
export function createMemoryStore() {
  /** @type {Map<string, Entry>} */
  const entries = new Map();
  return {
    get: async (name) => entries.get(name),
    update: async (name, transform) => entries.set(name, transform(entries.get(name))),
    remove: async (name) => entries.delete(name),
    listNames: async () => [...entries.keys()],
  };
}

/**
 * @param {string} databaseName
 * @returns {Promise<EntryStore>}
 */
export async function openIndexedDBStore(databaseName) {
  /** @type {typeof import("idb-keyval")} */
  const { createStore, del, get, keys, update } = await import(new URL("../built/idb-keyval.js", import.meta.url).href);
  const store = createStore(databaseName, "files");
  return {
    get: (name) => get(name, store),
    update: (name, transform) => update(name, transform, store).catch(rethrowQuotaError),
    remove: (name) => del(name, store),
    listNames: () => keys(store),
  };
}

/** @param {unknown} error */
function rethrowQuotaError(error) {
  if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
  throw new Error("the browser's storage quota for this site is exceeded; File → Open… lets you delete files");
}

/** @param {string} url Relative to the page. */
export async function fetchPublished(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url} (status ${response.status}); reload the page`);
  return response.blob();
}

const normalizePath = (/** @type {string} */ name) => splitPath(name).join("/");

/**
 * @param {Blob} a
 * @param {Blob} b
 */
async function hasSameBytes(a, b) {
  if (a.size !== b.size) return false;
  const [leftBytes, rightBytes] = await Promise.all(
    [a, b].map(async (blob) => new Uint8Array(await blob.arrayBuffer())),
  );
  return leftBytes.every((byte, i) => byte === rightBytes[i]);
}

/** @implements {Directory} */
export class BrowserDirectory {
  #store;
  #published;

  /**
   * @param {EntryStore} store
   * @param {Record<string, string>} [published] URLs by file name.
   */
  constructor(store, published = {}) {
    this.#store = store;
    this.#published = new Map(Object.entries(published));
  }

  /** @param {string} name */
  async load(name) {
    const [stored, url] = [await this.#store.get(normalizePath(name)), this.#published.get(normalizePath(name))];
    return stored ?? (url ? { content: await fetchPublished(url), version: url } : null);
  }

  /** @param {string} name */
  async read(name) {
    const entry = await this.load(name);
    return entry && new Uint8Array(await entry.content.arrayBuffer());
  }

  /**
   * @param {string} name
   * @param {Blob} content
   * @param {(previous?: Entry) => boolean} canReplace
   */
  async #putEntry(name, content, canReplace) {
    const version = generateRandomID();
    await this.#store.update(normalizePath(name), (previous) => {
      if (!canReplace(previous)) throw new ConflictError(`${name}: a file of that name exists`);
      return { content, version };
    });
    return version;
  }

  /**
   * @param {string} name
   * @param {Blob} content
   */
  write(name, content) {
    return this.#putEntry(name, content, () => true);
  }

  /**
   * @param {string} name
   * @param {Blob} content
   * @param {string} version
   */
  replace(name, content, version) {
    return this.#putEntry(name, content, (previous) => previous?.version === version);
  }

  /**
   * @param {string} name
   * @param {Blob} content
   */
  async add(name, content) {
    const existing = await this.load(name);
    if (existing && (await hasSameBytes(existing.content, content))) return existing.version;
    return this.#putEntry(name, content, (previous) => !previous && !existing);
  }

  /** @param {string} name */
  async list(name) {
    const prefix = splitPath(name).concat("").join("/");
    const descendants = [...(await this.#store.listNames()), ...this.#published.keys()].filter((file) =>
      file.startsWith(prefix),
    );
    if (prefix && descendants.length === 0) return null;
    return [...new Set(descendants.map((file) => file.slice(prefix.length).replace(/\/.*/, "/")))].sort();
  }

  /**
   * @param {string} name
   * @param {string} newName
   */
  async rename(name, newName) {
    const entry = await this.#store.get(normalizePath(name));
    if (!entry) throw new Error(`${name}: no such file`);
    await this.#store.update(normalizePath(newName), (previous) => {
      if (previous) throw new ConflictError(`${newName}: a file of that name exists`);
      return entry;
    });
    await this.remove(name);
  }

  /** @returns {Promise<string[]>} The removable files, which excludes published files. */
  listStoredFiles() {
    return this.#store.listNames();
  }

  /** @param {string} name */
  remove(name) {
    return this.#store.remove(normalizePath(name));
  }
}
