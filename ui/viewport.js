// The stretch of time on the screen. A time is a BigInt of nanoseconds on the trace's clock; only its
// distance from the left edge becomes a Number, so that nothing is lost beyond 2^53. An x is in CSS pixels.

const MIN_SPAN_NS = 8;
const MARGIN = 0.01; // Of the span: how far the view may reach past the trace's ends.

export class Viewport {
  start = 0n;
  end = 0n;
  /** The left edge lies at begin + fraction. */
  begin = 0n;
  fraction = 0;
  spanNs = 1;
  width = 1;

  /** @param {bigint} start @param {bigint} end */
  setBounds(start, end) {
    this.start = start;
    this.end = end > start ? end : start + BigInt(MIN_SPAN_NS);
  }

  get maxSpanNs() {
    return Math.max(Number(this.end - this.start), MIN_SPAN_NS) / (1 - 2 * MARGIN);
  }

  get showsAll() {
    return this.spanNs >= this.maxSpanNs * 0.9999;
  }

  get nsPerPixel() {
    return this.spanNs / this.width;
  }

  /** The first whole nanosecond at or past the right edge. */
  get finish() {
    return this.begin + BigInt(Math.ceil(this.fraction + this.spanNs));
  }

  /** @param {bigint} time */
  toX(time) {
    return (Number(time - this.begin) - this.fraction) / this.nsPerPixel;
  }

  /** @param {number} x */
  toTime(x) {
    return this.begin + BigInt(Math.round(this.fraction + x * this.nsPerPixel));
  }

  /**
   * Shows a range, with this share of the screen left free on each side.
   * @param {bigint} begin
   * @param {bigint} end
   */
  show(begin, end, padding = 0) {
    const length = Number(end - begin);
    this.spanNs = this.#limit(length / (1 - 2 * padding));
    this.begin = begin;
    this.fraction = 0;
    this.#move((length - this.spanNs) / 2);
  }

  showAll() {
    this.show(this.start, this.end, MARGIN);
  }

  /** @param {bigint} time */
  centre(time) {
    this.begin = time;
    this.fraction = 0;
    this.#move(-this.spanNs / 2);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.#move(pixels * this.nsPerPixel);
  }

  /**
   * Multiplies the span, keeping the time at x where it is.
   * @param {number} factor
   * @param {number} x
   */
  zoom(factor, x) {
    const before = this.spanNs;
    this.spanNs = this.#limit(before * factor);
    this.#move(((before - this.spanNs) * x) / this.width);
  }

  /** @param {number} spanNs */
  #limit(spanNs) {
    return Math.min(Math.max(spanNs, MIN_SPAN_NS), this.maxSpanNs);
  }

  /** @param {number} ns */
  #move(ns) {
    const margin = this.spanNs * MARGIN;
    const least = Number(this.start - this.begin) - margin;
    const most = Number(this.end - this.begin) + margin - this.spanNs;
    const offset = Math.max(least, Math.min(this.fraction + ns, most));
    this.begin += BigInt(Math.floor(offset));
    this.fraction = offset - Math.floor(offset);
  }
}
