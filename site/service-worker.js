// Caches the whole site for offline use. `glassnet site` prepends the inventory of files to this script.
//
// A new export's worker activates only after the old worker's tabs have closed, since they may still need its files.

/** How long to wait for the network before serving the cached page. */
const NETWORK_TIMEOUT_MS = 3000;
const INDEX_PAGE = "index.html";

/**
 * TypeScript cannot load its types for windows and for workers together.
 * @typedef {{request: Request, waitUntil(promise: Promise<unknown>): void, respondWith(response: Promise<Response>): void}} WorkerEvent
 * @type {{
 *   inventory: {version: string, names: string[]}, registration: {scope: string}, clients: {claim(): Promise<void>},
 *   addEventListener(type: string, listener: (event: WorkerEvent) => void): void
 * }}
 */
const worker = /** @type {any} */ (self);
const { scope } = worker.registration;
// Several sites can share an origin, and so its caches.
const cachePrefix = `glassnet ${scope} `;
const cacheName = cachePrefix + worker.inventory.version;

const listSiteCaches = async () => (await caches.keys()).filter((name) => name.startsWith(cachePrefix));

/** The index page is cached last, so its presence marks a complete cache. */
async function precacheFiles() {
  const cache = await caches.open(cacheName);
  const cacheResponse = (/** @type {string} */ url, /** @type {Response} */ response) => {
    if (!response.ok) throw new Error(`${url}: status ${response.status}`);
    return cache.put(url, response);
  };
  const urls = worker.inventory.names.filter((name) => name !== INDEX_PAGE).map((name) => scope + name);
  await Promise.all(urls.map(async (url) => cacheResponse(url, (await caches.match(url)) ?? (await fetch(url)))));
  await cacheResponse(scope + INDEX_PAGE, await fetchPage());
}

async function activateWorker() {
  const names = await listSiteCaches();
  await Promise.all(names.filter((name) => name !== cacheName).map((name) => caches.delete(name)));
  await worker.clients.claim();
}

const fetchPage = () => fetch(scope + INDEX_PAGE, { cache: "no-cache" });

/** Returns the index page of the newest cached export, which may be newer than this worker. */
async function getCachedPage() {
  const pages = await Promise.all(
    (await listSiteCaches()).map((name) => caches.match(scope + INDEX_PAGE, { cacheName: name })),
  );
  return pages.findLast(Boolean);
}

/** Network first, so that a new export appears on the next visit. */
async function servePage() {
  const networkResponse = fetchPage();
  const earlyResponse = await Promise.race([
    networkResponse.catch(() => null),
    new Promise((resolve) => setTimeout(resolve, NETWORK_TIMEOUT_MS)),
  ]);
  const response = earlyResponse?.ok ? earlyResponse : ((await getCachedPage()) ?? (await networkResponse));
  return new Response(response.body, response); // a redirected response is not valid for a navigation
}

worker.addEventListener("install", (event) => event.waitUntil(precacheFiles()));
worker.addEventListener("activate", (event) => event.waitUntil(activateWorker()));
worker.addEventListener("fetch", (event) => {
  const { request } = event;
  const [url] = request.url.split(/[?#]/);
  if (url === scope || url === scope + INDEX_PAGE) event.respondWith(servePage());
  else if (url.startsWith(scope)) event.respondWith(caches.match(url).then((cached) => cached ?? fetch(request)));
});
