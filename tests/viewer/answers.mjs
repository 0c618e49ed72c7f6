// What the panels say is right, and leads to the right place.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { settle } from "./driver.mjs";
import {
  click,
  drag,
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
  runSql,
  search,
  see,
  selectAll,
  selected,
  tableRows,
  viewEvents,
  viewText,
  weft,
} from "./page.mjs";
import { event, naming, sampleFtrace } from "./sample.mjs";

const result = page.locator("#sql-result");
const idleLines = (line) =>
  [10, 2].flatMap((cpu) =>
    [
      [0, 0],
      [20, 4294967295],
      [40, 2],
      [60, 4294967295],
      [80, 1],
    ].map(([ms, state]) => line(ms, 0, 0, `cpu_idle: state=${state} cpu_id=${cpu}`)),
  );
const kernel = await viewText("sched.txt", sampleFtrace(idleLines));
const heading = (text) => see(panel.locator("h2"), text);

test("a cell of a query leads to the record of the table that it came from", async () => {
  await open(kernel);
  await press(":");
  await see(result.locator("dt"), /^thread_state$/);
  await see(result.locator("dd"), "self_dur");
  for (const [sql, column, table, id] of [
    ["select id, name, dur from slice where name not like '%sched%' and id = 1", 1, "slice", 1],
    ["select s.id, t.id, s.name from slice s join track t on t.id != s.id where s.id = 0", 2, "slice", 0],
    ["select s.id, t.id from slice s join track t on t.id = 1 where s.id = 0", 1, "track", 1],
    ["with w as (select id as n from sched) select n from w where n = 1", 0, "sched", 1],
    ["select utid from thread_slice where utid = 2", 0, "thread", 2],
  ]) {
    await runSql(sql);
    const cell = result.locator("td").nth(column);
    await ((await cell.locator("button").count()) ? cell.locator("button") : cell).click();
    await page.waitForFunction((key) => location.hash.includes(key), `${table}=${id}`);
    assert.ok(await result.isVisible(), "the rows stay in sight");
  }
  for (const sql of [
    "select 1 as id from slice",
    "select id + 1 as id from slice",
    "select id from slice union all select id from sched",
  ]) {
    await runSql(sql);
    assert.equal(await result.locator("td button, tr[tabindex]").count(), 0, sql);
  }
});

test("a new result starts at its top, an error has its place, and Stop leaves no old rows", async () => {
  await open(kernel);
  await press(":");
  const counting = "with recursive n(i) as (select 1 union all select i + 1 from n) select";
  await runSql(`${counting} i from n limit 99`);
  await result.evaluate((box) => box.scrollTo(0, 500));
  await runSql(`${counting} -i from n limit 99`);
  assert.equal(await result.evaluate((box) => box.scrollTop), 0);
  const editor = page.getByRole("textbox", { name: "SQL" });
  await editor.fill(`${counting} max(i) from n`);
  await press("Control+Enter");
  await page.getByText("Stop", { exact: true }).click();
  assert.equal(await result.locator("td").count(), 0);
  await runSql("select 1;\nselect 'é', nonsense from slice");
  await see(result, "line 2, column 13: no such column: nonsense");
  assert.equal(
    await editor.evaluate((box) => box.value.slice(box.selectionStart, box.selectionEnd)),
    "nonsense",
  );
});

test("what a summary or a flame graph leaves out stays in its totals", async () => {
  const jobs = Array.from({ length: 30_000 }, (_, i) => event("X", `job ${i}`, i * 8, { dur: 8 }));
  const total = event("X", "Total job", 0, { dur: 240_000, tid: 2, args: { "avg ms": 0 } });
  await open(
    await viewEvents("jobs.json", [
      naming("thread", "main", {}),
      ...jobs,
      event("X", "big", 240_000, { dur: 16_000 }),
      total,
    ]),
  );
  await selectAll();
  const [first] = await tableRows();
  assert.deepEqual([first[0], first[5]], ["big", "6.3%"]);
  await see(panel, "Other: 28,001 more names, with 28,001 slices and 224 ms of self time (88%).");
  await see(panel, "Left out, as in the report: 1 track");
  await panel.locator("tbody tr").first().click();
  await heading("big");
  await page.getByText("Back to the area").click();
  await heading("256 ms on 2 tracks");
  for (const tab of ["Top-down", "Bottom-up"]) {
    await openTab(tab);
    assert.deepEqual((await flameBoxes()).sort(), [
      "All  256 ms, 100%",
      "big  16.0 ms, 6.3%",
      "other  240 ms, 94%",
    ]);
  }
  await openTab("Top-down");
  await drag(await point("main", -0.005), await point("main", 0.9));
  assert.deepEqual(
    (await flameBoxes()).map((text) => text.replace(/ .*,/, "")),
    ["All 100%", "other 100%"],
  );
});

