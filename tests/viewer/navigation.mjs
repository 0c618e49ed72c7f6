// Getting about: pins, folds, the address, flows, search and keys.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { settle } from "./driver.mjs";
import {
  addressHas,
  click,
  extent,
  fact,
  folder,
  header,
  isInView,
  open,
  page,
  paintedNear,
  panel,
  point,
  press,
  search,
  see,
  selected,
  view,
  viewEvents,
  viewText,
} from "./page.mjs";
import { START_NS, event, naming, sampleFtrace, sampleJson } from "./sample.mjs";

const json = await viewText("sample.json", sampleJson());
const names = () => page.locator(".header .name").allTextContents();
const scrollTop = () => page.locator("#scroller").evaluate((box) => Math.round(box.scrollTop));
const at = (us) => START_NS + BigInt(us * 1000);

test("pinned rows stay, with their process's name, when the panel opens", async () => {
  const pins = Array.from({ length: 20 }, (_, i) => `pin=2/${100 + i}`).join("&");
  await open(`${json}#${pins}&y=3000`);
  assert.equal(await page.locator(".header.pinned .owner").first().textContent(), "crowd 2");
  const top = (await header("100").boundingBox()).y;
  await click(await point("118", 0.95), "idle");
  assert.ok(await isInView("slice:21", at(950)), "the row that was clicked");
  await click(await point("117", 0.95), "idle");
  await page.mouse.move(...(await point("117", 0.5)));
  await page.mouse.wheel(0, -1000);
  await header("100").waitFor();
  await settle(page);
  assert.equal((await header("100").boundingBox()).y, top);
});

test("the panel neither covers what was clicked nor takes a double-click", async () => {
  await open(json);
  const low = (await page.locator(".header .muted").allTextContents()).at(-3);
  await page.mouse.dblclick(...(await point(low, 0.95)), { delay: 150 });
  await see(page.locator("#extent"), "125 µs");
  await settle(page);
  assert.equal(await fact("Thread"), `Thread ${low}`);
  assert.ok((await header(low).boundingBox()).y + 20 < (await page.locator("#drawer").boundingBox()).y);
});

test("two files' CPUs are told apart", async () => {
  for (const name of ["one.txt", "two.txt"]) writeFileSync(join(folder, name), sampleFtrace());
  await open(await view(join(folder, "one.txt"), join(folder, "two.txt")));
  const details = await page.locator(".header", { hasText: "CPU 0" }).locator(".muted").allTextContents();
  assert.deepEqual(details, ["one.txt", "two.txt"]);
});

test("a fold under a filter shows, and goes with the filter", async () => {
  await open(json);
  await page.locator("#filter").fill("worker");
  await header("server").click();
  await settle(page);
  assert.deepEqual(await names(), ["server"]);
  await page.locator("#filter").fill("");
  await settle(page);
  assert.deepEqual((await names()).slice(0, 2), ["server", "main"]);
});

test("a reload keeps the scroll position, a closed panel and typed SQL", async () => {
  await open(json);
  await click(await point("main", 0.3), "request");
  await press(":");
  await page.getByRole("textbox", { name: "SQL" }).fill("select 42");
  await press("Escape", "q");
  await page.locator("#scroller").evaluate((box) => box.scrollTo(0, 2000));
  await addressHas(/panel=closed.*y=2000.*sql=select\+42/);
  await open(page.url());
  assert.deepEqual(
    [await scrollTop(), await page.locator("#drawer").isVisible(), (await selected()).id],
    [2000, false, 0],
  );
  await press(":");
  assert.equal(await page.getByRole("textbox", { name: "SQL" }).inputValue(), "select 42");
});

const far = await viewEvents("far.json", [
  ...Array.from({ length: 80 }, (_, i) => event("X", "filler", 0, { dur: 9000, tid: 2 + i })),
  event("X", "launch", 100, { dur: 5 }),
  event("s", "go", 101, { id: 1 }),
  event("X", "kernel", 7000, { dur: 1, tid: 99 }),
  event("f", "go", 7000, { id: 1, tid: 99, bp: "e" }),
  ...Array.from({ length: 1200 }, (_, i) => [
    event("s", "many", 10 + i, { id: 2 + i, tid: 2 }),
    event("f", "many", 10 + i, { id: 2 + i, tid: 3, bp: "e" }),
  ]).flat(),
]);

