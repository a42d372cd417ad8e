// Registers the static site's service worker.

import { findElement } from "./dom.js";

/** Service workers require HTTPS or localhost. Elsewhere the site works only online. */
export async function enableOffline() {
  const registration = await navigator.serviceWorker?.register("service-worker.js").catch(() => {});
  if (!registration) return;
  await navigator.serviceWorker.ready;
  findElement("#offline-state").hidden = false;
}
