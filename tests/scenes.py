"""Made-up clips, and a network that finds their red and blue discs in no time."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from sos_tf.core.outputs import ModelInfo
from sos_tf.model import Model

SIZE, RADIUS = (160, 96), 14
RED, BLUE = (230, 20, 20), (20, 20, 230)


def scene(discs, seed=0, pan=0):
    """uint8 RGB: speckled discs, each (x, y, colour), on grey clouds that `pan` moves left."""
    noise = np.random.default_rng(seed).integers(0, 256, (SIZE[1] // 4, SIZE[0]), np.uint8)
    clouds = Image.fromarray(noise).resize((4 * SIZE[0], SIZE[1]), Image.Resampling.BICUBIC)
    image = clouds.crop((pan, 0, pan + SIZE[0], SIZE[1])).convert("RGB")
    draw = ImageDraw.Draw(image)
    for x, y, colour in discs:
        draw.circle((x, y), RADIUS, colour)
        for across, down in np.random.default_rng(1).integers(-9, 10, (12, 2)).tolist():
            draw.circle((x + across, y + down), 1.5, tuple(max(level, 90) for level in colour))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.6)))


def disc(x, y):
    """Its bool mask."""
    rows, columns = np.indices(SIZE[::-1])
    return np.hypot(columns - x, rows - y) <= RADIUS + 0.5


def overlap(first, second):
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)


class Discs:
    """A runtime. `seen` turns the number of its call and the discs' masks into those it reports."""

    info = ModelInfo("discs", ("scores", "saliency", "proposals", "object_logits"), (56, 56), "0")

    def __init__(self, seen=lambda number, masks: masks):
        self.calls, self._seen = 0, seen

    def __call__(self, pixels, threads):
        red, _, blue = pixels.astype(int).transpose(2, 0, 1)
        blobs = (ndimage.label(x > 80) for x in (red - blue, blue - red))
        masks = [labels == n + 1 for labels, count in blobs for n in range(count)]
        masks, self.calls = self._seen(self.calls, masks), self.calls + 1
        proposals, logits = np.zeros((8, 5)), np.full((56, 56, 8), -99.0)
        for n, mask in enumerate(masks):
            proposals[n] = *np.divide(Image.fromarray(mask).getbbox(), 56), 0.9 - n / 100
            logits[..., n] = -ndimage.distance_transform_edt(~mask)
        saliency = ndimage.gaussian_filter(1.0 * sum(masks, np.zeros((56, 56))), 0.6)
        outputs = np.eye(5)[min(len(masks), 4)], saliency, proposals, logits
        return {name: np.float32(x) for name, x in zip(self.info.outputs, outputs, strict=True)}


def disc_model(*arguments):
    """On one thread, so that its calls come in the frames' order."""
    return Model([Discs(*arguments)], threads=1)


def disc_outputs(discs, box_scores, scores, strengths=1):
    """What a network gives that proposes discs, each an x, y and radius in 0..1."""
    y, x = (np.indices((112, 112)) + 0.5) / 112
    depths = np.array([(r - np.hypot(x - cx, y - cy)) * 112 for cx, cy, r in discs])
    proposals, logits = np.zeros((8, 5)), np.full((56, 56, 8), -99.0)
    for n, (cx, cy, r) in enumerate(discs):
        proposals[n] = np.clip([cx - r, cy - r, cx + r, cy + r, box_scores[n]], 0, 1)
        logits[..., n] = depths[n, 1::2, 1::2]
    saliency = (depths.clip(0, 1) * np.reshape(strengths, (-1, 1, 1))).max(axis=0)
    outputs = scores, saliency, proposals, logits
    return {name: np.float32(x) for name, x in zip(Discs.info.outputs, outputs, strict=True)}


def random_outputs(seed):
    """With any count, and with discs that are tiny, faint, doubtful or hidden by others."""
    rng = np.random.default_rng(seed)
    number = rng.integers(1, 9)
    discs = np.column_stack([rng.random((number, 2)), 10 ** rng.uniform(-2.4, -0.4, number)])
    box_scores = np.sort(rng.random(number) ** 2)[::-1]
    return disc_outputs(discs, box_scores, rng.dirichlet([0.3] * 5), rng.uniform(0.05, 1, number))
