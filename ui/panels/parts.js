// Pieces that the panels share.
import { messageOf, wasCancelled } from "../api.js";
import { cssOfHue } from "../colours.js";
import { element, fill, muted } from "../dom.js";
import { FIRST_ANSWER_ROWS } from "../sources/source.js";

/**
 * @typedef {import("../dom.js").Child} Child
 * @typedef {[name: string, ...value: Child[]]} Fact
 */

/** @param {number} hue */
export const swatch = (hue) => element("span", { class: "swatch", style: { background: cssOfHue(hue) } });

/** @param {string} title @param {...Child} children */
export const section = (title, ...children) => element("section", {}, element("h3", {}, title), ...children);

/** @param {Child} mark @param {string} title @param {string} note @param {...Child} actions */
export const heading = (mark, title, note, ...actions) =>
  element(
    "div",
    { class: "heading" },
    mark,
    element("h2", { class: "clipped", title }, title),
    element("span", { class: "muted clipped" }, note),
    ...actions,
  );

/** A list of names and values, without those that have no value. @param {Fact[]} entries */
export function facts(entries) {
  const list = element("dl", { class: "facts" });
  for (const [name, ...value] of entries) {
    if (value[0]) list.append(element("dt", {}, name), element("dd", {}, ...value));
  }
  return list;
}

/** @param {...Child[]} parts What each column holds. */
export const columns = (...parts) =>
  element("div", { class: "columns" }, ...parts.map((part) => element("div", {}, ...part)));

/** @param {unknown} error */
export const failure = (error) => element("p", { class: "failure", role: "alert" }, messageOf(error));

/**
 * Stands in for content that is on its way. If that turns out to be nothing, so does this.
 * @param {Promise<Child>} content
 */
export function later(content, note = "") {
  const holder = element("div", { "aria-busy": "true" }, muted(note));
  holder.hidden = !note;
  const settle = (/** @type {Child} */ child) => {
    if (child) holder.replaceWith(child);
    else holder.remove();
  };
  content.then(settle, (error) => settle(!wasCancelled(error) && failure(error)));
  return holder;
}

/**
 * Like `later`, for an answer that takes long in a large trace: a first one, about part of the rows, is shown
 * until the whole one has come.
 * @template {{partial?: boolean}} Answer
 * @param {(limit?: number) => Promise<Answer>} ask
 * @param {(answer: Answer) => Child} render
 */
export function inTwoSteps(ask, render, note = "Summing up…") {
  /** @param {Answer} first */
  function meanwhile(first) {
    const holder = later(ask().then(render), "So far, from a part of the events…");
    holder.append(element("div", { class: "partial" }, render(first)));
    return holder;
  }
  return later(
    ask(FIRST_ANSWER_ROWS).then((first) => (first.partial ? meanwhile(first) : render(first))),
    note,
  );
}

/**
 * A row of tabs, which the arrow keys move through.
 * @param {string[]} names
 * @param {(name: string) => void} choose
 */
export function tabs(names, choose) {
  const list = element("div", { class: "tabs", role: "tablist" });
  const buttons = names.map((name) => element("button", { role: "tab", onclick: () => show(name) }, name));
  /** @param {string} chosen */
  function mark(chosen) {
    buttons.forEach((button, index) => {
      button.setAttribute("aria-selected", String(names[index] === chosen));
      button.tabIndex = names[index] === chosen ? 0 : -1;
    });
  }
  const show = (/** @type {string} */ chosen) => (mark(chosen), choose(chosen));
  list.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next =
      step && buttons.at((buttons.findIndex((button) => button === event.target) + step) % names.length);
    if (!next) return;
    next.focus();
    next.click();
  });
  fill(list, ...buttons);
  return { list, mark, show };
}
