// What the page's parts share. A model's labels reach the page only as text nodes, never as markup.

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(string | Node)[]} children
 */
export function create(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {string} id of a <dl>
 * @param {Record<string, string>} facts
 */
export function listFacts(id, facts) {
  const rows = Object.entries(facts).flatMap(([name, value]) => [create("dt", name), create("dd", value)]);
  element(id).replaceChildren(...rows);
}

/** @param {string} message empty to clear it */
export function showError(message) {
  element("error").textContent = message;
  if (message) element("error").scrollIntoView({ block: "nearest" });
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${(100 * fraction).toFixed(1)}%`;
}
