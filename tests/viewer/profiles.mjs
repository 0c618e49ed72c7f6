// Samples on the timeline, the views of a profile, and the details of tails and GPUs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { settle } from "./driver.mjs";
import {
  build,
  click,
  colours,
  drag,
  fact,
  flameBoxes,
  folder,
  header,
  isColoured,
  open,
  openTab,
  page,
  panel,
  point,
  press,
  search,
  see,
  tableRows,
  view,
  viewEvents,
  viewText,
  writeProfile,
} from "./page.mjs";
import { event, naming } from "./sample.mjs";

const profile = await view(writeProfile());
const whole = page.locator("#profile-panel");
const inChart = (share, depth) => point("Samples", share, 10 + 15 * depth);
const weigh = async (title, within) => (
  await within.getByLabel("What to weigh").selectOption(title),
  settle(page)
);

async function tooltipAt(at) {
  await page.mouse.move(...at);
  return page.locator("#tooltip").textContent();
}

test("samples are a flame chart under their thread's slices, with waits told from work", async () => {
  await open(profile);
  assert.deepEqual((await page.locator(".header .name").allTextContents()).slice(1), [
    "main",
    "Samples",
    "Allocated",
    "holder",
  ]);
  assert.equal(await tooltipAt(await inChart(0.1, 2)), "parse 30.0 ms · On the CPU");
  assert.equal(await tooltipAt(await inChart(0.25, 3)), "memcpy 10.0 ms · On the CPU");
  assert.equal(await tooltipAt(await inChart(0.4, 2)), "pthread_mutex_lock 20.0 ms · Waiting");
  const [[work], [wait], [nothing]] = [
    await colours(await inChart(0.28, 2)),
    await colours(await inChart(0.48, 2)),
    await colours(await inChart(0.1, 3)),
  ];
  assert.ok(
    isColoured(work) && Math.max(...wait) - Math.min(...wait) < 25 && wait[0] < 230,
    `${work} and ${wait}`,
  );
  assert.deepEqual(nothing, [255, 255, 255]);
  await header("Samples").getByLabel("Fold").click();
  await settle(page);
  assert.equal(await tooltipAt(await inChart(0.6, 0)), "memcpy 30.0 ms · On the CPU");
});

test("a wait has its stack, and leads to the lock's owner", async () => {
  await open(profile);
  await click(await inChart(0.4, 2), "Waiting");
  assert.deepEqual(await panel.locator(".stack li").allTextContents(), [
    "pthread_mutex_lock app.c",
    "serve app.c:2",
    "main app.c",
  ]);
  assert.equal(await fact("Weight"), "20.0 ms");
  await panel.getByRole("button", { name: "holder 8" }).click();
  await see(panel.locator("h2"), "holder 8");
});

test("a slice and an area have the profile of their own time", async () => {
  await open(profile);
  await click(await point("main", 0.2), "request");
  await see(panel, "On the CPU: 60.0 ms sampled");
  assert.equal(await fact("memcpy"), "40.0 ms · 67%");
  await panel.getByRole("button", { name: "Profile" }).click();
  await settle(page);
  assert.deepEqual((await flameBoxes()).slice(0, 3), [
    "All  60.0 ms, 100%",
    "main  60.0 ms, 100%",
    "serve  60.0 ms, 100%",
  ]);
  await openTab("Bottom-up");
  assert.deepEqual((await flameBoxes()).slice(1, 5), [
    "memcpy  40.0 ms, 67%",
    "parse  20.0 ms, 33%",
    "<b>render</b>  30.0 ms, 50%",
    "parse  10.0 ms, 17%",
  ]);
  await drag(await inChart(0.4, 0), await inChart(0.9, 1));
  await weigh("Waiting", panel);
  assert.match((await flameBoxes())[1], /^pthread_mutex_lock {2}(9\.9|10\.)\d+ ms/);
  await weigh("On the CPU", panel);
});

