// Configuration from the URL and the host: which notebook to open, and which files it may access.

import { BrowserDirectory, createMemoryStore, fetchPublished, openIndexedDBStore } from "./browser-directory.js";
import { ServerDirectory } from "./directory.js";
import { decodeFragment } from "./link.js";
import { browserStorage, isEmbedded, tabStorage } from "./storage.js";
import { DraftStore, FileStore } from "./stores.js";

/**
 * @typedef {object} Site Mirrors page.Site in Go.
 * @property {Record<string, string>} lessons
 * @property {Record<string, string>} files
 * @property {string} opening
 * @property {import("./preview.js").Recording} preview
 */

/** Null if there is a server. @type {Site | null} */
export const site = JSON.parse(document.getElementById("site")?.textContent ?? "null");
// Several sites can share an origin, and so its storage.
const directoryID = document.body.dataset.folderId || new URL(".", location.href).pathname;
const parameters = new URLSearchParams(location.search);
const tokenKey = `token:${directoryID}`;

/** Whether the build includes CodeMirror and the browser engine. */
export const isBuilt = "built" in document.body.dataset;
export const isLink = site ? parameters.has("link") : location.pathname.endsWith("/link");
export const fragment = location.hash.slice(1);

// The latest token is stored so that a share link can be trusted and open tabs can reconnect to a restarted server.
if (!isLink && !site) browserStorage.setItem(tokenKey, parameters.get("token") ?? "");
export const getToken = () => browserStorage.getItem(tokenKey) ?? parameters.get("token") ?? "";

/** A shared notebook has no file access until the user trusts it. Trust applies to one tab and one link. */
export const isTrusted = !isLink || tabStorage.getItem("trusted") === fragment;

export function trustLink() {
  tabStorage.setItem("trusted", fragment);
  location.reload();
}

/** @returns {Promise<import("./directory.js").Directory>} */
async function openDirectory() {
  if (isTrusted && !site) return new ServerDirectory(getToken);
  const store = isTrusted && !isEmbedded ? await openIndexedDBStore(`glassnet ${directoryID}`) : createMemoryStore();
  return new BrowserDirectory(store, site?.files);
}

export const directory = await openDirectory();

/** @param {Record<string, string>} query */
export const buildURL = (query) =>
  `./?${isEmbedded ? "embed&" : ""}${new URLSearchParams(site ? query : { token: getToken(), ...query })}`;

/** @param {string} linkFragment */
export const buildShareURL = (linkFragment) =>
  new URL(`${site ? "./?link" : "link"}#${linkFragment}`, location.href).href;

/** @param {string} name */
export const createFileStore = (name) => new FileStore(directory, directoryID, name);

const [notebook, model] = ["notebook", "model"].map((key) => parameters.get(key));
const example = parameters.get("example") ?? site?.opening ?? "welcome";

/** The prerendered preview of the notebook in the URL, if the site has one. */
export const recording = !isLink && !notebook && !model && example === site?.opening ? site.preview : undefined;

/**
 * Returns the store of the notebook in the URL.
 * @param {import("./engine.js").Engine} engine
 * @returns {import("./stores.js").Store}
 */
export function createInitialStore(engine) {
  if (isLink) return new DraftStore(`link:${fragment}`, "shared", () => decodeFragment(fragment));
  if (notebook) return createFileStore(notebook);
  const createLoader = (/** @type {{type: string} & Record<string, unknown>} */ message) => async () =>
    new Blob([await engine.requestWithRetry(message)]);
  if (model) {
    const stem = model.replace(/^.*\/|(-symbol)?\.\w+$/gi, "");
    return new DraftStore(`model:${directoryID}:${model}`, stem, createLoader({ type: "cell-for", name: model }));
  }
  const loadBundled = createLoader({ type: "example", name: example });
  if (!site) return new DraftStore(`example:${example}`, example, loadBundled);
  // Both URLs contain a content hash, so they serve as the original's version.
  const url = new Map(Object.entries(site.lessons)).get(example);
  const loadOriginal = url ? () => fetchPublished(url) : loadBundled;
  return new DraftStore(`lesson:${directoryID}:${example}`, example, loadOriginal, url ?? import.meta.url);
}
