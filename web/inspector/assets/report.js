// Runs the inspector in an exported page, with recorded responses in place of a session.
import { mount } from "./inspector.js";

/** @type {{pages: import("./inspector.js").Fragment[], answers: Record<string, number[]>}} */
const recording = JSON.parse(document.getElementById("gi-recording")?.textContent ?? "");
const container = /** @type {HTMLElement} */ (document.querySelector(".gi-report"));

/** @param {string} actionKey */
const findResponse = (actionKey) => recording.answers[actionKey]?.map((index) => recording.pages[index]);

const view = mount(container, (action) => {
  const [value] = (action.value ?? "").split(":"); // a report selects nodes, not individual outputs
  view.paint(findResponse(`${action.do} ${value}`) ?? []);
});
view.paint(findResponse(""));
