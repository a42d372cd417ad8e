// DOM helpers.

/**
 * Returns an element that the page template is known to contain.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function findElement(selector, root = document) {
  return /** @type {T} */ (root.querySelector(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Dispatches clicks under root to the handler named by the target's data-command attribute.
 * @param {HTMLElement} root
 * @param {Record<string, () => unknown>} handlers
 */
export function bindCommands(root, handlers) {
  root.addEventListener("click", ({ target }) => {
    const name = /** @type {Element} */ (target).closest("[data-command]")?.getAttribute("data-command");
    if (name) handlers[name]?.();
  });
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function downloadFile(name, content) {
  const href = URL.createObjectURL(content);
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
