// The worker behind "Time this device". Given a model's file, it posts its progress as fractions, and then
// what it measured, or an error's message.

import { Classifier } from "./svdcnn.js";

/** @typedef {{ runs: number, ms: number }} Batch */
/** @typedef {Awaited<ReturnType<typeof measure>>} Measured */

const WARM_UP_MS = 500; // browsers optimise wasm only once it has run for a while
const TIMED_MS = 2000;
const FEWEST_BATCHES = 5;
const TEXTS = 1000;
// A browser's clock ticks every 0.1 or 1 ms, which can be longer than a prediction. So predictions are timed
// in batches of this many ticks, which keeps the rounding to 2%.
const TICKS_A_BATCH = 50;
const SHORTEST_BATCH_MS = 5;

/** @param {Blob} file */
async function measure(file) {
  const bytes = await file.arrayBuffer();
  const loading = performance.now();
  const classifier = await Classifier.load(bytes);
  const loadMs = performance.now() - loading;

  // As in svdcnn-bench: one text that fills the model's length, and many of 10 to 36% of it.
  const { alphabet, max_chars } = classifier.manifest;
  const lengths = Array.from({ length: TEXTS }, () => Math.ceil((0.1 + 0.26 * random()) * max_chars));
  const [filling, ...texts] = madeUpTexts([max_chars, ...lengths], alphabet);
  const jobs = [new Job(classifier, [filling]), new Job(classifier, texts)];

  const tick = clockTick();
  const batchMs = Math.max(SHORTEST_BATCH_MS, TICKS_A_BATCH * tick);
  const start = performance.now();
  for (const job of jobs) job.batch(WARM_UP_MS / jobs.length);
  /** @type {Batch[][]} */
  const [full, typical] = [[], []];
  // By turns, so that a phone that warms up and slows down does so for both.
  for (let done = 0; done < 1; ) {
    full.push(jobs[0].batch(batchMs));
    typical.push(jobs[1].batch(batchMs));
    done = Math.min((performance.now() - start) / (WARM_UP_MS + TIMED_MS), full.length / FEWEST_BATCHES);
    postMessage(done);
  }

  return {
    manifest: classifier.manifest,
    loadMs,
    full: timing(full),
    texts: timing(typical),
    textCount: TEXTS,
    meanCharacters: sum(lengths) / TEXTS,
    note:
      `Timed in a web page, whose clock ticks every ${Number(tick.toPrecision(1))} ms. So the median, ` +
      `deviation and percentiles are of the means of ${Math.round(batchMs)} ms batches.`,
  };
}

/** Times `predict` on each of its texts in turn. */
class Job {
  #classifier;
  #texts;
  #next = 0;

  /**
   * @param {Classifier} classifier
   * @param {string[]} texts
   */
  constructor(classifier, texts) {
    this.#classifier = classifier;
    this.#texts = texts;
  }

  /**
   * @param {number} leastMs
   * @returns {Batch}
   */
  batch(leastMs) {
    const start = performance.now();
    const batch = { runs: 0, ms: 0 };
    for (; batch.ms < leastMs; batch.runs++) {
      this.#classifier.predict(this.#texts[this.#next++ % this.#texts.length]);
      batch.ms = performance.now() - start;
    }
    return batch;
  }
}

/**
 * A Timing of svdcnn-bench.
 * @param {Batch[]} batches
 */
function timing(batches) {
  const runs = sum(batches.map((batch) => batch.runs));
  const mean = sum(batches.map((batch) => batch.ms)) / runs;
  const times = batches.map((batch) => batch.ms / batch.runs).sort((one, other) => one - other);
  const percentile = (/** @type {number} */ rank) => times[Math.ceil((rank * times.length) / 100) - 1];
  return {
    runs,
    mean_ms: mean,
    std_ms: Math.sqrt(sum(times.map((time) => (time - mean) ** 2)) / times.length),
    median_ms: percentile(50),
    p90_ms: percentile(90),
    p99_ms: percentile(99),
  };
}

/** The clock's smallest step, in milliseconds. */
function clockTick() {
  const steps = [];
  for (let last = performance.now(); steps.length < 5; ) {
    const now = performance.now();
    if (now > last) steps.push(now - last);
    last = now;
  }
  return Math.min(...steps);
}

/**
 * Words of the model's own letters: a run of unknown characters would collapse into one, and cost less.
 * @param {number[]} lengths
 * @param {string} alphabet
 */
function madeUpTexts(lengths, alphabet) {
  const letters = alphabet.match(/\p{L}/gu) ?? [...alphabet];
  const letter = () => letters[Math.floor(random() * letters.length)];
  return lengths.map((length) => Array.from({ length }, (_, at) => (at % 6 === 5 ? " " : letter())).join(""));
}

let seed = 1;

/** Seeded, so that every device times the same texts. */
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value);
}

addEventListener("message", ({ data }) => {
  measure(data).then(
    (measured) => postMessage(measured),
    (error) => postMessage(`${error.message}`),
  );
});
