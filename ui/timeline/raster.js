// Paints tens of thousands of bars quickly: each lane is one line of device pixels in an image, which is then
// stretched to the lane's height. That takes one call to the canvas for each lane instead of each bar.

const canvas = document.createElement("canvas");
let image = new ImageData(1, 1);

export class Raster {
  /** @type {{y: number, height: number}[]} */
  #lanes = [];

  /** @param {number} width In device pixels. @param {number} lanes How many there will be, at most. */
  constructor(width, lanes) {
    if (image.width !== width || image.height < lanes) {
      image = new ImageData(width, lanes + 32);
      Object.assign(canvas, { width, height: image.height });
    }
    this.width = width;
    this.pixels = new Uint32Array(image.data.buffer, 0, width * lanes).fill(0);
  }

  /**
   * Returns the index of the lane's first pixel.
   * @param {number} y
   * @param {number} height In CSS pixels.
   */
  addLane(y, height) {
    return (this.#lanes.push({ y, height }) - 1) * this.width;
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    if (!this.#lanes.length) return;
    canvas.getContext("2d")?.putImageData(image, 0, 0, 0, 0, this.width, this.#lanes.length);
    context.save();
    context.resetTransform();
    context.imageSmoothingEnabled = false;
    this.#lanes.forEach(({ y, height }, line) => {
      const [top, bottom] = [Math.round(y * devicePixelRatio), Math.round((y + height) * devicePixelRatio)];
      context.drawImage(canvas, 0, line, this.width, 1, 0, top, this.width, bottom - top);
    });
    context.restore();
  }
}
