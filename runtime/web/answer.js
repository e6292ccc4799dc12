// Shows a prediction: the verdict, a bar for each score, and a sentence for screen readers.

import { create, element, percent } from "./dom.js";

/** @import { Manifest, Prediction } from "./svdcnn.js" */

const FEW_BARS = 5;
const MOST_BARS = 200;
const MOST_NAMED = 8;
const PAUSE_MS = 700; // a screen reader speaks once the typing stops, and not at every key
const RIGHT_TO_LEFT = /^[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

const bars = element("bars");
const more = element("more");
const template = /** @type {HTMLTemplateElement} */ (element("bar"));
let speaking = 0;

/**
 * @param {Manifest} manifest
 * @param {Prediction} [prediction] none where there is no text yet
 */
export function showAnswer(manifest, prediction) {
  const thresholds = new Map(
    manifest.labels.map((label, index) => [label, manifest.thresholds?.[index] ?? manifest.threshold ?? 0]),
  );
  const { state, verdict, score, reason } = describe(manifest, thresholds, prediction);
  element("answer").dataset.state = state;
  element("verdict").replaceChildren(...verdict.map((words) => showLabel(create("bdi"), words)));
  element("score").textContent = score;
  element("reason").textContent = reason;
  const cut = prediction?.truncated
    ? `Cut at ${manifest.max_chars} characters: the model did not read the rest.`
    : "";
  element("cut").textContent = cut;
  showBars(thresholds, prediction);

  clearTimeout(speaking);
  const sentence = prediction ? `${[...verdict, score].filter(Boolean).join(", ")}. ${reason} ${cut}` : "";
  speaking = setTimeout(() => element("spoken").replaceChildren(sentence), PAUSE_MS);
}

/**
 * @param {Manifest} manifest
 * @param {Map<string, number>} thresholds
 * @param {Prediction} [prediction]
 */
function describe(manifest, thresholds, prediction) {
  if (!prediction) {
    return { state: "empty", verdict: ["No text yet"], score: "", reason: "The scores change as you type." };
  }
  const { label, labels, score, unsure } = prediction;
  const needed = thresholds.get(label) ?? 0;
  if (unsure) {
    const reason =
      score < needed
        ? `The best guess has ${percent(score)}, and needs ${percent(needed)}.`
        : "The text is unlike those that the model learnt from.";
    return { state: "unsure", verdict: ["Unsure"], score: "", reason };
  }
  if (manifest.multi_label) {
    const reason = labels.length > 1 ? `${labels.length} labels apply.` : "One label applies.";
    const verdict = labels.length > MOST_NAMED ? [...labels.slice(0, MOST_NAMED), "…"] : labels;
    return { state: "sure", verdict, score: "", reason };
  }
  const reason = `The best of ${thresholds.size.toLocaleString("en")} labels.`;
  return { state: "sure", verdict: labels, score: percent(score), reason };
}

/**
 * @param {Map<string, number>} thresholds
 * @param {Prediction} [prediction]
 */
function showBars(thresholds, prediction) {
  const given = new Set(prediction?.labels);
  const ranked = [...thresholds.keys()];
  if (prediction) ranked.sort((one, other) => prediction.scores[other] - prediction.scores[one]);
  const expanded = more.getAttribute("aria-expanded") === "true";
  const shown = ranked
    .filter((label, rank) => expanded || rank < FEW_BARS || given.has(label))
    .slice(0, MOST_BARS);

  // The rows are kept, so that the bars glide.
  while (bars.children.length > shown.length) bars.lastElementChild?.remove();
  while (bars.children.length < shown.length) bars.append(template.content.children[0].cloneNode(true));
  shown.forEach((label, rank) => {
    const row = /** @type {HTMLElement} */ (bars.children[rank]);
    const [name, value] = row.children;
    const score = prediction?.scores[label];
    const needed = prediction ? thresholds.get(label) : 0;
    showLabel(/** @type {HTMLElement} */ (name), label);
    value.textContent = score === undefined ? "" : percent(score);
    row.classList.toggle("given", given.has(label));
    row.classList.toggle("marked", Boolean(needed));
    row.style.setProperty("--score", `${score ?? 0}`);
    row.style.setProperty("--needed", `${needed}`);
  });

  const all = `${ranked.length.toLocaleString("en")} labels`;
  const isCut = ranked.length > MOST_BARS;
  if (expanded) more.textContent = isCut ? `Show fewer than these ${MOST_BARS} of ${all}` : "Show fewer";
  else more.textContent = isCut ? `Show ${MOST_BARS} of ${all}` : `Show all ${all}`;
  more.hidden = ranked.length <= (expanded ? FEW_BARS : shown.length);
  element("key").hidden = !bars.querySelector(".marked");
}

/**
 * A browser takes a text's direction from its first letter, but an Arabic label may open with a Latin word.
 * @param {HTMLElement} holder a <bdi>
 * @param {string} label
 */
function showLabel(holder, label) {
  const words = label.match(/[\p{L}\p{M}]+/gu) ?? [];
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word));
  holder.dir = 2 * rightToLeft.length > words.length && !label.startsWith("\u200e") ? "rtl" : "auto";
  holder.textContent = label;
  return holder;
}
