// A thread as something to select: where a search for its name, or a link to it, leads.
import { hueOfThread } from "../colours.js";
import { element } from "../dom.js";
import { formatExact } from "../format.js";
import { rowOfThread } from "../layout.js";
import { openProfileOf } from "../panels/area.js";
import { describeHottest } from "../panels/hottest.js";
import { processLink, sqlFact } from "../panels/owners.js";
import { columns, facts, heading, swatch } from "../panels/parts.js";
import { state } from "../state.js";
import { lifetimeOf, processNameOfThread, threadName } from "../trace.js";

/** @type {import("./registry.js").Selectable} */
export const threadDetails = {
  name: "thread",
  recordOf: (id) => state.trace.threads[id] && { id },
  spotOf: ({ id }) => ({
    series: rowOfThread(id)?.series[0]?.key ?? "",
    depth: -1,
    ...lifetimeOf(state.trace, state.trace.threads[id]),
  }),

  describe(picked, signal) {
    const { trace } = state;
    const { upid, start, end, historyStart } = trace.threads[picked.id];
    const since = (/** @type {string | undefined} */ time) => time && formatExact(BigInt(time) - trace.start);
    const row = rowOfThread(picked.id);
    const own = facts([
      ["Process", processLink(upid)],
      ["Started", since(start)],
      ["Ended", since(end)],
      ["Overwritten until", since(historyStart)],
      ["Events", !row && "None on the timeline"],
      sqlFact(picked),
    ]);
    return [
      heading(
        swatch(hueOfThread(trace, picked.id)),
        threadName(trace, picked.id),
        processNameOfThread(trace, picked.id),
        row && element("button", { onclick: () => openProfileOf(picked, row) }, "Profile"),
      ),
      columns([own], describeHottest(picked.id, picked, signal)),
    ];
  },
};