test("following a flow keeps both of its ends in view", async () => {
  await open(far);
  await search("kernel", "Enter");
  await press("Escape", "[");
  await see(panel.locator("h2"), "launch");
  await settle(page);
  assert.deepEqual([await isInView("slice:80", at(100)), await isInView("slice:81", at(7000))], [true, true]);
});

test("flows that are not drawn are told of", async () => {
  await open(far);
  await press(">");
  await see(page.locator("#flows-note"), "Only 1,000 of the flows in view");
});

test("search zooms to an instant, lights up matches by argument, and finds threads", async () => {
  await open(json);
  await search("url=about");
  assert.deepEqual(
    [await paintedNear(await point("main", 0.3)), await paintedNear(await point("main", 0.68))].map(
      (n) => n > 0,
    ),
    [false, true],
  );
  await search("alarm", "Enter");
  await see(page.locator("#extent"), /^\d\d\.\d µs/);
  await search("WORK", "Enter");
  assert.equal(await panel.locator("h2").textContent(), "worker 2");
});

test("keys work on French and Russian keyboards", async () => {
  await open(json);
  const type = async (key, code, more = {}) => {
    for (const kind of ["keydown", "keyup"])
      await page.locator("#scroller").dispatchEvent(kind, { key, code, ...more });
    await settle(page);
  };
  for (const [zoom, all] of [
    [
      ["z", "KeyW"],
      ["à", "Digit0"],
    ],
    [
      ["ц", "KeyW"],
      ["0", "Digit0"],
    ],
  ]) {
    await type(...zoom);
    assert.match(await extent(), /µs/);
    await type(...all);
    assert.equal(await extent(), "1.02 ms");
  }
  await type("ю", "Period");
  await see(panel.locator("h2"), "request");
  await type("]", "Minus", { ctrlKey: true, altKey: true, modifierAltGraph: true });
  await see(panel.locator("h2"), "job");
  await type("m", "Semicolon");
  await addressHas(/mark=/);
});

test("a trace that a stray event makes far too long opens on its busy part", async () => {
  const work = Array.from({ length: 200 }, (_, i) => event("X", "work", 1e12 + 10 * i, { dur: 10 }));
  await open(await viewEvents("stray.json", [naming("thread", "main", {}), event("i", "boot", 0), ...work]));
  assert.equal(await extent(), "2.08 ms");
  await page.locator("#note").getByText("Show the whole trace").click();
  await see(page.locator("#extent"), "11.8 days");
});

test("many short processes are laid out compactly", async () => {
  const lines = (line) =>
    Array.from({ length: 20 }, (_, i) => [
      line(4 * i + 1, 10, 0, `task_newtask: pid=${100 + i} comm=cc clone_flags=1200000 oom_score_adj=0`),
      ...["rss", "cpu"].map((name) => line(4 * i + 2, 10, 0, `tracing_mark_write: C|${100 + i}|${name}|5`)),
      line(4 * i + 8, 10, 0, `sched_process_free: comm=cc pid=${100 + i} prio=120`),
    ]).flat();
  await open(await viewText("build.txt", sampleFtrace(lines)));
  assert.equal(await page.locator(".header.compact").count(), 20);
  assert.equal((await header("Lifetimes").boundingBox()).height, 2 * 16 + 6);
  await header("100").click();
  await header("Counters").click();
  await header("rss").waitFor();
  await click(await point("Lifetimes", 0.04), / 100$/);
  assert.equal(await fact("Lasted"), "7.00 ms");
});

test("the notice of a lost server goes when it is back", async () => {
  await open(json);
  await page.evaluate(() => {
    const working = window.fetch;
    window.fetch = () => Promise.reject(new TypeError("cut off"));
    window.reconnect = () => (window.fetch = working);
  });
  await page.keyboard.press("w");
  await page.keyboard.press("w");
  await see(page.locator("#problem"), "The server does not answer");
  await page.evaluate(() => void window.reconnect());
  await page.locator("#problem").waitFor({ state: "hidden" });
  await settle(page);
});
