// The answers of a saved page, which it works out from the tables inside it.
import { readSaved, saved, stackOf } from "./data.js";
import { items } from "./items.js";
import { profile } from "./profile.js";
import { counterSums, find, flows, overlap } from "./queries.js";
import { argumentsOf, search } from "./search.js";
import { names, peers } from "./slices.js";
import { readJson } from "./table.js";

/** @type {import("../sources/source.js").Source} */
export const savedSource = {
  isSaved: true,
  async status() {
    await readSaved();
    return { title: saved.title, generation: 1, doneBytes: 0, totalBytes: 0, live: false, follow: false };
  },
  trace: async () => saved.trace,
  report: () => readJson("report"),
  stack: async (callsite) => stackOf(Number(callsite)),
  args: argumentsOf,
  items,
  find,
  overlap,
  counterSums,
  flows,
  search,
  peers,
  names,
  profile,
};
