// The worker behind "Time this device". Given a model's file, it posts its progress as fractions, and then
// what it measured, or an error's message.

import { Classifier } from "./svdcnn.js";

/** @typedef {Awaited<ReturnType<typeof measure>>} Measured */

const WARM_UP_MS = 500; // browsers optimise wasm only once it has run for a while
const TIMED_MS = 2000;
const FEWEST_BATCHES = 5;
const TEXTS = 1000;
// A browser's clock ticks every 0.1 or 1 ms, which can be longer than a prediction. So predictions are timed
// in batches of about this many ticks. Rounding then moves one batch by 2% at most, and the mean by far less.
const TICKS_A_BATCH = 50;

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
  const start = performance.now();
  for (const job of jobs) job.warmUp(TICKS_A_BATCH * tick);
  // By turns, so that a phone that warms up and slows down does so for both.
  for (let done = 0, batches = 1; done < 1; batches++) {
    for (const job of jobs) job.timeBatch();
    done = Math.min((performance.now() - start) / (WARM_UP_MS + TIMED_MS), batches / FEWEST_BATCHES);
    postMessage(done);
  }

  const [full, typical] = jobs;
  return {
    manifest: classifier.manifest,
    loadMs,
    full: full.timing(),
    texts: typical.timing(),
    textCount: TEXTS,
    meanCharacters: mean(lengths),
    note:
      `Timed in a web page, whose clock ticks every ${Number(tick.toPrecision(1))} ms. The median, deviation ` +
      `and percentiles are of batches' means: ${full.batch} predictions at full length, ${typical.batch} on the texts.`,
  };
}

/** Times `predict` on each of its texts in turn. */
class Job {
  batch = 1;
  #classifier;
  #texts;
  #next = 0;
  /** @type {number[]} each batch's milliseconds a prediction */
  #times = [];

  /**
   * @param {Classifier} classifier
   * @param {string[]} texts
   */
  constructor(classifier, texts) {
    this.#classifier = classifier;
    this.#texts = texts;
  }

  /** @param {number} batchMs how long a batch should take. The second half of the warm-up sets its size. */
  warmUp(batchMs) {
    for (let half = 0; half < 2; half++) {
      const start = performance.now();
      let runs = 0;
      for (; performance.now() - start < WARM_UP_MS / 4; runs++) this.#predict();
      this.batch = Math.max(1, Math.ceil((batchMs * runs) / (performance.now() - start)));
    }
  }

  timeBatch() {
    const start = performance.now();
    for (let run = 0; run < this.batch; run++) this.#predict();
    this.#times.push((performance.now() - start) / this.batch);
  }

  /** A Timing of svdcnn-bench. */
  timing() {
    const ordered = [...this.#times].sort((one, other) => one - other);
    const average = mean(ordered);
    const percentile = (/** @type {number} */ rank) => ordered[Math.ceil((rank * ordered.length) / 100) - 1];
    return {
      runs: this.batch * ordered.length,
      mean_ms: average,
      std_ms: Math.sqrt(mean(ordered.map((time) => (time - average) ** 2))),
      median_ms: percentile(50),
      p90_ms: percentile(90),
      p99_ms: percentile(99),
    };
  }

  #predict() {
    this.#classifier.predict(this.#texts[this.#next++ % this.#texts.length]);
  }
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
function mean(values) {
  return values.reduce((sum, value) => sum + value) / values.length;
}

addEventListener("message", ({ data }) => {
  measure(data).then(
    (measured) => postMessage(measured),
    (error) => postMessage(`${error.message}`),
  );
});