test("the whole trace has functions, search, callers, callees and hot lines, for each kind", async () => {
  await open(profile);
  await press("p");
  await openTab("Functions", whole);
  assert.deepEqual(
    (await tableRows(whole)).find(([name]) => name === "walk"),
    ["walk", "app", "20.0 ms", "25%", "20.0 ms", "25%"],
  );
  await whole.getByRole("cell", { name: "walk" }).click();
  await settle(page);
  assert.deepEqual((await tableRows(whole)).map((row) => [row[0], row[1], row[3]]).sort(), [
    ["app.c:7", "0 ns", "20.0 ms"],
    ["app.c:8", "20.0 ms", "20.0 ms"],
  ]);
  await whole.getByLabel("Find a function").fill("PARSE");
  await see(whole, "30.0 ms (38%) is in or below a match");
  const boxesOf = (title) => flameBoxes(whole.locator("section", { hasText: title }));
  assert.deepEqual(await boxesOf("Called by"), [
    "parse  30.0 ms, 38%",
    "serve  30.0 ms, 38%",
    "main  30.0 ms, 38%",
  ]);
  assert.deepEqual(await boxesOf("Calls"), ["parse  30.0 ms, 38%", "memcpy  10.0 ms, 13%"]);
  await weigh("Allocated", whole);
  assert.deepEqual(await boxesOf("Calls"), ["parse  2 MB, 100%", "malloc  2 MB, 100%"]);
});

test("a profile without times opens on its flame graph", async () => {
  await open(await viewText("stacks.folded", "main;read 30\nmain;parse;scan 70\n"));
  assert.equal(await page.locator("#timeline").isVisible(), false);
  assert.deepEqual(await flameBoxes(whole), [
    "All  100, 100%",
    "main  100, 100%",
    "parse  70, 70%",
    "read  30, 30%",
    "scan  70, 70%",
  ]);
});

test("the slow slices of a name, and a stretch of a thread, are explained", async () => {
  const requests = Array.from({ length: 200 }, (_, i) =>
    event("X", "request", 100 * i, { dur: i % 100 ? 10 : 90 }),
  );
  const flushes = [0, 10_000].map((at) => event("X", "flush", at + 5, { dur: 80 }));
  await open(await viewEvents("tail.json", [naming("thread", "main", {}), ...requests, ...flushes]));
  await drag(await point("main", 0.499), await point("main", 0.52));
  await openTab("Critical path");
  await see(panel.locator(".document tr"), /80.0 us in .*flush/);
  await search("request", "Enter");
  await panel.getByText("Slow ones").click();
  await see(panel.locator(".causes tr"), "flush");
});

test("a GPU's idle gaps have a row, and tell what the launching thread was in", async () => {
  const launch = (at, correlation) => [
    event("X", "cudaLaunchKernel", at, { dur: 5, cat: "cuda_runtime", args: { correlation } }),
    event("X", "gemm", at + 5, {
      dur: 95,
      cat: "kernel",
      pid: 0,
      tid: 7,
      args: { correlation, device: 0, stream: 7 },
    }),
  ];
  await open(
    await viewEvents("gpu.json", [
      ...launch(0, 1),
      event("X", "load_batch", 100, { dur: 800, cat: "cpu_op" }),
      ...launch(900, 2),
    ]),
  );
  await click(await point("GPU idle", 0.5), "GPU idle");
  assert.deepEqual([await fact("Duration"), await fact("Mostly")], ["805 µs", "load_batch · 800 µs, 99%"]);
  await panel.getByRole("button", { name: "load_batch" }).click();
  await see(panel.locator("h2"), "load_batch");
});

test("a snapshot leads to its deadlock, and from there to a thread's stack", async () => {
  const words = ["record", "--trigger", "transfer:500ms", "-o", join(folder, "hang.weft")];
  const launcher = spawn(join(build, "weft"), [...words, join(build, "tests/capture/waits"), "deadlock"]);
  const findSnapshot = () => readdirSync(folder).find((name) => /^hang-\d+-1\.weft$/.test(name));
  while (!findSnapshot() && launcher.exitCode === null) await setTimeout(50);
  launcher.stdin.end();
  await once(launcher, "exit");
  await open(await view(join(folder, findSnapshot())));
  await page.locator("#note").getByText("any deadlock").click();
  await page.locator("#report-panel").getByText("journal_lock, held by audit").click();
  await openTab("Selection", page);
  await see(panel.locator("h2"), /At the snapshot/);
  await see(panel.locator(".stack"), /take_both/);
});
