// Draws the photo, its mask and the prompts, at any zoom.

import { parseStep } from "./photo.js";

const COLOURS = { keep: "#16a34a", drop: "#dc2626", box: "#6366f1" };
const MARGIN = 10;
const GHOST = 0.3; // The opacity of what is cut away.
const MOST_PIXELS = 12; // On screen, for one of the photo's.

const layer = () => new OffscreenCanvas(1, 1).getContext("2d");

function checkers(context) {
  const tile = new OffscreenCanvas(20, 20).getContext("2d");
  tile.fillStyle = "#fff";
  tile.fillRect(0, 0, 20, 20);
  tile.fillStyle = "#e2e3e8";
  tile.fillRect(0, 0, 10, 10);
  tile.fillRect(10, 10, 10, 10);
  return context.createPattern(tile.canvas, "repeat");
}

export class Stage {
  // `picture` stands for `size` pixels. `draft` is a box being drawn, and `cursor` the keyboard's.
  #scene = { picture: null, size: [1, 1], mask: null, steps: [], draft: null, cursor: null };
  #zoom = 1;
  #centre = [0.5, 0.5];
  #scaled = layer(); // The picture as it lies on the screen. Scaling it is the slow part.
  #masked = layer();
  #work = layer();
  #stale = { picture: true, mask: true };
  #frame;

  constructor(element, onZoom) {
    this.element = element;
    this.context = element.querySelector("canvas").getContext("2d");
    this.onZoom = onZoom;
    new ResizeObserver(() => this.#moved()).observe(element);
  }

  get scene() { return this.#scene; }

  show(changes) {
    const before = this.#scene;
    this.#scene = { ...before, ...changes };
    if (String(before.size) !== String(this.#scene.size)) this.fit();
    this.#stale.picture ||= before.picture !== this.#scene.picture;
    this.#stale.mask ||= before.mask !== this.#scene.mask;
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }

  get #room() { return [this.element.clientWidth, this.element.clientHeight]; }

  /** Screen pixels for one of the photo's. */
  get scale() {
    return this.#zoom * Math.min(...this.#room.map((side, n) => Math.max(side - 2 * MARGIN, 1) / this.#scene.size[n]));
  }

  toScreen(point) {
    return point.map((x, n) => this.#room[n] / 2 + (x - this.#centre[n] * this.#scene.size[n]) * this.scale);
  }

  toPhoto(point) {
    return point.map((x, n) => (x - this.#room[n] / 2) / this.scale + this.#centre[n] * this.#scene.size[n]);
  }

  fit() {
    this.#zoom = 1;
    this.#moved();
  }

  /** The point of the screen `around` stays over the same pixel. */
  zoom(factor, around = this.#room.map((side) => side / 2)) {
    const pixel = this.toPhoto(around), most = Math.max(4, MOST_PIXELS * this.#zoom / this.scale);
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 1), most);
    this.pan(this.toScreen(pixel).map((x, n) => around[n] - x));
  }

  pan(shift) {
    this.#centre = this.#centre.map((x, n) => x - shift[n] / this.scale / this.#scene.size[n]);
    this.#moved();
  }

  /** Pans until a pixel is in sight. */
  reveal(pixel) {
    const shift = this.toScreen(pixel).map((x, n) => Math.min(Math.max(x, MARGIN), this.#room[n] - MARGIN) - x);
    if (shift.some(Boolean)) this.pan(shift);
  }

  #moved() {
    this.#centre = this.#centre.map((x, n) => {
      const half = Math.min((this.#room[n] / 2 - MARGIN) / this.scale / this.#scene.size[n], 0.5);
      return Math.min(Math.max(x, half), 1 - half);
    });
    this.#stale = { picture: true, mask: true };
    this.onZoom(this.#zoom > 1 ? this.scale : null);
    this.show({});
  }

  #draw() {
    this.#frame = null;
    const { context } = this, { picture, mask, size } = this.#scene, density = Math.min(devicePixelRatio, 2);
    const [width, height] = this.#room.map((side) => Math.max(Math.round(side * density), 1));
    const cleared = (target) => {
      if (target.canvas.width !== width || target.canvas.height !== height) Object.assign(target.canvas, { width, height });
      target.reset();
      return target;
    };
    cleared(context);
    if (!picture) return;
    const place = [...this.toScreen([0, 0]), ...size.map((side) => side * this.scale)].map((x) => Math.round(x * density));
    if (this.#stale.picture) Object.assign(cleared(this.#scaled), { imageSmoothingQuality: "medium" }).drawImage(picture, ...place);
    if (this.#stale.mask && mask) cleared(this.#masked).drawImage(mask, ...place);
    this.#stale = { picture: false, mask: false };

    context.fillStyle = checkers(context);
    context.fillRect(...place);
    context.globalAlpha = mask ? GHOST : 1;
    context.drawImage(this.#scaled.canvas, 0, 0);
    context.globalAlpha = 1;
    if (mask) {
      this.#drawOutline(cleared(this.#work), Math.round(1.4 * density));
      const work = cleared(this.#work);
      work.drawImage(this.#masked.canvas, 0, 0);
      work.globalCompositeOperation = "source-in";
      work.drawImage(this.#scaled.canvas, 0, 0);
      context.drawImage(work.canvas, 0, 0);
    }
    context.scale(density, density);
    this.#drawPrompts();
    this.element.dispatchEvent(new CustomEvent("drawn", { detail: this.#scene }));
  }

  /** The mask, a little wider, goes under the subject. It makes the least speck easy to see. */
  #drawOutline(work, reach) {
    for (const x of [-reach, reach]) for (const y of [-reach, reach]) work.drawImage(this.#masked.canvas, x, y);
    work.globalCompositeOperation = "destination-out"; // Less of it shows through fur and glass.
    work.drawImage(this.#masked.canvas, 0, 0);
    work.globalCompositeOperation = "source-in";
    work.fillStyle = COLOURS.box;
    work.fillRect(0, 0, work.canvas.width, work.canvas.height);
    this.context.drawImage(work.canvas, 0, 0);
  }

  #drawPrompts() {
    const { context } = this, { steps, draft, cursor } = this.#scene, prompts = steps.map(parseStep);
    const stroke = (path, colour, width) => Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke(path);
    const outlined = (path) => {
      stroke(path, "#fff", 4);
      stroke(path, COLOURS.box, 2);
    };
    const current = prompts.slice(Math.max(prompts.findLastIndex(({ kind }) => kind === "box"), 0)); // A box starts afresh.
    for (const box of [...current.map(({ at }) => at), draft].filter((at) => at?.length === 4)) {
      const [left, top] = this.toScreen(box.slice(0, 2)), [right, bottom] = this.toScreen(box.slice(2));
      outlined(new Path2D(`M${left} ${top}H${right}V${bottom}H${left}Z`));
    }
    for (const { kind, at } of current.filter(({ at }) => at.length === 2)) {
      const [x, y] = this.toScreen(at.map((side) => side + 0.5)), dot = new Path2D();
      dot.arc(x, y, 8, 0, 2 * Math.PI);
      Object.assign(context, { fillStyle: COLOURS[kind] }).fill(dot);
      dot.addPath(new Path2D(`M${x - 4} ${y}h8` + (kind === "keep" ? `M${x} ${y - 4}v8` : "")));
      stroke(dot, "#fff", 2);
    }
    if (cursor) {
      const [x, y] = this.toScreen(cursor);
      outlined(new Path2D(`M${x - 16} ${y}h12m8 0h12M${x} ${y - 16}v12m0 8v12`));
    }
  }
}
