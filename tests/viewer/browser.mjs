// The viewer's main features.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { settle, startProgram } from "./driver.mjs";
import {
  addressHas,
  build,
  click,
  colours,
  drag,
  extent,
  fact,
  header,
  isColoured,
  isFirefox,
  open,
  page,
  painted,
  paintedNear,
  panel,
  point,
  press,
  running,
  see,
  viewText,
} from "./page.mjs";
import { IDLE_THREADS, MARKUP, START_NS, sampleFtrace, sampleJson } from "./sample.mjs";

const json = await viewText("sample.json", sampleJson());

test("slices, instants, async tracks and counters are drawn where they belong", async () => {
  await open(json);
  const [request] = await colours(await point("main", 0.3));
  assert.ok(isColoured(request));
  assert.deepEqual(await colours(await point("main", 0.68)), [request], "one name, one colour");
  assert.equal(await paintedNear(await point("main", 0.45)), 0);
  assert.equal(await paintedNear(await point("main", 0.33, 29)), 5, "a child");
  assert.equal(await paintedNear(await point("main", 0.17, 29)), 0);
  assert.ok(
    (await colours(await point("main", 0.002), 45)).some((rgb) => Math.max(...rgb) < 120),
    "a label",
  );
  assert.ok(await paintedNear(await point("main", 0.85)), "a slice of 1 ns");
  assert.ok((await paintedNear(await point("main", 0.92), 5)) >= 3, "an instant");
  assert.ok((await painted(await point(MARKUP, 0.705), 185)).every(Boolean), "merged slices");
  assert.equal(await paintedNear(await point("download", 0.25)), 5);
  assert.deepEqual(
    [
      await paintedNear(await point("heap bytes", 0.52, 20)),
      await paintedNear(await point("heap bytes", 0.83, 20)),
    ],
    [5, 0],
  );
  assert.ok(
    new Set((await colours(await point("worker", 0.8), 20)).map(String)).size > 2,
    "an unfinished slice is hatched",
  );
});

test("a slice shows exact times, arguments, flows and its peers", async () => {
  await open(json);
  await click(await point("main", 0.6), "request");
  assert.equal(await fact("Timestamp"), `${START_NS + 500_000n} ns`);
  assert.equal(await fact("url"), "/about");
  await panel.getByText("Go to the slowest").click();
  await see(panel, "/index");
  await settle(page);
  assert.deepEqual([await fact("Duration"), await fact("Self time")], ["400 µs", "150 µs · 38%"]);
  assert.equal(await panel.locator(".histogram button").count(), 2);
  assert.equal(await fact("To"), "job on worker, 450 µs later");
  await page.evaluate(async () => {
    const { state } = await import("./state.js");
    for (let frame = 0; frame < 3000 && !state.flows.length; frame++)
      await new Promise(requestAnimationFrame);
  });
  await settle(page);
  assert.ok(await paintedNear(await point("worker", 0.446), 1), "the arrow's head");
  for (const [key, title] of [
    ["]", "job"],
    ["ArrowRight", "hang"],
  ]) {
    await press(key);
    await see(panel.locator("h2"), title);
  }
  assert.equal(await fact("Duration"), "400 µs and did not end");
});

test("the keyboard alone reaches slices and tracks", async () => {
  await open(json);
  for (const [key, duration] of [
    [".", "400 µs"],
    ["ArrowDown", "100 µs"],
    ["ArrowRight", "150 µs"],
    ["ArrowLeft", "100 µs"],
    ["ArrowUp", "400 µs"],
  ]) {
    await press(key);
    await see(panel.locator("dd").first(), duration);
  }
  await press("Tab", "Enter");
  assert.equal(await page.locator(":focus-visible").getAttribute("aria-label"), "Fold server 1");
  assert.equal(await header("main").count(), 0);
});

test("names stay text, and loss is announced", async () => {
  await open(json);
  await click(await point(MARKUP, 0.2), MARKUP);
  await page.mouse.move(...(await point(MARKUP, 0.3)));
  await see(page.locator("#tooltip"), MARKUP);
  await click(await point("main", 0.3), "request");
  assert.equal(await fact(MARKUP), MARKUP);
  await page.locator("#loss").getByText("Details").click();
  assert.match(await page.locator("#stats-panel tbody").textContent(), /end/);
  assert.equal(await page.locator("img").count(), 1, "only the logo");
});

