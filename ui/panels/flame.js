// Flame graphs of an area. Top-down, a box holds what it called; bottom-up, the top row is self time by name and
// a box holds its callers. A click fills the width with a box.
import { hueOfName, theme } from "../colours.js";
import { element, fill } from "../dom.js";
import { formatDuration, formatShare } from "../format.js";

/**
 * @typedef {{name: string, depth: number, total: number, self: number}} Stack They come depth first.
 * @typedef {{name: string, total: number, parent: Frame | null, children: Map<string, Frame>}} Frame
 */

const ROW_HEIGHT = 21;
const NARROWEST = 0.001; // Of the width.
const MAX_CALLERS = 64;

/** @param {Frame | null} parent @param {string} name @param {number} time @returns {Frame} */
function addTime(parent, name, time) {
  const frame = parent?.children.get(name) ?? { name, total: 0, parent, children: new Map() };
  parent?.children.set(name, frame);
  frame.total += time;
  return frame;
}

/** @param {Stack[]} stacks @param {boolean} bottomUp */
function growTree(stacks, bottomUp) {
  const root = addTime(null, "All", 0);
  /** @type {Frame[]} */
  const path = [root];
  /** @type {string[]} */
  const names = [];
  for (const { name, depth, total, self } of stacks) {
    names[depth] = name;
    if (!bottomUp) path[depth + 1] = addTime(path[depth], name, total);
    else if (self)
      names
        .slice(Math.max(0, depth - MAX_CALLERS), depth + 1)
        .reduceRight((frame, caller) => addTime(frame, caller, self), root);
  }
  for (const frame of root.children.values()) root.total += frame.total;
  return root;
}

/** @param {Stack[]} stacks @param {boolean} bottomUp */
export function flameGraph(stacks, bottomUp) {
  const root = growTree(stacks, bottomUp);
  const graph = element("div", { class: "flame" });

  /**
   * @param {Frame} frame
   * @param {number} level
   * @param {number} left
   * @param {number} width As shares of the graph's.
   */
  function addBox(frame, level, left, width) {
    const background = frame === root ? theme.css.sunken : theme.fills[hueOfName(frame.name)];
    const style = {
      top: `${level * ROW_HEIGHT}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      background,
      color: frame === root ? theme.css.ink : theme.css["on-slice"],
    };
    const title = `${frame.name}  ${formatDuration(frame.total)}, ${formatShare(frame.total, root.total)}`;
    const onclick = () => focusOn(frame).focus({ preventScroll: true });
    return graph.appendChild(
      element("button", { style, title, "aria-label": title, onclick }, width > 0.02 && title),
    );
  }

  /** Returns the frame's box. @param {Frame} focus */
  function focusOn(focus) {
    fill(graph);
    const above = [];
    for (let frame = focus.parent; frame; frame = frame.parent) above.unshift(frame);
    above.forEach((frame, level) => addBox(frame, level, 0, 1));
    const pending = [{ frame: focus, level: above.length, left: 0 }];
    for (const { frame, level, left } of pending) {
      addBox(frame, level, left, frame.total / (focus.total || 1));
      graph.style.height = `${(level + 1) * ROW_HEIGHT}px`;
      let next = left;
      for (const child of [...frame.children.values()].sort((a, b) => b.total - a.total)) {
        if (child.total > focus.total * NARROWEST)
          pending.push({ frame: child, level: level + 1, left: next });
        next += child.total / focus.total;
      }
    }
    return /** @type {HTMLElement} */ (graph.children[above.length]);
  }

  focusOn(root);
  return graph;
}
