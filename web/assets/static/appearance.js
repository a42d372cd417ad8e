// The color theme, presentation mode and the pane layout.

import { bindCommands, findElement } from "./dom.js";
import { browserStorage, isEmbedded } from "./storage.js";

const root = document.documentElement;

function toggleTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  browserStorage.setItem("theme", root.dataset.theme);
}

function togglePresentationMode() {
  findElement("[data-command=present]").ariaPressed = String(root.toggleAttribute("data-present"));
}

/**
 * Selects the visible pane in a narrow window.
 * @param {"notebook" | "inspector"} pane
 */
export function showPane(pane) {
  root.dataset.pane = pane;
  for (const name of ["notebook", "inspector"])
    findElement(`[data-command=show-${name}]`).ariaPressed = String(name === pane);
}

function bindSplitter() {
  const splitter = findElement("#splitter");
  let notebookPercent = 0;
  const setSplit = (/** @type {number} */ percent) => {
    notebookPercent = Math.min(Math.max(percent, 15), 75);
    root.style.setProperty("--notebook-share", `${notebookPercent}%`);
    splitter.ariaValueNow = notebookPercent.toFixed();
  };
  const saveSplit = () => browserStorage.setItem("split", String(notebookPercent));
  setSplit(Number(browserStorage.getItem("split") ?? splitter.ariaValueNow));
  splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
  splitter.onpointermove = (event) => {
    if (splitter.hasPointerCapture(event.pointerId)) setSplit((100 * event.clientX) / innerWidth);
  };
  splitter.onpointerup = saveSplit;
  splitter.onkeydown = ({ key }) => {
    setSplit(notebookPercent + ({ ArrowLeft: -5, ArrowRight: 5 }[key] ?? 0));
    saveSplit();
  };
}

/** Shows only the two panes and a link to the full page. */
function applyEmbeddedLayout() {
  root.dataset.embedded = "";
  const url = new URL(location.href);
  url.searchParams.delete("embed");
  findElement("#whole-page").setAttribute("href", url.href);
}

export function bindAppearance() {
  const theme = browserStorage.getItem("theme");
  if (theme) root.dataset.theme = theme;
  if (isEmbedded) applyEmbeddedLayout();
  bindSplitter();
  showPane("notebook");
  bindCommands(document.body, {
    theme: toggleTheme,
    present: togglePresentationMode,
    "show-notebook": () => showPane("notebook"),
    "show-inspector": () => showPane("inspector"),
    "show-plan": () => showPane("inspector"),
  });
}
