// The interface to a notebook's files, and its implementation over HTTP.

/**
 * @typedef {object} Directory
 * @property {(name: string) => Promise<Uint8Array | null>} read Null if there is no such file.
 * @property {(name: string, knownVersion?: string) => Promise<{content: Blob, version: string} | null>} load
 *   The content may be empty if the version equals knownVersion.
 * @property {(name: string, content: Blob) => Promise<string>} write Returns the new version, as do add and replace.
 * @property {(name: string, content: Blob) => Promise<string>} add Throws ConflictError if name exists with other content.
 * @property {(name: string, content: Blob, version: string) => Promise<string>} replace Throws ConflictError if version is outdated.
 * @property {(name: string, newName: string) => Promise<unknown>} rename
 * @property {(name: string) => Promise<string[] | null>} list Directory names end in a slash.
 */

/** A write would overwrite content that the caller has not seen. */
export class ConflictError extends Error {}

/** The server is down, or rejects the token. */
export class UnreachableError extends Error {}

/** @param {string} name A relative path. */
export function splitPath(name) {
  const parts = name.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.includes("..") || name.startsWith("/")) throw new Error(`${name}: the path escapes the directory`);
  return parts;
}

/**
 * The directory served by `glassnet serve`.
 * @implements {Directory}
 */
export class ServerDirectory {
  #getToken;

  /** @param {() => string} getToken */
  constructor(getToken) {
    this.#getToken = getToken;
  }

  /**
   * @param {string} endpoint
   * @param {string} name
   * @param {RequestInit} [init]
   * @param {Record<string, string>} [parameters]
   */
  async #fetch(endpoint, name, init = {}, parameters = {}) {
    const parts = splitPath(name);
    const query = new URLSearchParams({ token: this.#getToken(), ...parameters });
    const response = await fetch(`api/${endpoint}/${parts.map(encodeURIComponent).join("/")}?${query}`, init).catch(
      () => {
        throw new UnreachableError("the server is unreachable");
      },
    );
    if (response.ok || response.status === 304 || (response.status === 404 && !init.method)) return response;
    const ErrorClass = { 403: UnreachableError, 412: ConflictError }[response.status] ?? Error;
    throw new ErrorClass((await response.text()).trim());
  }

  /**
   * @param {string} name
   * @param {string} [knownVersion] A version whose content the server may omit.
   * @returns {Promise<{content: Blob, version: string} | null>}
   */
  async load(name, knownVersion) {
    const response = await this.#fetch("files", name, {
      headers: knownVersion ? { "If-None-Match": knownVersion } : {},
    });
    return response.status === 404 ? null : { content: await response.blob(), version: getVersion(response) };
  }

  /** @param {string} name */
  async read(name) {
    const response = await this.#fetch("files", name);
    return response.ok ? new Uint8Array(await response.arrayBuffer()) : null;
  }

  /**
   * @param {string} name
   * @param {Blob} body
   * @param {Record<string, string>} [headers]
   */
  async write(name, body, headers) {
    return getVersion(await this.#fetch("files", name, { method: "PUT", body, headers }));
  }

  /**
   * @param {string} name
   * @param {Blob} content
   */
  add(name, content) {
    return this.write(name, content, { "If-None-Match": "*" });
  }

  /**
   * @param {string} name
   * @param {Blob} content
   * @param {string} version
   */
  replace(name, content, version) {
    return this.write(name, content, { "If-Match": version });
  }

  /**
   * @param {string} name
   * @returns {Promise<string[] | null>}
   */
  async list(name) {
    const response = await this.#fetch("list", name);
    return response.ok ? response.json() : null;
  }

  /**
   * @param {string} name
   * @param {string} newName
   */
  async rename(name, newName) {
    await this.#fetch("rename", name, { method: "POST" }, { to: newName });
  }
}

/** @param {Response} response */
function getVersion(response) {
  return response.headers.get("ETag") ?? "";
}

/**
 * Retries attempt with a new name suffix while it throws ConflictError.
 * @template T
 * @param {(suffix: string) => Promise<T>} attempt Receives "", then "-2", "-3" and so on.
 */
export async function retryWithSuffix(attempt) {
  for (let n = 1; ; n++) {
    try {
      return await attempt(n === 1 ? "" : `-${n}`);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
}
