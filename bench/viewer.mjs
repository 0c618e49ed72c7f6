// The browser's part of viewer.c. Usage: node viewer.mjs WEFT RUNS SAVED_PAGE SMALL_STORE LARGE_STORE
// Prints three lines of milliseconds, small and then large: the first picture, the slowest step, the slowest draw.
// A fourth has those of the saved page's first picture.
import { pathToFileURL } from "node:url";
import { launchBrowser, settle, startViewer } from "../tests/viewer/driver.mjs";

const [weft, runs, savedPage, ...stores] = process.argv.slice(2);

/** In the page: zooms in by fours, and pans by a screen at each scale. A step ends when its pixels are there. */
async function tour() {
  const { announce, on, state } = await import("./state.js");
  const { draw } = await import("./timeline/timeline.js");
  const { view } = state;
  const flush = () => document.getElementById("tracks").getContext("2d").getImageData(0, 0, 1, 1);
  const timed = async (work) => {
    const began = performance.now();
    await work();
    flush();
    return performance.now() - began;
  };
  let wake = () => {};
  on(["paint"], () => wake());
  const steps = [];
  const draws = [];
  async function step(move) {
    await new Promise(requestAnimationFrame);
    steps.push(
      await timed(async () => {
        move();
        for (draw(); document.getElementById("timeline").ariaBusy === "true"; draw()) {
          await new Promise((resolve) => (wake = resolve));
        }
      }),
    );
    await new Promise(requestAnimationFrame);
    draws.push(await timed(draw));
  }
  announce("view");
  while (view.spanNs > 20_000) {
    await step(() => view.zoom(1 / 4, view.width / 3));
    await step(() => view.pan(view.width));
  }
  return { steps, draws };
}

async function measure(page, store) {
  await page.goto("about:blank");
  const began = performance.now();
  const viewer = await startViewer(weft, store);
  try {
    await page.goto(viewer.url);
    await settle(page);
    return { first: [performance.now() - began], ...(await page.evaluate(tour)) };
  } finally {
    await viewer.stop();
  }
}

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
const results = stores.map(() => []);
for (let run = 0; run < Number(runs); run++) {
  for (const [index, store] of stores.entries()) results[index].push(await measure(page, store));
}
let savedMs = Infinity;
for (let run = 0; run < Number(runs); run++) {
  await page.goto("about:blank");
  const began = performance.now();
  await page.goto(pathToFileURL(savedPage).href);
  await settle(page);
  savedMs = Math.min(savedMs, performance.now() - began);
}
await browser.close();

// Each step counts with its best run, and the slowest step is reported.
const slowest = (all, figure) =>
  Math.max(...all[0][figure].map((_, step) => Math.min(...all.map((run) => run[figure][step]))));
for (const figure of ["first", "steps", "draws"])
  console.log(results.map((all) => slowest(all, figure).toFixed(2)).join(" "));
console.log(savedMs.toFixed(2));
