// Runs the model, and enlarges its masks.

import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";
import { BICUBIC, BILINEAR, resizeChannel } from "./resize.js";

const SIDE = 224, LOGIT_SIDE = SIDE / 4;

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
  const { saliency, count, boxes, box_scores, object_logits } = tensors;
  Object.assign(tensors, await model.signatures.select.run({ saliency, count, boxes, box_scores, object_logits }));
  const outputs = Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, x.toTypedArray().slice()]));
  for (const tensor of [image, ...Object.values(tensors)]) tensor.delete();

  const slots = Array.from(outputs.box_scores, (score, k) => ({ score, box: [...outputs.boxes.subarray(4 * k, 4 * k + 4)] }));
  const objects = slots.filter(({ score }) => score > 0);
  return { count: outputs.count[0], scores: outputs.scores, objects, ...masks(outputs, objects, size) };
}

// The subject's edge is at 0.5. A pixel of it goes to the object whose logit is highest there.
function masks(outputs, objects, size) {
  const subject = resizeChannel(outputs.subject, 0, [SIDE, SIDE], size, BICUBIC);
  const owners = new Uint8Array(subject.length), best = new Float32Array(subject.length).fill(-Infinity);
  objects.forEach((_, k) => {
    resizeChannel(outputs.object_logits, k, [LOGIT_SIDE, LOGIT_SIDE], size, BICUBIC).forEach((logit, i) => {
      if (logit > best[i]) { best[i] = logit; owners[i] = k + 1; }
    });
  });
  const alpha = new Uint8ClampedArray(owners.length).map((_, i) => 255 * (3 * subject[i] - 1));
  return { alpha, ids: owners.map((id, i) => (alpha[i] ? id : 0)) };
}