test("keys, the wheel and the overview move the view, and the address holds it", async () => {
  await open(json);
  assert.equal(await extent(), "1.02 ms");
  await press("w");
  assert.ok(parseFloat(await extent()) < 800 && (await extent()).endsWith("µs"));
  await press("0");
  await click(await point("main", 0.1, 29), "parse");
  await press("f", "m");
  assert.equal(await extent(), "125 µs");
  await addressHas(
    new RegExp(`time=${START_NS + 37_500n}..${START_NS + 162_500n}.*mark=${START_NS + 50_000n}`),
  );
  const picture = () => page.locator("#tracks").evaluate((canvas) => canvas.toDataURL());
  const before = await picture();
  await open(page.url());
  await see(panel.locator("h2"), "parse");
  await settle(page);
  assert.ok((await picture()) === before, "the same picture after a reload");

  await press("d");
  assert.ok((await picture()) !== before);
  await page.mouse.move(...(await point("main", 0.5)));
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await see(page.locator("#extent"), "88.1 µs");
  const marked = async () => (await colours(await point("worker", -0.01), 1000)).findIndex(isColoured);
  const markX = await marked();
  const [left, top] = await point("main", 0.3);
  await page.keyboard.down("Shift");
  await drag([left, top], [left + 40, top]);
  await page.keyboard.up("Shift");
  assert.ok(markX >= 0 && Math.abs((await marked()) - markX - 40) <= 1, "a mark moves with a drag");
  const { x, y, width } = await page.locator("#overview").boundingBox();
  await drag([x + width * 0.5, y + 9], [x + width * 0.75, y + 9]);
  assert.match(await extent(), /^25[456] µs/);
});

test("one nanosecond fills the screen beyond 2^53", async () => {
  await open(`${json}#time=${START_NS + 849_995n}..${START_NS + 850_005n}`);
  const pixels = await painted(await point("main", -0.01), 1000);
  const { width } = await page.locator("#tracks").boundingBox();
  assert.ok(
    Math.abs(pixels.indexOf(true) - width * 0.5) <= 2 &&
      Math.abs(pixels.lastIndexOf(true) - width * 0.6) <= 3,
  );
});

test("tracks fold, pin and filter, and only those in view are fetched", async () => {
  await page.addInitScript(() => {
    const { fetch } = window;
    window.asked = [];
    window.fetch = (url, options) => (
      url.includes("api/items") && window.asked.push(...options.body.split(",")),
      fetch(url, options)
    );
  });
  await open(json);
  const asked = new Set(await page.evaluate(() => window.asked));
  assert.ok(asked.size > 5 && asked.size < IDLE_THREADS / 5, `${asked.size} series`);
  await header("main").getByLabel("Fold").click();
  await settle(page);
  assert.equal((await header("main").boundingBox()).height, 24);
  await header("worker").getByLabel("Pin").click();
  await page.mouse.wheel(0, 1e5);
  await header(String(99 + IDLE_THREADS)).waitFor();
  await settle(page);
  assert.equal(await page.locator(".header .name").first().textContent(), "worker");
  assert.equal(await paintedNear(await point("worker", 0.53)), 5);
  await page.locator("#filter").fill("crowd 123");
  await settle(page);
  assert.deepEqual(await page.locator(".header .muted").allTextContents(), ["2", "2", "123"]);
  await page.locator("#filter").fill("");
  await header("server").click();
  await settle(page);
  assert.deepEqual((await page.locator(".header .name").allTextContents()).slice(0, 3), [
    "worker",
    "server",
    "crowd",
  ]);
});

test("an area has a sortable summary and both flame graphs", async () => {
  await open(json);
  await drag(await point("main", -0.005), await point("main", 0.45, 30));
  const names = () => panel.locator("tbody td:first-child").allTextContents();
  assert.deepEqual(await names(), ["parse", "request"]);
  await panel.getByRole("button", { name: "Total" }).click();
  assert.deepEqual(await names(), ["request", "parse"]);
  const boxes = async (tab) => {
    await panel.getByRole("tab", { name: tab }).click();
    await settle(page);
    return (await panel.locator(".flame button").allTextContents()).map((text) => text.split(",")[0]);
  };
  assert.deepEqual(await boxes("Top-down"), ["All  400 µs", "request  400 µs", "parse  250 µs"]);
  assert.deepEqual(await boxes("Bottom-up"), [
    "All  400 µs",
    "parse  250 µs",
    "request  150 µs",
    "request  250 µs",
  ]);
});

