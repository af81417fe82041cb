// Pillow's resizing, which the model was trained with. A canvas's own differs between browsers.

export const BILINEAR = { reach: 1, weight: (x) => Math.max(0, 1 - x) };
export const BICUBIC = {
  reach: 2,
  weight: (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0),
};

// Resizes each row, and transposes the result.
function resizeRows(plane, width, height, newWidth, filter) {
  const resized = new Float32Array(newWidth * height);
  const scale = width / newWidth, stretch = Math.max(scale, 1), reach = filter.reach * stretch;
  for (let x = 0; x < newWidth; x++) {
    const centre = (x + 0.5) * scale, first = Math.max(0, Math.round(centre - reach));
    const length = Math.min(width, Math.round(centre + reach)) - first;
    const weights = Array.from({ length }, (_, i) => filter.weight(Math.abs(first + i + 0.5 - centre) / stretch));
    const total = weights.reduce((a, b) => a + b);
    for (let y = 0; y < height; y++) {
      let sum = 0;
      for (let i = 0; i < length; i++) sum += weights[i] * plane[y * width + first + i];
      resized[x * height + y] = sum / total;
    }
  }
  return resized;
}

// One channel of [height, width, channels] values, as a [newHeight, newWidth] Float32Array.
export function resizeChannel(values, channel, [width, height], [newWidth, newHeight], filter) {
  const channels = values.length / (width * height);
  const plane = new Float32Array(width * height).map((_, i) => values[i * channels + channel]);
  return resizeRows(resizeRows(plane, width, height, newWidth, filter), height, newWidth, newHeight, filter);
}
