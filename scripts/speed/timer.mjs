// node timer.mjs TEXTS PASSES MODULE MODEL...: times each svdcnn.js with its model, by turns.
// It prints each one's nanoseconds a text, for each pass, as JSON: for the label alone, and with `scores`.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [textsFile, passes, ...paths] = process.argv.slice(2);
const texts = readFileSync(textsFile, "utf8").split("\n").slice(0, -1);

const jobs = [];
for (let at = 0; at < paths.length; at += 2) {
  const { Classifier } = await import(pathToFileURL(paths[at]).href);
  const classifier = await Classifier.load(paths[at + 1]);
  jobs.push(
    (text) => classifier.predict(text).label,
    (text) => classifier.predict(text).scores,
  );
}

const times = jobs.map(() => []);
for (let pass = 0; pass < Number(passes); pass++) {
  jobs.forEach((job, at) => {
    texts.forEach(job); // untimed, since the other jobs have just emptied the caches
    const start = performance.now();
    texts.forEach(job);
    times[at].push((1e6 * (performance.now() - start)) / texts.length);
  });
}
console.log(JSON.stringify(times));