test("search steps through names and arguments", async () => {
  await open(json);
  await press("/");
  await page.keyboard.type("PARSE");
  for (const [key, count, duration] of [
    ["Enter", "1 of 2", "100 µs"],
    ["Enter", "2 of 2", "150 µs"],
    ["Shift+Enter", "1 of 2", "100 µs"],
  ]) {
    await press(key);
    await see(page.locator("#matches"), count);
    assert.equal(await fact("Duration"), duration);
  }
  await page.locator("#search").fill("url=about");
  await press("Enter");
  await see(page.locator("#matches"), "1 of 1");
  assert.equal(await fact("Start"), "500 µs");
});

test("SQL rows lead to the timeline and download; a slow query freezes nothing", async () => {
  await open(json);
  await press(":");
  const run = async (sql) => (
    await page.getByRole("textbox", { name: "SQL" }).fill(sql),
    press("Control+Enter")
  );
  await run("select id, name, ts from slice where name = 'speck'");
  await page.getByRole("cell", { name: String(START_NS + 850_000n) }).click();
  await see(page.locator("#extent"), "21 ns");
  if (!isFirefox) {
    // Its driver does not tell of downloads.
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("Download CSV").click(),
    ]);
    assert.match(
      readFileSync(await download.path(), "utf8"),
      new RegExp(`^id,name,ts\n\\d+,speck,${START_NS + 850_000n}\n$`),
    );
  }
  await run("select nonsense");
  await see(page.locator("#sql-result"), "no such column: nonsense");
  await run("with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n");
  await press("Escape", "0");
  assert.equal(await paintedNear(await point("main", 0.3)), 5);
  await page.getByText("Stop", { exact: true }).click();
  await see(page.locator("#sql-panel"), "Stopped");
});

test("the help lists the keys, and the theme changes", async () => {
  await open(json);
  await press("?");
  assert.ok(await page.getByText("Fit the selection").isVisible());
  await press("Escape", "t");
  assert.ok(Math.max(...(await colours(await point("main", 0.45)))[0]) < 60);
  await press("t");
});

test("CPUs, thread states and the critical path", async () => {
  await open(await viewText("sched.txt", sampleFtrace()));
  assert.deepEqual(
    [await paintedNear(await point("CPU 0", 0.15)), await paintedNear(await point("CPU 0", 0.5))],
    [5, 0],
  );
  await click(await point("CPU 1", 0.5), "holder 11");
  const waiter = async (share, down) => {
    const [x] = await point("holder", share);
    return [x, (await page.locator(".header:not(.group)", { hasText: "waiter" }).boundingBox()).y + down];
  };
  await click(await waiter(0.75, 6), "Runnable");
  assert.equal(await fact("Woken by"), "holder 11");
  await click(await waiter(0.5, 20), "lock");
  assert.equal(await fact("Sleeping"), "50.0 ms · 63%");
  await panel.getByText("Critical path").click();
  await see(panel.locator(".causes tr"), /50.0 ms blocked.*holder.*compact/);
  await settle(page);
  assert.deepEqual(
    [await paintedNear(await point("holder", 0.45, 20)), await paintedNear(await point("holder", 0.15, 20))],
    [5, 0],
  );
});

test("the page shows progress while the trace is read", async () => {
  const viewer = await startProgram(join(build, "weft"), ["view", "--no-open", "-"]);
  running.push(viewer);
  const { stdin } = viewer.child;
  const event = `{"ph":"X","name":"${"n".repeat(1000)}","ts":0,"dur":1,"pid":1,"tid":1}`;
  stdin.write("[");
  const feeding = setInterval(() => stdin.writableLength || stdin.write(`${event},`.repeat(200)), 50);
  await page.goto(await viewer.firstLine.finally(() => clearInterval(feeding)));
  await see(page.locator("#loading"), /Reading standard input: [1-9]/);
  stdin.end(`${event}]`);
  await see(page.locator("#facts"), "01 slices");
});
