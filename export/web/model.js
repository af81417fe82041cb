// Runs the model, and shares its map out among the objects.

import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";
import { BICUBIC, BILINEAR, resizeChannel } from "./resize.js";

const SIDE = 224, LOGIT_SIDE = SIDE / 4, MANY = 4;

export async function loadModel(url) {
  await loadLiteRt("./node_modules/@litertjs/core/wasm/");
  return loadAndCompile(url, { accelerator: "wasm" });
}

// For an opaque ImageData, gives the `count`, the five `scores`, the `objects` (best first, each
// with a `score` and a `box` in 0..1) and, for each pixel, `alpha` and `ids` (its object from 1, or 0).
export async function predict(model, { data, width, height }) {
  const pixels = new Uint8Array(SIDE * SIDE * 3), size = [width, height];
  for (let channel = 0; channel < 3; channel++) {
    const plane = resizeChannel(data, channel, size, [SIDE, SIDE], BILINEAR);
    plane.forEach((level, i) => { pixels[3 * i + channel] = Math.round(level); });
  }
  const image = new Tensor(pixels, [1, SIDE, SIDE, 3]);
  const tensors = await model.signatures.serving_default.run({ image });
  const outputs = Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, x.toTypedArray().slice()]));
  for (const tensor of [image, ...Object.values(tensors)]) tensor.delete();

  const { scores, boxes, box_scores, count: [count] } = outputs;
  const slots = Array.from(box_scores, (score, k) => ({ score, box: [...boxes.subarray(4 * k, 4 * k + 4)] }));
  const objects = slots.filter(({ score }) => score > 0), { alpha, ids } = masks(outputs, objects, size);
  // A crowd can outnumber its boxes, so nothing in it is a stray.
  return { count, scores, objects, alpha, ids: count === MANY ? ids : withoutStrays(ids, objects, size) };
}

// A pixel goes to the object whose logit is highest there. Its edge is at half that object's peak.
function masks(outputs, objects, size) {
  const saliency = resizeChannel(outputs.saliency, 0, [SIDE, SIDE], size, BICUBIC);
  const owners = new Uint8Array(saliency.length), best = new Float32Array(saliency.length).fill(-Infinity);
  objects.forEach((_, k) => {
    resizeChannel(outputs.object_logits, k, [LOGIT_SIDE, LOGIT_SIDE], size, BICUBIC).forEach((logit, i) => {
      if (logit > best[i]) { best[i] = logit; owners[i] = k + 1; }
    });
  });
  const peaks = new Float32Array(objects.length + 1);
  owners.forEach((id, i) => { peaks[id] = Math.max(peaks[id], Math.min(saliency[i], 1)); });
  const alpha = new Uint8ClampedArray(owners.length).map((_, i) => 255 * (3 * saliency[i] / peaks[owners[i]] - 1));
  return { alpha, ids: owners.map((id, i) => (alpha[i] ? id : 0)) };
}

// Keeps the blobs that reach into a box. The others were not counted.
function withoutStrays(ids, objects, [width, height]) {
  const kept = new Uint8Array(ids.length), open = [];
  ids.forEach((id, i) => {
    if (!id) return;
    const [x0, y0, x1, y1] = objects[id - 1].box, x = (i % width + 0.5) / width, y = (Math.floor(i / width) + 0.5) / height;
    if (x >= x0 && x < x1 && y >= y0 && y < y1) open.push(i);
  });
  while (open.length) {
    const i = open.pop(), x = i % width;
    if (!ids[i] || kept[i]) continue;
    kept[i] = ids[i];
    open.push(i - width, i + width, x ? i - 1 : i, x < width - 1 ? i + 1 : i);
  }
  return kept;
}
