// Shows a prerendered notebook until the engine has produced its own plan.

/** @import {CellData, CellFrame} from "./cell.js" */
/** @import {Fragment} from "../../inspector/assets/inspector.js" */

/**
 * @typedef {{busy: boolean, cells?: CellFrame[], inspector?: Fragment[]}} Frame
 * @typedef {{parsed: {text: string, cells: CellData[]}, frame: Frame}} Recording
 */

/** Toggling a pass during a run leaves the cell stale, so actions wait up to this long for the first run to end. */
const FIRST_RUN_TIMEOUT_MS = 1000;

/** Buffers inspector updates and actions, because a session without a plan would clear the preview and ignore actions. */
export class PreviewController {
  /** The session's fragments, buffered while the recording is shown. @type {Map<string, Fragment> | undefined} */
  #fragments;
  /** Resolves when actions may be sent. @type {Promise<unknown> | undefined} */
  #actionBarrier;
  #releaseActions = () => {};
  #hasRun = false;
  #render;
  #send;

  /**
   * @param {(fragments: Fragment[]) => void} render
   * @param {(action: object) => Promise<void>} send
   */
  constructor(render, send) {
    this.#render = render;
    this.#send = send;
  }

  /**
   * @param {Recording} recording
   * @param {import("./notebook.js").Notebook} notebook Holds the recording's cells.
   */
  show({ frame }, notebook) {
    // Only the outputs are shown: the cells have not run in this session.
    notebook.show((frame.cells ?? []).map(({ id, count, blocks }) => ({ id, count, blocks, state: "new" })));
    this.#fragments = new Map();
    this.#actionBarrier = new Promise((resolve) => {
      this.#releaseActions = () => {
        this.#actionBarrier = undefined;
        resolve(null);
      };
    });
    this.#render(frame.inspector ?? []);
  }

  /** @param {object} action An inspector action. */
  sendAction(action) {
    return this.#actionBarrier?.then(() => this.#send(action)) ?? this.#send(action);
  }

  /** @param {Frame} frame A frame from the session. */
  handleFrame({ busy, cells, inspector }) {
    this.#hasRun ||= busy;
    const runEnded = this.#hasRun && !busy;
    if (runEnded) this.#releaseActions();
    if (!this.#fragments) return inspector && this.#render(inspector);
    for (const fragment of inspector ?? []) this.#fragments.set(fragment.name, fragment);
    if (!runEnded && !cells?.some((cell) => cell.inspected)) return;
    this.#render([...this.#fragments.values()]);
    this.#fragments = undefined;
    setTimeout(this.#releaseActions, FIRST_RUN_TIMEOUT_MS);
  }
}
