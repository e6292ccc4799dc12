// "Time this device": runs timing.js in a worker, shows what it found, and saves it for svdcnn-bench.

import { create, element, listFacts, showError } from "./dom.js";

/** @import { Measured } from "./timing.js" */

const button = /** @type {HTMLButtonElement} */ (element("time"));
const progress = /** @type {HTMLProgressElement} */ (element("progress"));
const INVITATION = element("speed").textContent;

/** @type {{ name: string, file: Blob }} */
let model;
/** @type {Worker | undefined} */
let worker;
/** @type {Measured} */
let measured;

/**
 * @param {string} name
 * @param {Blob} file
 */
export function offerTiming(name, file) {
  model = { name, file };
  button.disabled = false;
  reset();
}

function reset() {
  worker?.terminate();
  worker = undefined;
  button.textContent = "Time this device";
  progress.hidden = element("save").hidden = true;
  element("speed").textContent = INVITATION;
  listFacts("times", {});
}

function start() {
  reset();
  showError("");
  button.textContent = "Stop";
  element("speed").textContent = "Timing. Keep this page in front.";
  progress.value = 0;
  progress.hidden = false;

  worker = new Worker("timing.js", { type: "module" });
  worker.addEventListener("error", (event) => fail(event.message ?? "timing.js did not load"));
  worker.addEventListener("message", ({ data }) => {
    if (typeof data === "number") progress.value = data;
    else if (typeof data === "string") fail(data);
    else finish(data);
  });
  worker.postMessage(model.file);
}

/** @param {string} message */
function fail(message) {
  reset();
  showError(`Cannot time this device: ${message}`);
}

/** @param {Measured} found */
function finish(found) {
  reset();
  measured = found;
  element("speed").replaceChildren(
    create("strong", milliseconds(found.texts.median_ms)),
    ` for a text of ${characters(Math.round(found.meanCharacters))}`,
  );
  listFacts("times", {
    [characters(found.manifest.max_chars)]: milliseconds(found.full.median_ms),
    Loading: milliseconds(found.loadMs),
  });
  element("save").hidden = false;
}

/** @param {number} count */
function characters(count) {
  return count === 1 ? "1 character" : `${count} characters`;
}

/** @param {number} time */
function milliseconds(time) {
  return `${time.toLocaleString("en", { maximumSignificantDigits: 2 })} ms`;
}

/** A BenchResult of svdcnn-bench. */
async function result() {
  const { manifest, loadMs, full, texts, textCount, meanCharacters, note } = measured;
  const { name, parameters, precision } = manifest;
  const timed = { engine: "svdcnn-wasm", precision, bytes: model.file.size, load_ms: loadMs, full, texts };
  const storage_mb = (4 * parameters) / 1024 ** 2;
  const runs = Math.max(full.runs, texts.runs);
  return {
    format: "svdcnn-bench",
    version: 1,
    machine: await machine(),
    settings: { device: "web", runs, threads: 1, texts: textCount, mean_characters: meanCharacters },
    models: [{ name, source: model.name, trained: true, parameters, storage_mb, cases: [timed] }],
    notes: [note],
  };
}

/** Only browsers built on Chromium name the phone. */
async function machine() {
  const hints = await Reflect.get(navigator, "userAgentData")?.getHighEntropyValues(["model"]);
  return {
    processor: hints?.model || navigator.platform,
    system: navigator.userAgent,
    cores: navigator.hardwareConcurrency ?? 1,
  };
}

async function save() {
  const json = `${JSON.stringify(await result(), null, 2)}\n`;
  const link = create("a");
  link.href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  link.download = "svdcnn-bench.json";
  link.click();
}

button.addEventListener("click", () => (worker ? reset() : start()));
element("save").addEventListener("click", save);
