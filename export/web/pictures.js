// Draws a prediction, whose `alpha` and `ids` have the preview's size: overlays and cut-outs.

import { newContext } from "./photo.js";

export const COLOURS = [  // One for each object, best first.
  [255, 40, 130], [86, 180, 233], [240, 228, 66], [0, 158, 115],
  [230, 159, 0], [0, 114, 178], [213, 94, 0], [170, 170, 170],
];
const TINT = 0.45;

// A canvas with the pixels of one object, or of all if `only` is 0, in their colours and alphas.
export function maskOf({ alpha, ids }, { width, height }, only = 0) {
  const pixels = new ImageData(width, height), context = newContext(width, height);
  const bounds = [width, height, 0, 0];
  ids.forEach((id, i) => {
    if (!id || (only && id !== only)) return;
    pixels.data.set(COLOURS[id - 1], 4 * i);
    pixels.data[4 * i + 3] = alpha[i];
    const x = i % width, y = (i - x) / width;
    bounds[0] = Math.min(bounds[0], x);
    bounds[1] = Math.min(bounds[1], y);
    bounds[2] = Math.max(bounds[2], x + 1);
    bounds[3] = y + 1;
  });
  context.putImageData(pixels, 0, 0);
  // The part that its cut-out keeps: one object is trimmed, and all of them keep the photo's frame.
  return { canvas: context.canvas, window: only && bounds[2] ? bounds : [0, 0, width, height] };
}

export function drawOverlay(context, mask, objects) {
  const { width, height } = context.canvas;
  context.globalAlpha = TINT;
  context.drawImage(mask.canvas, 0, 0);
  context.globalAlpha = 1;
  objects.forEach(({ box: [x0, y0, x1, y1] }, k) => {
    Object.assign(context, { strokeStyle: `rgb(${COLOURS[k]})`, lineWidth: 3 });
    context.strokeRect(x0 * width, y0 * height, (x1 - x0) * width, (y1 - y0) * height);
  });
}

// A canvas with the mask's part of the photo, drawn as if the whole were `width` by `height`.
export function cutout(photo, mask, { width, height }) {
  const scales = [width / mask.canvas.width, height / mask.canvas.height];
  const [left, top, right, bottom] = mask.window.map((edge, k) => Math.round(edge * scales[k % 2]));
  const context = newContext(right - left, bottom - top);
  context.translate(-left, -top);
  photo.draw(context, width, height);
  context.globalCompositeOperation = "destination-in";
  context.drawImage(mask.canvas, 0, 0, width, height);
  return context.canvas;
}
