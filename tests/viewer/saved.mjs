// The files that open without Weft: the page of `weft view --save`, and the HTML report.
// $WEFT_SAVED_TRACES may list more traces, with colons between, on which the page is compared with the server.
import assert from "node:assert/strict";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  click,
  fact,
  flameBoxes,
  folder,
  open,
  openTab,
  page,
  paintedNear,
  panel,
  point,
  press,
  search,
  see,
  selectAll,
  view,
  weft,
  writeProfile,
} from "./page.mjs";
import { MARKUP, START_NS, event, sampleFtrace, sampleJson } from "./sample.mjs";

const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
const json = write("sample.json", sampleJson());

function save(trace, ...flags) {
  const path = join(folder, `${basename(trace)}.html`);
  weft("view", trace, "--save", path, ...flags);
  return pathToFileURL(path);
}

test("the saved page draws, selects, searches and sums, and asks for nothing", async () => {
  const asked = [];
  const note = (request) => /^(data|file|about):/.test(request.url()) || asked.push(request.url());
  page.on("request", note);
  await open(save(json).href);
  assert.deepEqual(
    [await paintedNear(await point("main", 0.3)), await paintedNear(await point("main", 0.45))],
    [5, 0],
  );
  assert.equal(await paintedNear(await point("heap bytes", 0.52, 20)), 5);
  await search("url=about", "Enter");
  assert.equal(await fact("Timestamp"), `${START_NS + 500_000n} ns`);
  await click(await point("main", 0.3), "request");
  assert.equal(await fact("To"), "job on worker, 450 µs later");
  await selectAll();
  await openTab("Top-down");
  assert.ok((await flameBoxes()).some((text) => text.startsWith("idle  30.0 ms")));
  await press("i");
  await see(page.locator("#report-panel"), "Self time by name");
  await press(":");
  await see(page.locator("#sql-panel"), "SQL needs Weft");
  page.off("request", note);
  assert.deepEqual(asked, []);
});

test("text from the trace stays text", async () => {
  const name = `</script><!--${MARKUP}`;
  await open(
    save(write("<img src=x>.json", `[${event("X", name, 0, { dur: 9, args: { [name]: name } })}]`)).href,
  );
  await press(".");
  await see(panel.locator("h2"), name);
  await see(panel.locator("dd"), name);
  await press("p", "i");
  await see(page.locator("#report-panel"), name);
  assert.deepEqual(
    [await page.locator("img").count(), await page.locator("#title").textContent()],
    [1, "<img src=x>.json"],
  );
});

