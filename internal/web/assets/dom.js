// Builds the page from elements and text nodes. Nothing is ever parsed as
// markup, so whatever a server writes stays text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const handlers = /** @type {const} */ (["onclick", "oninput", "onsubmit"]);

// Control characters and direction overrides could hide or reorder text.
const invisible = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} text */
export function visible(text) {
  return text.replace(invisible, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  if (child === null || child === undefined || child === false || child === "") return [];
  return [document.createTextNode(visible(String(child)))];
}

/**
 * Makes an element.
 * @param {string} selector a tag and its classes, as in "span.badge.warn"
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== undefined && value !== false) setAttribute(element, name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {HTMLElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The content security policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * Makes parent's content equal to content, keeping the nodes that are there, so
 * that a refresh takes away neither focus nor selection. An element with a
 * data-key is only ever kept for one with the same key.
 * @param {HTMLElement} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  const wanted = nodes(content);
  const wantedKeys = new Set(wanted.map(keyOf));
  for (const node of [...parent.childNodes]) {
    if (keyOf(node) !== undefined && !wantedKeys.has(keyOf(node))) node.remove();
  }
  const spare = [...parent.childNodes];
  wanted.forEach((next, place) => {
    const index = spare.findIndex((node) => node.nodeName === next.nodeName && keyOf(node) === keyOf(next));
    const node = index < 0 ? next : update(spare.splice(index, 1)[0], next);
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
  for (const node of spare) node.remove();
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

/** @param {Node} node @param {Node} next */
function update(node, next) {
  if (!(node instanceof HTMLElement && next instanceof HTMLElement)) {
    if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    // Whether a <details> is open is up to the reader.
    if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name !== "open" && node.getAttribute(name) !== value) setAttribute(node, name, value);
  }
  for (const name of handlers) Object.assign(node, { [name]: next[name] });
  if (node instanceof HTMLInputElement && next instanceof HTMLInputElement && node !== document.activeElement) {
    node.value = next.value;
  }
  patch(node, [...next.childNodes]);
  return node;
}

/** @param {string} id an element of index.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let toastTimer = 0;

/** Says briefly how an action ended. @param {string} text */
export function toast(text) {
  patch(byId("toast"), h("span", {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(byId("toast"), null), 4000);
}
