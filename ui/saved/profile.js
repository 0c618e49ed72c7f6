// Call trees in a saved page, and their views as api/profile gives them.
import { frameOf, overlapWith, saved } from "./data.js";
import { countTotals, firstLabels, visitSlices } from "./slices.js";

/**
 * @typedef {import("../sources/source.js").Scope} Scope
 * @typedef {import("../sources/source.js").FunctionName} FunctionName
 * @typedef {{of: number, self: number, total: number, parent: Node | null, children: Map<number, Node> | null}} Node
 */

const LEAST_SHARE = 1 / 20000;
const MAX_FUNCTIONS = 2000;
const MAX_LINES = 12;

/** @returns {Node} */
const newNode = (of = -1, /** @type {Node | null} */ parent = null) => ({
  of,
  self: 0,
  total: 0,
  parent,
  children: null,
});

/** @param {Node} parent @param {number} of A function's index. */
function childOf(parent, of) {
  const child = parent.children?.get(of) ?? newNode(of, parent);
  (parent.children ??= new Map()).set(of, child);
  return child;
}

/**
 * Depth first, the heaviest first, without the root. Where `visit` gives false, it goes no deeper.
 * @param {Node} root @param {(node: Node, depth: number) => unknown} visit
 */
function walk(root, visit) {
  const pending = [{ node: root, depth: -1 }];
  for (let next; (next = pending.pop());) {
    const { node, depth } = next;
    if (node !== root && visit(node, depth) === false) continue;
    for (const child of [...(node.children?.values() ?? [])].reverse().sort((a, b) => a.total - b.total))
      pending.push({ node: child, depth: depth + 1 });
  }
}

class Tree {
  root = newNode();
  /** @type {FunctionName[]} */
  functions = [];
  /** @type {Map<string, number>} */
  #indexes = new Map();
  /** @type {Map<number, number>} Of samples: the weight of each call site. */
  weights = new Map();

  /** @param {string | null} name @param {string | null} module */
  functionOf(name, module) {
    const key = JSON.stringify([name ?? "", module ?? ""]);
    if (!this.#indexes.has(key))
      this.#indexes.set(key, this.functions.push({ name: name ?? "", module: module ?? "" }) - 1);
    return this.#indexes.get(key) ?? -1;
  }

  /** @param {number[]} tracks @param {Scope["range"]} range */
  addSlices(tracks, range) {
    const { slice, label } = saved.tables;
    const [labels, depths, firsts] = [slice.numbers("label"), slice.numbers("depth"), firstLabels()];
    /** @type {number[]} */
    const functions = [];
    const path = [this.root];
    visitSlices(tracks, range, (row, time) => {
      if (!time) return;
      const first = firsts[labels[row]];
      const parent = path[depths[row]];
      const node = childOf(
        parent,
        (functions[first] ??= this.functionOf(label.cell("name", first), label.cell("category", first))),
      );
      path[depths[row] + 1] = node;
      node.total += time;
      node.self += time;
      if (parent === this.root) parent.total += time;
      else parent.self -= time;
    });
    const leftOut = saved.categoriesLeftOut?.split(",") ?? [];
    if (!leftOut.length) return;
    walk(this.root, (node) => {
      if (!leftOut.includes(this.functions[node.of].module)) return;
      for (let above = /** @type {Node | null} */ (node); above; above = above.parent)
        above.total -= node.self;
      node.self = 0;
    });
  }

  /** @param {number[]} ids @param {Scope["range"]} range */
  addSamples(ids, range) {
    const [times, weights, callsites] = ["ts", "weight", "callsite_id"].map((name) =>
      saved.tables.sample.numbers(name),
    );
    const overlap = overlapWith(range);
    for (const id of ids) {
      const { kind, unit, first, rows } = saved.trace.sampleSeries[id];
      const lasts = kind === "wait" && unit === "nanoseconds";
      for (let row = first; row < first + rows; row++) {
        const inside = range ? overlap(times[row], times[row] + (lasts ? weights[row] : 0)) : weights[row];
        const weight = lasts || !(inside >= 0) ? inside : weights[row];
        if (weight > 0) this.weights.set(callsites[row], (this.weights.get(callsites[row]) ?? 0) + weight);
      }
    }
    /** @type {Node[]} */
    const nodes = [];
    for (const [callsite, weight] of this.weights) {
      const leaf =
        callsite >= 0 ? this.#nodeOf(callsite, nodes) : childOf(this.root, this.functionOf("[no stack]", ""));
      leaf.self += weight;
      for (let node = /** @type {Node | null} */ (leaf); node; node = node.parent) node.total += weight;
    }
  }

  /** @param {number} callsite @param {Node[]} nodes Those known so far, by call site. */
  #nodeOf(callsite, nodes) {
    const parents = saved.tables.stack_profile_callsite.numbers("parent_id");
    const missing = [];
    for (; callsite >= 0 && !nodes[callsite]; callsite = parents[callsite]) missing.push(callsite);
    return missing.reduceRight((parent, one) => {
      const { name, module } = frameOf(one);
      return (nodes[one] = childOf(parent, this.functionOf(name, module)));
    }, nodes[callsite] ?? this.root);
  }
}

