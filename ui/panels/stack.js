// The sections of a record's details that show its arguments and its stack.
import { element, muted } from "../dom.js";
import { baseName } from "../format.js";
import { source } from "../sources/source.js";
import { state } from "../state.js";
import { threadLink } from "./owners.js";
import { facts, section } from "./parts.js";

/** Arguments that hold a thread's id, as those of a lock do. */
const THREAD_KEYS = /^(.*[._])?(owner|holder|waker|tid)$/;

/** @param {string} key @param {string} value @param {bigint | undefined} time */
function linkToThread(key, value, time) {
  const named = state.trace.threads.flatMap(({ tid }, utid) => (utid && tid === value ? [utid] : []));
  return THREAD_KEYS.test(key) && named.length === 1 && threadLink(named[0], time);
}

/** @param {import("../api.js").SqlRecord} record @param {AbortSignal} signal */
export async function describeArguments({ arg_set_id: set, ts }, signal) {
  const found = typeof set === "bigint" ? await source.args(set, signal) : [];
  const list = facts(
    found.map(({ key, display_value: value }) => [
      key.replace(/^(args|debug)\./, ""),
      linkToThread(key, value, ts ?? undefined) || value || muted(value === null ? "null" : "empty"),
    ]),
  );
  return found.length ? section("Arguments", list) : null;
}

/**
 * The innermost frame first, as debuggers show it.
 * @param {bigint | null | undefined} callsite @param {AbortSignal} signal @param {number} [marked] A depth.
 */
export async function describeStack(callsite, signal, marked = -1) {
  const frames = typeof callsite === "bigint" ? await source.stack(callsite, signal) : [];
  const lines = frames.map(({ name, module, source_file: file, source_line: line }, depth) => {
    const place = file ? [baseName(file), line].filter(Boolean).join(":") : baseName(module ?? "");
    const title = [name, file ?? module].filter(Boolean).join("\n");
    return element(
      "li",
      { class: depth === marked ? "clipped marked" : "clipped", title },
      name,
      " ",
      muted(place),
    );
  });
  return lines.length ? section("Stack", element("ol", { class: "stack" }, ...lines.reverse())) : null;
}
