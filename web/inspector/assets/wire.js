import { find, findClosest } from "./dom.js";

/** @import { Send, DataElement } from "./dom.js" */

/**
 * Lets the user drag from the dot under a node onto another node, or onto one of its weights, to connect them.
 * @param {HTMLElement} root
 * @param {Send} send
 */
export function watchConnections(root, send) {
  /** @type {DataElement | null} */
  let sourcePort = null;
  /** @param {PointerEvent} event */
  const findDropTarget = (event) => {
    const hit = { target: document.elementFromPoint(event.clientX, event.clientY) };
    const node = findClosest(hit, ".gi-node");
    return node && !node.contains(sourcePort) ? { node, input: findClosest(hit, ".gi-weight")?.dataset.input } : null;
  };
  const clearPreview = () => {
    find(root, ".gi-wire")?.removeAttribute("d");
    find(root, ".gi-target")?.classList.remove("gi-target");
  };

  root.addEventListener("pointerdown", (event) => {
    sourcePort = event.button === 0 ? findClosest(event, ".gi-port") : null;
    sourcePort?.setPointerCapture(event.pointerId);
  });
  root.addEventListener("pointermove", (event) => {
    const wire = sourcePort && find(root, ".gi-wire");
    if (!sourcePort || !(wire instanceof SVGGraphicsElement)) return;
    clearPreview();
    const { x, y, width, height } = sourcePort.getBoundingClientRect();
    const toDrawing = wire.getScreenCTM()?.inverse();
    const from = new DOMPoint(x + width / 2, y + height / 2).matrixTransform(toDrawing);
    const to = new DOMPoint(event.clientX, event.clientY).matrixTransform(toDrawing);
    wire.setAttribute("d", `M${from.x} ${from.y}C${from.x} ${from.y + 40} ${to.x} ${to.y - 40} ${to.x} ${to.y}`);
    findDropTarget(event)?.node.classList.add("gi-target");
  });
  root.addEventListener("pointerup", (event) => {
    const target = sourcePort && findDropTarget(event);
    if (sourcePort && target) {
      const name = target.node.dataset.select + (target.input ? `:${target.input}` : "");
      send({ do: "connect", name, value: sourcePort.dataset.port });
    }
  });
  root.addEventListener("lostpointercapture", () => {
    sourcePort = null;
    clearPreview();
  });
}
