// One browser page for a file of tests, which drive it by clicks and keys and check its text and its pixels.
// Each is run as: node FILE BUILD_FOLDER [firefox]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { launchBrowser, settle, startViewer } from "./driver.mjs";

export const build = process.argv[2];
export const isFirefox = process.argv[3] === "firefox";
const browser = await launchBrowser(process.argv[3]);
export const folder = mkdtempSync(join(tmpdir(), "weft-test-"));
export const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(Number(process.env.WEFT_BROWSER_TIMEOUT_MS ?? 60_000));
const problems = [];
export const running = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("dialog", (dialog) => problems.push(dialog.message()));
page.on(
  "console",
  (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()),
);

export async function view(...words) {
  running.push(await startViewer(join(build, "weft"), ...words));
  return running.at(-1).url;
}

export function viewText(name, text) {
  writeFileSync(join(folder, name), text);
  return view(join(folder, name));
}

afterEach(async () => {
  assert.deepEqual(problems.splice(0), []);
  assert.equal((await page.locator("#problem").allTextContents()).join(), "");
});

after(async () => {
  await browser.close();
  await Promise.all(running.map((one) => one.stop()));
  rmSync(folder, { recursive: true });
});

export async function open(url) {
  await page.goto("about:blank");
  await page.goto(url);
  await settle(page);
}

export const header = (name) =>
  page.locator(".header", { has: page.getByText(name, { exact: true }) }).first();
export const panel = page.locator("#selection-panel");
export const see = (where, text) => where.filter({ hasText: text }).first().waitFor();
export const fact = async (name) =>
  (await panel.locator(`dt:text-is("${name}") + dd`).first().textContent()).replaceAll("\u202f", " ");
export const extent = async () => (await page.locator("#extent").textContent()).replace(" in view", "");
export const addressHas = (pattern) =>
  page.waitForFunction((source) => new RegExp(source).test(location.hash), pattern.source);

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await settle(page);
}

/** The point on the page at a share of the whole trace, which has a margin of 1%, and so far down a row. */
export async function point(row, share, down = 11) {
  const [canvas, box] = [await page.locator("#tracks").boundingBox(), await header(row).boundingBox()];
  return [canvas.x + canvas.width * (0.01 + 0.98 * share), box.y + down];
}

/** The colours of the tracks' pixels, from a point to the right. */
export function colours([x, y], width = 1) {
  return page.locator("#tracks").evaluate(
    (canvas, at) => {
      const { left, top } = canvas.getBoundingClientRect();
      const { data } = canvas.getContext("2d").getImageData(at.x - left, at.y - top, at.width, 1);
      return Array.from({ length: at.width }, (_, i) => [...data.slice(4 * i, 4 * i + 3)]);
    },
    { x, y, width },
  );
}

export const isColoured = (rgb) => Math.max(...rgb) - Math.min(...rgb) > 12;
export const painted = async (at, width) => (await colours(at, width)).map(isColoured);
export const paintedNear = async ([x, y], reach = 2) =>
  (await painted([x - reach, y], 2 * reach + 1)).filter(Boolean).length;

export async function click(at, title) {
  await page.mouse.click(...at);
  await see(panel.locator("h2"), title);
  await settle(page);
}

export async function drag(from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 2 });
  await page.mouse.up();
  await settle(page);
}

export async function runSql(sql) {
  await page.getByRole("textbox", { name: "SQL" }).fill(sql);
  await press("Control+Enter");
  await page.locator("#sql-result:not(.stale)").waitFor();
}

export async function openTab(name, within = panel) {
  await within.getByRole("tab", { name, exact: true }).click();
  await settle(page);
}

export const flameBoxes = (within = panel) => within.locator(".flame button").allTextContents();
export const tableRows = (within = panel) =>
  within
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** Where the selection lies, from the page's own state. */
export const selected = () =>
  page.evaluate(async () => {
    const { selection } = (await import(location.protocol === "file:" ? "weft/state.js" : "./state.js"))
      .state;
    return selection && { table: selection.table, id: selection.id, begin: String(selection.begin) };
  });

export const viewEvents = (name, events) => viewText(name, `[${events.join(",\n")}]`);

/** Selects the whole trace, by a drag along the ruler. */
export async function selectAll() {
  const { x, y, width } = await page.locator("#ruler").boundingBox();
  await drag([x + 2, y + 9], [x + width - 2, y + 9]);
}

export async function search(text, ...keys) {
  await page.locator("#search").fill(text);
  for (const key of keys) {
    const before = JSON.stringify(await selected());
    await page.locator("#search").press(key);
    while (JSON.stringify(await selected()) === before) await settle(page);
  }
  await see(page.locator("#matches"), /./);
  await settle(page);
}

/** Whether a lane of a series, such as "slice:3", is on the canvas at that time. */
export const isInView = (series, time) =>
  page.evaluate(
    async (asked) => {
      const { view } = (await import("./state.js")).state;
      const { locate, paneOf } = await import("./layout.js");
      const lane = locate({ series: asked.series, depth: 0 });
      const [x, { from, to }] = [view.toX(BigInt(asked.time)), paneOf(lane.place.pinned)];
      return x >= 0 && x <= view.width && lane.y >= from && lane.y + lane.height <= to;
    },
    { series, time: String(time) },
  );

export const weft = (...words) =>
  execFileSync(join(build, "weft"), words, { encoding: "utf8", stdio: "pipe" });

/** The path of the store that tool/write_profile.c describes. */
export function writeProfile() {
  const path = join(folder, "profile.weftdb");
  execFileSync(join(build, "tests/viewer/write_profile"), [path]);
  return path;
}
