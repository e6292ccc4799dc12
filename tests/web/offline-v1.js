// The service worker. It asks the host first, so that a new export shows at the next visit, and answers from
// its own copies only when the host cannot.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const FOLDER = worker.registration.scope;
const CACHE = `svdcnn ${FOLDER}`;
const FILES = [
  "index.html",
  "icon.svg",
  "page.css",
  "start.js",
  "page.js",
  "answer.js",
  "dom.js",
  "speed.js",
  "timing.js",
  "svdcnn.js",
  "svdcnn.wasm",
  "model.svdcnn",
].map((name) => FOLDER + name);

/**
 * @param {Request | string} request
 * @param {string} file where to keep the copy
 */
async function refresh(request, file) {
  const response = await fetch(request, { cache: "no-cache" });
  if (response.status === 200) {
    // A new Response, since one that was redirected cannot answer a visit later.
    const copy = new Response(response.clone().body, response);
    await (await caches.open(CACHE)).put(file, copy).catch(console.warn); // the disk may be full
  }
  return response;
}

/**
 * @param {Request} request
 * @param {string} file
 */
async function answer(request, file) {
  const response = await refresh(request, file).catch(() => Response.error());
  const failed = response.type === "error" || response.status >= 500;
  return (failed && (await caches.match(file, { cacheName: CACHE }))) || response;
}

async function install() {
  const responses = await Promise.all(FILES.map((file) => refresh(file, file)));
  const missing = responses.find((response) => !response.ok);
  if (missing) throw new Error(`cannot keep ${missing.url}: HTTP ${missing.status}`);
  await worker.skipWaiting();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (event) => {
  const [url] = event.request.url.split(/[?#]/);
  const file = url === FOLDER ? FILES[0] : url;
  // Anything else in the folder, or under it, is the site's own business.
  if (event.request.method === "GET" && FILES.includes(file)) event.respondWith(answer(event.request, file));
});
