// Web Storage access. An embedded notebook uses in-memory storage, so that a slide starts in its original state and
// because browsers may deny storage to a cross-site frame.

export const isEmbedded = new URLSearchParams(location.search).has("embed");

/** @returns {Pick<Storage, "getItem" | "setItem" | "removeItem">} */
function createMemoryStorage() {
  /** @type {Map<string, string>} */
  const items = new Map();
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
  };
}

export const browserStorage = isEmbedded ? createMemoryStorage() : localStorage;
export const tabStorage = isEmbedded ? createMemoryStorage() : sessionStorage;
