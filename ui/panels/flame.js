// A flame graph: each box holds its children below it, and a click fills the width with a box. Whatever is too
// narrow to draw, or was not sent, stays in its parent as a box called "other".
import { cssOfHue, hueOfName } from "../colours.js";
import { element, fill } from "../dom.js";
import { formatShare, formatWeight } from "../format.js";

/**
 * @typedef {import("../sources/source.js").FunctionName} FunctionName
 * @typedef {{of: FunctionName | null, total: number, self: number, parent: Box | null, children: Box[]}} Box
 *
 * @typedef {object} FlameOptions
 * @property {string} unit
 * @property {number} whole The weight that shares are of.
 * @property {string} search Boxes without this text are faded.
 * @property {boolean} hasOneRoot It is drawn without a box for "All".
 * @property {(of: FunctionName | null) => void} onZoom
 */

const ROW_HEIGHT = 21;
const NARROWEST = 0.002; // Of the width.

/** @param {import("../sources/source.js").TreeNode[]} nodes @param {FunctionName[]} functions @param {number} total */
function growTree(nodes, functions, total) {
  /** @type {Box[]} */
  const path = [{ of: null, total, self: 0, parent: null, children: [] }];
  for (const [depth, name, weight, self] of nodes) {
    path[depth + 1] = { of: functions[name], total: weight, self, parent: path[depth], children: [] };
    path[depth].children.push(path[depth + 1]);
  }
  return path[0];
}

/** @param {import("../sources/source.js").TreeNode[]} nodes @param {FunctionName[]} functions @param {FlameOptions} options */
export function flameGraph(nodes, functions, { unit, whole, search, hasOneRoot, onZoom }) {
  const all = growTree(nodes, functions, whole);
  const root = hasOneRoot ? Object.assign(all.children[0], { parent: null }) : all;
  const graph = element("div", { class: "flame" });

  /** @param {string} name @param {number} weight @param {number} level @param {number} left @param {number} width */
  function addLabelled(name, weight, level, left, width) {
    const title = `${name}  ${formatWeight(weight, unit)}, ${formatShare(weight, whole)}`;
    const style = { top: `${level * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` };
    graph.style.height = `${Math.max(parseFloat(graph.style.height), (level + 1) * ROW_HEIGHT)}px`;
    return graph.appendChild(element("button", { style, title, "aria-label": title }, width > 0.02 && title));
  }

  /** @param {Box} box @param {number} level @param {number} left @param {number} width As shares of the graph's. */
  function addBox(box, level, left, width) {
    const made = addLabelled(box.of ? box.of.name || "(no name)" : "All", box.total, level, left, width);
    if (box.of?.module) made.title += `\n${box.of.module}`;
    if (box.of?.name.toLowerCase().includes(search.toLowerCase()))
      Object.assign(made.style, { background: cssOfHue(hueOfName(box.of.name)), color: "var(--on-slice)" });
    made.addEventListener("click", () => {
      zoomTo(box).focus({ preventScroll: true });
      onZoom(box.of);
    });
    return made;
  }

  /** Returns the box's element. @param {Box} focus */
  function zoomTo(focus) {
    fill(graph);
    graph.style.height = "0";
    const above = [];
    for (let box = focus.parent; box; box = box.parent) above.unshift(box);
    above.forEach((box, level) => addBox(box, level, 0, 1));
    const scale = 1 / (focus.total || 1);
    const pending = [{ box: focus, level: above.length, left: 0 }];
    for (const { box, level, left } of pending) {
      addBox(box, level, left, box.total * scale);
      let taken = 0;
      for (const child of box.children.filter(({ total }) => total * scale > NARROWEST)) {
        pending.push({ box: child, level: level + 1, left: left + taken * scale });
        taken += child.total;
      }
      const other = box.total - box.self - taken;
      if (other * scale > NARROWEST)
        addLabelled("other", other, level + 1, left + taken * scale, other * scale).className = "other";
    }
    return /** @type {HTMLElement} */ (graph.children[above.length]);
  }

  zoomTo(root);
  return graph;
}
