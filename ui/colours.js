// The theme, and the colours of slices. A name always gets the same hue, in every trace; a theme only sets how
// light the hues are. They are even in OKLCH, so that labels are equally readable on all of them.
import { announce } from "./state.js";

const HUES = 14;
const NAMED = 2 * HUES; // Each hue comes in two shades. The states' colours follow.
const [RUNNING, RUNNABLE, BLOCKED, SLEEPING, OTHER] = [0, 1, 2, 3, 4].map((index) => NAMED + index);

/** @typedef {[lightness: number, chroma: number, hue: number]} Oklch */

/** @type {Record<string, {shades: number[][], states: Oklch[], faded: Oklch}>} */
const PALETTES = {
  light: {
    shades: [
      [0.84, 0.08],
      [0.77, 0.1],
    ],
    states: [
      [0.7, 0.14, 155],
      [0.82, 0.14, 85],
      [0.7, 0.16, 30],
      [0.955, 0.005, 265],
      [0.78, 0.03, 300],
      [0.86, 0.006, 265],
    ],
    faded: [0.93, 0.006, 265],
  },
  dark: {
    shades: [
      [0.76, 0.085],
      [0.68, 0.1],
    ],
    states: [
      [0.66, 0.13, 155],
      [0.76, 0.13, 85],
      [0.66, 0.15, 30],
      [0.25, 0.012, 265],
      [0.64, 0.03, 300],
      [0.6, 0.008, 265],
    ],
    faded: [0.29, 0.012, 265],
  },
};

const VARIABLES = /** @type {const} */ ([
  "ground",
  "raised",
  "sunken",
  "line",
  "grid",
  "ink",
  "muted",
  "accent",
  "on-accent",
  "on-slice",
  "wash",
  "mark",
  "path",
  "sans",
]);

export const theme = {
  name: "light",
  /** The style sheet's variables. */
  css: /** @type {Record<typeof VARIABLES[number], string>} */ ({}),
  /** By hue, for a canvas and for the pixels of an ImageData. */
  fills: /** @type {string[]} */ ([]),
  pixels: new Uint32Array(),
  /** Stronger colours, for instants and the lines of counters. */
  plots: /** @type {string[]} */ ([]),
};

/** For elements, which then follow the theme without being made anew. @param {number} hue */
export const cssOfHue = (hue) => `var(--hue-${hue})`;

/** The hue of time that a thread spent waiting, in a flame chart. */
export const WAITING = OTHER + 1;

/** The hue of what a search or the critical path leaves aside. */
export const FADED = OTHER + 2;

/** @param {Oklch} colour */
function toRgb([lightness, chroma, degrees]) {
  const a = chroma * Math.cos((degrees * Math.PI) / 180);
  const b = chroma * Math.sin((degrees * Math.PI) / 180);
  const long = (lightness + 0.39634 * a + 0.2158 * b) ** 3;
  const medium = (lightness - 0.10556 * a - 0.06385 * b) ** 3;
  const short = (lightness - 0.08948 * a - 1.29149 * b) ** 3;
  return [
    4.07674 * long - 3.30771 * medium + 0.23097 * short,
    -1.26844 * long + 2.60976 * medium - 0.34132 * short,
    -0.0042 * long - 0.70342 * medium + 1.70761 * short,
  ].map((linear) => {
    const value = Math.min(Math.max(linear, 0), 1);
    return Math.round(255 * (value > 0.0031308 ? 1.055 * value ** (1 / 2.4) - 0.055 : 12.92 * value));
  });
}

/**
 * Yellows are made lighter, or they would turn to mud.
 * @param {number} lightness
 * @param {number} chroma
 * @returns {Oklch[]}
 */
function hueCircle(lightness, chroma) {
  return Array.from({ length: HUES }, (_, index) => {
    const degrees = (240 + (index * 360) / HUES) % 360;
    const yellowness = Math.max(0, 1 - Math.abs(degrees - 95) / 50);
    return [lightness + 0.07 * yellowness, chroma + 0.02 * yellowness, degrees];
  });
}

/** @param {string} name */
function applyTheme(name) {
  document.documentElement.dataset.theme = theme.name = name;
  const style = getComputedStyle(document.documentElement);
  for (const variable of VARIABLES) theme.css[variable] = style.getPropertyValue(`--${variable}`);
  const { shades, states, faded } = PALETTES[name];
  const named = shades.flatMap(([lightness, chroma]) => hueCircle(lightness, chroma));
  const colours = [...named, ...states, faded].map(toRgb);
  theme.fills = colours.map((rgb) => `rgb(${rgb.join(" ")})`);
  theme.fills.forEach((colour, hue) => document.documentElement.style.setProperty(`--hue-${hue}`, colour));
  theme.plots = hueCircle(0.64, 0.13).map((colour) => `rgb(${toRgb(colour).join(" ")})`);
  theme.pixels = new Uint32Array(Uint8Array.from(colours.flatMap((rgb) => [...rgb, 255])).buffer);
  announce("theme");
}

/** Follows the system until the user chooses. A cookie keeps the choice, as it is shared by all ports. */
export function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () =>
    applyTheme(/weft-theme=(light|dark)/.exec(document.cookie)?.[1] ?? (system.matches ? "dark" : "light"));
  system.addEventListener("change", apply);
  apply();
}

export function switchTheme() {
  applyTheme(theme.name === "dark" ? "light" : "dark");
  document.cookie = `weft-theme=${theme.name}; path=/; max-age=31536000; samesite=strict`;
}

/** @param {string} text */
function hueOfText(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return ((hash ^ (hash >>> 15)) >>> 0) % NAMED;
}

/**
 * A number that stands apart at the end does not count: "frame 17" looks like "frame 18".
 * @param {string} name
 */
export const hueOfName = (name) => hueOfText(name.slice(0, 100).replace(/[ #]\d+$/, ""));

/** @param {import("./trace.js").Trace} trace @param {number} utid */
export const hueOfThread = (trace, utid) =>
  hueOfText(`${trace.threads[utid]?.name} ${trace.threads[utid]?.tid}`);

/** @param {string | null} state */
export function hueOfState(state) {
  if (!state) return OTHER;
  if (state === "Running") return RUNNING;
  if (/^[SIXZx]$/.test(state)) return SLEEPING; // As in src/analysis/lod/kinds/thread_state.c.
  return state.startsWith("R") ? RUNNABLE : state.startsWith("D") ? BLOCKED : OTHER;
}

/** @param {number} hue */
export const isSleep = (hue) => hue === SLEEPING;
