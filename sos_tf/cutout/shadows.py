"""The soft shadow under a cut-out, as from a broad light above it."""

import math

import numpy as np
from PIL import Image

# Each layer's blur and drop, as shares of the subject's longer side, and its opacity. The narrow
# one sets the subject on the ground. Together they stay under half, where a GIF would show black.
_LAYERS = ((0.02, 0.028, 0.28), (0.005, 0.007, 0.26))
REACH = max(drop + 2.5 * blur for blur, drop, _ in _LAYERS)
_SIDE = 400  # Of the subject while its shadow is drawn, which holds no finer detail.


def with_shadow(cutout: Image.Image, side: float) -> Image.Image:
    """An RGBA picture over the shadow of its subject, whose longer side is `side` pixels."""
    from scipy import ndimage  # Slow to import.

    scale = min(1, _SIDE / side)
    size = math.ceil(cutout.width * scale), math.ceil(cutout.height * scale)
    small = np.asarray(cutout.getchannel("A").resize(size, Image.Resampling.BOX), np.float32) / 255
    light = np.ones_like(small)
    for blur, drop, opacity in _LAYERS:
        dropped = ndimage.shift(small, (drop * side * scale, 0), order=1, mode="nearest")
        light *= 1 - opacity * ndimage.gaussian_filter(dropped, blur * side * scale, mode="nearest")
    dark = Image.fromarray(np.rint(255 * (1 - light)).astype(np.uint8))
    result = Image.new("RGBA", cutout.size)
    result.putalpha(dark.resize(cutout.size, Image.Resampling.BILINEAR))
    result.alpha_composite(cutout)
    result.info = dict(cutout.info)
    return result
