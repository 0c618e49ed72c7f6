// The view of a running program.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { settle, startProgram } from "./driver.mjs";
import {
  addressHas,
  build,
  colours,
  fact,
  folder,
  open,
  page,
  point,
  press,
  running,
  search,
  see,
  selected,
  view,
} from "./page.mjs";

async function startLive(name) {
  const env = { ...process.env, WEFT_OUTPUT: join(folder, `${name}.weft`), WEFT_RING: "1M" };
  const live = await startProgram(join(build, "tests/viewer/live"), [], { env });
  running.push(live);
  live.child.stdin.write("1\n");
  await live.firstLine;
  return {
    pid: String(live.child.pid),
    record: (count) => (live.child.stdin.write(`${count}\n`), live.nextLine()),
  };
}

const facts = page.locator("#facts");

test("--pid shows a running program, and R takes a new snapshot", async () => {
  const { pid, record } = await startLive("snapshots");
  await open(await view("--pid", pid));
  await see(facts, "2 slices");
  await record(1);
  await press("r");
  await see(facts, "3 slices");
  await search("serve", "Enter");
  assert.match(await fact("Source"), /live\.c:\d+$/);
});

test("after a ring has wrapped, lost time is marked and an address keeps its meaning", async () => {
  const { pid, record } = await startLive("wrapped");
  await record(200_000);
  await open(await view("--pid", pid));
  await press("0");
  assert.ok(new Set((await colours(await point("live", -0.01, 52), 10)).map(String)).size > 2, "hatching");
  await search("live", "Enter");
  assert.match(await fact("Overwritten until"), /\d/);
  await search("line", "Shift+Enter");
  await addressHas(/slice=/);
  const [before, address] = [await selected(), page.url()];
  await record(5000);
  await press("Escape", "r");
  while ([undefined, before.id].includes((await selected())?.id)) await settle(page);
  const after = await selected();
  assert.ok(Math.abs(Number(BigInt(after.begin) - BigInt(before.begin))) < 2000);
  await open(address);
  assert.deepEqual(await selected(), after);
  await record(200_000);
  const shown = await facts.textContent();
  await press("r");
  await page.waitForFunction((old) => document.getElementById("facts").textContent !== old, shown);
  await open(address);
  await see(page.locator("#note"), "not in this trace, or no longer");
  assert.equal(await selected(), null);
});

test("--follow keeps up, and pauses while the user looks elsewhere", async () => {
  const { pid, record } = await startLive("followed");
  await open(await view("--pid", pid, "--follow"));
  await record(2);
  await see(facts, "4 slices");
  await search("serve", "Enter");
  await see(page.locator("#follow"), "Paused");
  await record(1);
  await page.waitForTimeout(1500);
  assert.match(await facts.textContent(), /4 slices/);
  await page.locator("#follow").click();
  await see(facts, "5 slices");
  await page.locator("#follow").click();
});
