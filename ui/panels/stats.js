// The drawer's last tab: all that was lost, skipped or repaired, from the table `stats`.
import { byId, element, fill } from "../dom.js";
import { formatNumber } from "../format.js";
import { on, state } from "../state.js";
import { heading } from "./parts.js";
import { sortableTable } from "./table.js";

/** @type {import("./table.js").Column<import("../trace.js").Stat>[]} */
const COLUMNS = [
  { title: "Name", value: (stat) => stat.name },
  { title: "Severity", value: (stat) => stat.severity.replace("_", " ") },
  { title: "Count", value: (stat) => stat.value, show: formatNumber, isNumber: true },
  {
    title: "Meaning",
    value: (stat) => stat.description ?? "",
    show: (text, stat) => [text, stat.message && element("div", { class: "muted" }, stat.message)],
  },
];

export function startStats() {
  on(["trace"], () => {
    const stats = state.trace.stats.filter((stat) => stat.value > 0);
    stats.sort((a, b) => Number(a.severity === "info") - Number(b.severity === "info"));
    const title = stats.length ? "Lost, skipped or repaired" : "Nothing was lost, skipped or repaired";
    fill(byId("stats-panel"), heading(null, title, ""), stats.length > 0 && sortableTable(COLUMNS, stats));
  });
}
