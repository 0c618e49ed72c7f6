// Making and finding elements. Strings become text nodes, so a trace's text can never become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] `onNAME` adds a listener; `style` is an object of properties.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (name === "style") Object.assign(made.style, value);
    else if (name.startsWith("on"))
      made.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else made.setAttribute(name, String(value));
  }
  fill(made, ...children);
  return made;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} text */
export const muted = (text) => element("span", { class: "muted" }, text);

/** @param {string} text */
export const note = (text) => element("p", { class: "muted" }, text);

/** @param {string} text @param {(event: MouseEvent) => unknown} onclick */
export const link = (text, onclick) => element("button", { class: "link", onclick }, text);

const ICONS = {
  down: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  close: "M4 4l8 8M12 4l-8 8",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3M3 8h10",
  pin: "M5.5 2.5h5M6.5 2.5v4l-2.5 3h8l-2.5-3v-4M8 9.5v4.5",
  search: "M11.5 7a4.5 4.5 0 11-9 0 4.5 4.5 0 019 0zM10.5 10.5l3 3",
  theme: "M13.5 9.5a5.8 5.8 0 11-7-7 4.7 4.7 0 007 7z",
  help: "M5.3 5.7a2.7 2.7 0 114 2.4c-.9.5-1.3 1-1.3 2.1M8 13.2v.1",
  info: "M14 8A6 6 0 112 8a6 6 0 0112 0zM8 7.5V11M8 5v.1",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.4v.1",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * Follows the pointer from a press until it is let go.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [finish]
 */
export function followDrag(press, move, finish) {
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const drag = new AbortController();
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", move, { signal: drag.signal });
  target.addEventListener("pointerup", (event) => finish?.(event), { signal: drag.signal });
  target.addEventListener("lostpointercapture", () => drag.abort(), { signal: drag.signal });
}