/** Adds a weight to the way from a node up to its root, upside down. @param {Node} into @param {Node} from @param {number} weight */
function climb(into, from, weight) {
  into.total += weight;
  for (let node = from; node.parent; node = node.parent) (into = childOf(into, node.of)).total += weight;
  into.self += weight;
}

/** Adds a node and all below it. @param {Node} into @param {Node} top */
function graft(into, top) {
  const path = [into];
  const copy = (/** @type {Node} */ node, /** @type {number} */ depth) => {
    const made = (path[depth + 2] = childOf(path[depth + 1], node.of));
    made.total += node.total;
    made.self += node.self;
  };
  into.total += top.total;
  copy(top, -1);
  walk(top, copy);
}

/** @param {Node} root */
function listNodes(root) {
  /** @type {import("../sources/source.js").TreeNode[]} */
  const nodes = [];
  walk(
    root,
    (node, depth) =>
      node.total >= Math.max(root.total * LEAST_SHARE, Number.MIN_VALUE) &&
      nodes.push([depth, node.of, node.total, node.self]),
  );
  return nodes;
}

/** The most self weight first. A function that calls itself counts once. @param {Tree} tree */
function sumFunctions({ root, functions }) {
  const sums = functions.map((named, of) => ({ ...named, of, self: 0, total: 0, open: 0 }));
  /** @type {number[]} */
  const path = [];
  walk(root, ({ of, self, total }, depth) => {
    for (const left of path.splice(depth, Infinity, of)) sums[left].open--;
    sums[of].self += self;
    if (sums[of].open++ === 0) sums[of].total += total;
  });
  return sums.filter(({ total }) => total).sort((a, b) => b.self - a.self || b.total - a.total);
}

/** @param {Tree} tree @param {FunctionName} named */
function sumLines({ weights }, named) {
  const parents = saved.tables.stack_profile_callsite.numbers("parent_id");
  /** @type {Map<string, {file: string, line: number, self: number, total: number}>} */
  const lines = new Map();
  /** @type {string[]} For each call site: its key in `lines`, or "". */
  const keys = [];
  /** @param {number} callsite */
  function keyOf(callsite) {
    const { name, module, source_file: file, source_line: line } = frameOf(callsite);
    if (name !== named.name || (module ?? "") !== named.module || !file || !line) return "";
    if (!lines.has(`${file}:${line}`))
      lines.set(`${file}:${line}`, { file, line: Number(line), self: 0, total: 0 });
    return `${file}:${line}`;
  }
  for (const [callsite, weight] of weights) {
    const met = new Set();
    for (let at = callsite; at >= 0; at = parents[at]) {
      const line = lines.get((keys[at] ??= keyOf(at)));
      if (!line || met.has(line)) continue;
      met.add(line);
      line.total += weight;
      if (at === callsite) line.self += weight;
    }
  }
  return [...lines.values()].sort((a, b) => b.total - a.total).slice(0, MAX_LINES);
}

/** @param {Scope} scope */
function build({ of, ids, range }) {
  const tree = new Tree();
  if (of === "sample") return (tree.addSamples(ids, range), { tree });
  const spans = ids.filter((track) => saved.spanTracks.has(track));
  let spansLeftOut = 0;
  tree.addSlices(
    ids.filter((track) => saved.threadTracks.has(track)),
    range,
  );
  if (tree.root.total) visitSlices(spans, range, () => spansLeftOut++);
  else tree.addSlices(spans, range);
  return { tree, spansLeftOut, totalsLeftOut: countTotals(ids), categoriesLeftOut: saved.categoriesLeftOut };
}

/** @type {import("../sources/source.js").Source["profile"]} */
export const profile = async (scope, { view, focus, search }) => {
  const { tree, ...leftOut } = build(scope);
  const { root, functions } = tree;
  const matches = functions.map(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
  let matched = 0;
  if (search) walk(root, ({ of, total }) => !matches[of] || ((matched += total), false));
  const common = { ...leftOut, total: root.total, matched, functions, trees: [] };
  if (view === "top-down") return { ...common, trees: [listNodes(root)] };
  const [callers, callees] = [newNode(), newNode()];
  if (view === "bottom-up") {
    walk(root, (node) => void (node.self && climb(callers, node, node.self)));
    return { ...common, trees: [listNodes(callers)] };
  }
  const all = sumFunctions(tree);
  const sums = all.filter(({ of }) => matches[of]);
  if (view === "functions") return { ...common, sums: sums.slice(0, MAX_FUNCTIONS), sumCount: sums.length };
  const chosen = all.find(({ name, module }) => name === focus?.name && module === focus.module) ?? sums[0];
  if (!chosen) return common;
  walk(
    root,
    (node) => node.of !== chosen.of || (climb(callers, node, node.total), graft(callees, node), false),
  );
  return { ...common, trees: [callers, callees].map(listNodes), lines: sumLines(tree, chosen) };
};