test("counters have their owners and units, and idle states a scale of their own", async () => {
  await open(kernel);
  const details = await page.locator(".header", { hasText: "cpuidle" }).locator(".muted").allTextContents();
  assert.deepEqual(details, ["CPU 2", "CPU 10"]);
  const filled = (down) =>
    Promise.all([0.3, 0.5, 0.9].map(async (at) => paintedNear(await point("cpuidle", at, down))));
  assert.deepEqual(
    [await filled(10), await filled(26)],
    [
      [0, 5, 0],
      [0, 5, 5],
    ],
  );
  await click(await point("cpuidle", 0.3, 20), "cpuidle");
  assert.deepEqual([await fact("Value"), await fact("CPU")], ["Not idle", "2"]);
  await selectAll();
  await openTab("Counters");
  assert.deepEqual((await tableRows()).find((row) => row[1] === "CPU 2").slice(0, 6), [
    "cpuidle",
    "CPU 2",
    "3",
    "0",
    "1",
    "2",
  ]);
});

test("a counter ends with its process", async () => {
  const lines = (line) => [
    line(10, 10, 0, "task_newtask: pid=30 comm=child clone_flags=1200000 oom_score_adj=0"),
    line(20, 10, 0, "tracing_mark_write: C|30|heap|5"),
    line(50, 10, 0, "sched_process_free: comm=child pid=30 prio=120"),
  ];
  await open(await viewText("ends.txt", sampleFtrace(lines)));
  assert.deepEqual(
    [await paintedNear(await point("heap", 0.4, 20)), await paintedNear(await point("heap", 0.6, 20))],
    [5, 0],
  );
  await click(await point("heap", 0.4, 20), "heap");
  assert.equal(await fact("Duration"), "30 ms");
  await panel.locator("dt:text-is('Process') + dd button").click();
  await heading(/ 30$/);
});

test("a thread's state leads to its thread, its CPU and its waker", async () => {
  const lines = (line) => [
    line(100, 0, 0, "sched_wakeup: comm=holder pid=11 prio=120 target_cpu=001"),
    line(110, 10, 0, "tracing_mark_write: C|10|n|1"),
  ];
  await open(await viewText("idle.txt", sampleFtrace(lines)));
  await click(await point("holder", 0.97, 6), "Runnable");
  assert.equal(await fact("Woken by"), "an interrupt, on an idle CPU");
  await click(await point("holder", 0.3, 6), "Running");
  await panel.getByRole("button", { name: "CPU 1" }).click();
  await heading("holder 11");
  assert.equal((await selected()).table, "sched");
  await press("b");
  await panel.getByRole("button", { name: "holder 11" }).click();
  await heading("holder 11");
  assert.equal((await selected()).table, "thread");
});

test("the critical path is the answer of `weft why`, and C brings it to the front", async () => {
  const children = Array.from({ length: 20 }, (_, i) =>
    event("X", `step${"abcdefghijklmnopqrst"[i]}`, i * 10, { dur: 10 }),
  );
  await open(await viewEvents("steps.json", [event("X", "whole", 0, { dur: 200 }), ...children]));
  await search("whole", "Enter");
  await press("Escape", ":", "Escape", "c");
  await see(panel.locator(".causes"), "12 smaller causes");
  const words = (text) => text.split(/\s+/).filter(Boolean).join("");
  const printed = weft("why", join(folder, "steps.json"), "0");
  assert.equal(words(await panel.locator(".causes").textContent()), words(printed));
  await panel.locator(".causes").getByRole("button", { name: "stepc" }).first().click();
  await heading("stepc");
});

test("the report's findings lead to their places", async () => {
  await open(kernel);
  await press("i");
  await page.locator("#report-panel").getByRole("button", { name: "compact" }).first().click();
  await page.waitForFunction(() => location.hash.includes("slice="));
  await settle(page);
  assert.ok(await page.locator("#report-panel").isVisible());
  assert.equal(await panel.locator("h2").textContent(), "compact");
});

test("a flame graph keeps its zoom when the theme changes", async () => {
  await open(kernel);
  await selectAll();
  await openTab("Top-down");
  await panel.getByRole("button", { name: /^lock/ }).click();
  const zoomed = await flameBoxes();
  const colour = () =>
    panel
      .locator(".flame button")
      .last()
      .evaluate((box) => getComputedStyle(box).backgroundColor);
  const light = await colour();
  await press("t");
  assert.deepEqual([await flameBoxes(), zoomed.length], [zoomed, 2]);
  assert.notEqual(await colour(), light);
  await press("t");
});
