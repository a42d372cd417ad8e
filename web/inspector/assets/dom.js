/** @typedef {HTMLElement | SVGElement} DataElement */
/** @typedef {{do: string, name?: string, value?: string}} Action */
/** @typedef {(action: Action) => void | Promise<void>} Send */

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
export const find = (root, selector) => /** @type {DataElement | null} */ (root.querySelector(selector));

/**
 * @param {ParentNode} root
 * @param {string} selector
 */
export const findAll = (root, selector) => /** @type {DataElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * Returns the closest ancestor of an event's target that matches selector, or the target itself.
 * @param {{target: EventTarget | null}} event
 * @param {string} selector
 */
export const findClosest = ({ target }, selector) =>
  target instanceof Element ? /** @type {DataElement | null} */ (target.closest(selector)) : null;

/**
 * @param {number} x
 * @param {number} min
 * @param {number} max
 */
export const clamp = (x, min, max) => Math.max(min, Math.min(x, max));

/**
 * Changes an element's content to the given HTML in place, so that focus, scrolling and typing survive.
 * Only an element whose data-key has changed is replaced.
 * @param {Element} element
 * @param {string} html
 */
export function patchContent(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(element, template.content);
}

/**
 * @param {Node} parent
 * @param {Node} desiredParent
 */
function patchChildren(parent, desiredParent) {
  let current = parent.firstChild;
  for (const desired of [...desiredParent.childNodes]) {
    const next = current?.nextSibling ?? null;
    if (!current) parent.appendChild(desired);
    else if (current instanceof Element && desired instanceof Element && isSameElement(current, desired))
      patchElement(current, desired);
    else if (current instanceof Text && desired instanceof Text) current.data = desired.data;
    else current.replaceWith(desired);
    current = next;
  }
  while (current?.nextSibling) current.nextSibling.remove();
  current?.remove();
}

/**
 * @param {Element} a
 * @param {Element} b
 */
const isSameElement = (a, b) => a.tagName === b.tagName && a.getAttribute("data-key") === b.getAttribute("data-key");

/**
 * @param {Element} current
 * @param {Element} desired
 */
function patchElement(current, desired) {
  if (current instanceof SVGElement && current.isEqualNode(desired)) return;
  const keepTypedValue =
    current.getAttribute("value") === desired.getAttribute("value") || current === document.activeElement;
  const selectedValue = desired instanceof HTMLSelectElement ? desired.value : "";
  for (const name of current.getAttributeNames()) {
    if (!desired.hasAttribute(name) && name !== "open" && name !== "style") current.removeAttribute(name);
  }
  for (const { name, value } of desired.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  if (current.matches(".gi-plot"))
    current.replaceChildren(...desired.childNodes); // faster, and its bars hold no state
  else patchChildren(current, desired);
  if (current instanceof HTMLSelectElement) current.value = selectedValue;
  if (current instanceof HTMLInputElement) {
    current.checked = current.defaultChecked;
    if (!keepTypedValue && current.type !== "checkbox") current.value = current.defaultValue;
  }
}
