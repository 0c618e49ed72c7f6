// Starts `weft view` and a headless browser, for the browser tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

process.setMaxListeners(0);

const SKIPPED_STATUS = 77;
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const PROGRAMS = {
  chromium: ["chromium", "chromium-browser", "google-chrome"],
  firefox: ["firefox-esr", "firefox"],
};

/**
 * Ends the program as skipped if the browser or playwright-core is missing. $CHROMIUM and $FIREFOX name other
 * copies. Firefox is the system's own, driven through WebDriver BiDi.
 */
export async function launchBrowser(name = "chromium") {
  const folders = process.env.PATH.split(delimiter);
  const candidates = PROGRAMS[name].flatMap((program) => folders.map((folder) => join(folder, program)));
  const executablePath = process.env[name.toUpperCase()] ?? candidates.find(existsSync);
  const playwright = await import("playwright-core").catch(() => null);
  if (!executablePath || !playwright) {
    console.log(`skipped: this needs ${name}, and \`npm ci\``);
    process.exit(SKIPPED_STATUS);
  }
  return name === "firefox"
    ? playwright.firefox.launch({ executablePath, channel: "moz-firefox" })
    : playwright.chromium.launch({ executablePath, args: QUIET });
}

/** Starts a program and waits for its first line. */
export async function startProgram(command, words, options = {}) {
  const child = spawn(command, words, options);
  const ended = once(child, "exit");
  process.on("exit", () => child.kill());
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () =>
    (await lines.next()).value ?? Promise.reject(new Error(`${command} ended: ${errors}`));
  const stop = () => (child.kill(), ended);
  return { child, nextLine, stop, firstLine: nextLine() };
}

export async function startViewer(weft, ...words) {
  const { firstLine, stop } = await startProgram(weft, ["view", "--no-open", ...words]);
  return { url: await firstLine, stop };
}

/** Waits until the timeline has drawn all that is in view, and the drawer has nothing on its way. */
export function settle(page) {
  return page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    for (const deadline = performance.now() + 60_000; performance.now() < deadline;) {
      await frame();
      if (!document.querySelector('[aria-busy="true"]')) return;
    }
    throw new Error(`the page did not settle: ${document.getElementById("problem").textContent}`);
  });
}