/** In the page: many answers of its source, as plain data. */
async function askAround() {
  const base = location.protocol === "file:" ? "weft/" : "./";
  const [{ source }, { state }, { allRows }] = await Promise.all(
    ["sources/source.js", "state.js", "layout.js"].map((path) => import(base + path)),
  );
  const { trace } = state;
  const { signal } = new AbortController();
  const [span, answers] = [trace.end - trace.start, {}];
  const ids = (kind) => trace.series[kind].map(([id]) => id);
  const pick = (record, names) => names.split(" ").map((name) => String(record[name]));
  const sorted = (rows) => rows.map(String).sort();
  const range = { begin: trace.start + span / 7n, end: trace.end - span / 3n };

  const series = allRows()
    .flatMap((row) => row.series.filter(({ kind }) => !kind.makeRecords))
    .slice(0, 40);
  const cellNs = 2 ** Math.max(0, Math.ceil(Math.log2(Number(span) / 200)));
  const extent = { begin: trace.start, end: trace.start + 256n * BigInt(cellNs), cellNs, cells: 256 };
  const wishes = series.map((one) => ({ series: one, first: 0, end: 16 }));
  answers.items = (await source.items(wishes, extent, "e")).map(({ count, words, doubles }, i) =>
    sorted(
      Array.from({ length: count }, (_, n) =>
        series[i].kind.look
          ? [words[8 * n + 4], words[8 * n + 5], words[8 * n + 6]]
          : [words[8 * n + 1], ...doubles.subarray(4 * n + 1, 4 * n + 4)],
      ),
    ),
  );

  const { names, ...totals } = await source.names(ids("slice"), range, {});
  answers.names = [
    pick(totals, "nameCount count self totalsLeftOut"),
    sorted(names.map((row) => pick(row, "name category count total self median p99 max slowest"))),
  ];
  for (let id = 0; id < trace.slices; id += Math.ceil(trace.slices / 5)) {
    const [slice] = await source.find("slice", [["id", "=", id]], {});
    const peers = await source.peers(id, {});
    answers[`slice ${id}`] = [
      pick(slice, "ts dur name category depth parent_id self_dur thread_dur track_id"),
      slice.arg_set_id &&
        (await source.args(slice.arg_set_id, signal)).map((arg) => pick(arg, "key display_value")),
      [pick(peers, "count min max slowest shorter longer bar"), peers.bars.map((bar) => bar.count)],
      sorted((await source.flows(id, { limit: 1000 })).map((flow) => Object.values(flow))),
    ];
  }
  for (const text of ["e", "PARSE", "url=", "1", "nothing at all"])
    for (const direction of [1, -1])
      answers[`search ${text} ${direction}`] = pick(
        await source.search(text, direction, { ts: range.begin, id: -1 }, {}),
        "count slice rank",
      );
  answers.states = sorted(
    (await source.overlap("thread_state", [["utid", "!=", 0]], range, ["utid", "state"], signal)).map((row) =>
      pick(row, "utid state count total"),
    ),
  );
  answers.counters = sorted(
    (await source.counterSums([["track_id", "in", ids("counter")]], range, signal)).map((row) => [
      pick(row, "track_id count low high"),
      row.mean?.toPrecision(9),
    ]),
  );

  const scopes = [
    ["slice", ids("slice")],
    ...[...trace.sampleSeries.keys()].slice(0, 4).map((id) => ["sample", [id]]),
  ];
  for (const [of, chosen] of scopes) {
    for (const view of ["top-down", "bottom-up", "functions", "focus"]) {
      for (const within of [range, null]) {
        const found = await source.profile(
          { of, ids: chosen, range: within },
          { view, focus: null, search: "ar" },
          {},
        );
        const wide = (tree) => tree.filter((node) => node[2] > found.total / 1000);
        answers[`${of} ${chosen[0]} ${view} ${Boolean(within)}`] = [
          pick(found, "total matched sumCount"),
          found.trees.map((tree) =>
            sorted(
              wide(tree).map(([depth, name, ...weights]) => [depth, found.functions[name].name, weights]),
            ),
          ),
          sorted((found.sums ?? []).map((sum) => pick(sum, "name module self total"))),
          sorted((found.lines ?? []).map((line) => pick(line, "file line self total"))),
        ];
      }
    }
  }
  return answers;
}

for (const trace of [
  json,
  write("sched.txt", sampleFtrace()),
  writeProfile(),
  ...(process.env.WEFT_SAVED_TRACES?.split(":") ?? []),
]) {
  test(`the saved page answers as the server does: ${basename(trace)}`, async () => {
    await open(await view(trace));
    const expected = await page.evaluate(askAround);
    await open(save(trace).href);
    const found = await page.evaluate(askAround);
    for (const [what, answer] of Object.entries(expected))
      assert.deepEqual({ [what]: found[what] }, { [what]: answer });
  });
}

test("a slice takes at most 25 bytes, and too many are refused with the flags that cut", () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const line = (_, i) =>
    `{"ph":"X","name":"n${random(999)}","ts":${i * 9}.${random(999)},"dur":${random(7)}.${random(999)},"pid":1,"tid":${random(8)}}`;
  const many = write("many.json", `[${Array.from({ length: 1_000_001 }, line)}]`);
  assert.throws(() => save(many), /1000001: keep a part with --start and --end/);
  assert.equal(existsSync(`${many}.html`), false);
  assert.ok(statSync(save(many, "--end", "900ms")).size < 25 * 100_000);
});

test("the HTML report shows its flame graph", async () => {
  const path = join(folder, "report.html");
  weft("report", writeProfile(), "-o", path);
  await page.goto(pathToFileURL(path).href);
  const widthOf = async (name) => (await page.locator(`[title$=": ${name}"]`).first().boundingBox()).width;
  assert.ok(Math.abs((await widthOf("serve")) / (await widthOf("main")) - 0.75) < 0.02);
});
