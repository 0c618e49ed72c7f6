// The rows' names, with their fold and pin buttons. Only those in view are in the document; one that stays in
// view keeps its element, and so the focus.
import { byId, element, icon, inputById, muted } from "../dom.js";
import { withId } from "../format.js";
import { canFold, isFolded, paneOf, placeY, setFolded, toggleFold } from "../layout.js";
import { announce, on, state, toggle } from "../state.js";

/** @typedef {import("../rows.js").Row} Row */

/** @type {Map<Row, HTMLElement>} */
let shown = new Map();

/** @param {Row} row */
function togglePin(row) {
  if (state.held === row.key) state.held = "";
  else toggle(state.pinned, row.key);
  announce("layout");
}

/** @param {Row} row */
function makeHeader(row) {
  const fold = () => toggleFold(row);
  const title = `${row.name} ${row.detail}`.trim();
  const foldButton = element("button", { class: "quiet fold", "aria-label": `Fold ${title}` }, icon("down"));
  const pinButton = element(
    "button",
    { class: "quiet pin", "aria-label": `Pin ${title}`, title: "Pin to the top" },
    icon("pin"),
  );
  const names = element(
    "span",
    { class: "names" },
    element("span", { class: "name clipped" }, row.name),
    muted(row.detail),
  );
  const owner = element("span", { class: "owner clipped" });
  const line = element(
    "div",
    {},
    foldButton,
    names,
    owner,
    !row.children && row.series.length > 0 && pinButton,
  );
  const header = element("div", { class: row.children ? "header group" : "header", title }, line);
  header.classList.toggle("compact", Boolean(row.isCompact));
  foldButton.disabled = !canFold(row);
  (row.children || !row.series.length ? header : foldButton).addEventListener("click", fold);
  pinButton.addEventListener("click", () => togglePin(row));
  return header;
}

/** @param {HTMLElement} header @param {import("../layout.js").Place} place @param {boolean} isSelected */
function placeHeader(header, place, isSelected) {
  const y = placeY(place);
  const line = /** @type {HTMLElement} */ (header.firstChild);
  const pane = paneOf(place.pinned);
  Object.assign(header.style, {
    top: `${y}px`,
    height: `${Math.min(place.height, place.pinned ? pane.to - y : Infinity)}px`,
  });
  // The name of a tall row stays in view while its top scrolls away.
  const hidden = pane.from - y;
  line.style.top = `${place.row.children ? 0 : Math.max(0, Math.min(hidden, place.height - 24))}px`;
  const { group } = place.row;
  line
    .querySelector(".owner")
    ?.replaceChildren(place.pinned && group ? withId(group.name, group.detail) : "");
  header.classList.toggle("pinned", place.pinned);
  header.classList.toggle("selected", isSelected);
  header.querySelector(".fold")?.setAttribute("aria-expanded", String(!isFolded(place.row)));
  header.querySelector(".pin")?.setAttribute("aria-pressed", String(place.pinned));
}

/** @param {import("../layout.js").Place[]} placedRows */
export function showHeaders(placedRows) {
  const container = byId("headers");
  const area = state.dragged ?? state.selection;
  const selected = new Set(area?.table === null ? area.rows : []);
  const next = new Map(placedRows.map(({ row }) => [row, shown.get(row) ?? makeHeader(row)]));
  for (const [row, header] of shown) if (!next.has(row)) header.remove();
  shown = next;
  [...next.values()].forEach((header, index) => {
    placeHeader(header, placedRows[index], selected.has(placedRows[index].row));
    if (container.children[index] !== header)
      container.insertBefore(header, container.children[index] ?? null);
  });
}

function foldAll() {
  const fold = state.groups.some((group) => !isFolded(group));
  for (const group of state.groups) setFolded(group, fold);
  announce("layout");
}

export function startHeaders() {
  const filter = inputById("filter");
  filter.addEventListener("input", () => {
    state.filter = filter.value.trim();
    state.foldedInFilter.clear();
    state.scrollTop = 0;
    announce("layout");
  });
  on(["layout", "trace"], () => {
    if (filter.value.trim() !== state.filter) filter.value = state.filter;
  });
  byId("fold-all").addEventListener("click", foldAll);
}
