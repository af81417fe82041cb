"""The published SAM 2.1-tiny, untuned, which draws the thing in a box."""

import keras
import numpy as np

from sos_tf.core.prompts import Prompt
from sos_tf.exporting.bundle import outline_tflite
from sos_tf.images import Photo
from sos_tf.models import mask_decoder
from sos_tf.models.backbones import hiera
from sos_tf.models.weights import assign
from sos_tf.runtimes.litert import Interpreters


def published(side: int) -> keras.Model:
    """The outline model's encoder and decoder at any `side`, with Meta's weights."""
    pixels = keras.Input((side, side, 3), name="image")
    backbone = keras.Model(pixels, hiera.build(pixels), name="backbone")
    shapes = {"prior": (side // 4, side // 4, 1), "points": (2, 3)}
    prompts = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    grids = {name: keras.Input(x.shape[1:], name=name) for name, x in backbone.output.items()}
    decoded = mask_decoder.decode(grids | prompts)
    outputs = {name: decoded[name] for name in ("logits", "quality")}
    heads = keras.Model(grids | prompts, outputs, name="heads")
    assign(backbone, hiera.pretrained(None))
    assign(heads, mask_decoder.pretrained(None))
    return keras.Model({"image": pixels} | prompts, heads(backbone(pixels) | prompts))


class Sam:
    """It runs in LiteRT with int8 weights, on one thread for each caller."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._network = Interpreters(outline_tflite(published(side)), 1)

    def __call__(self, photo: Photo, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[boxes, side / 4, side / 4] logits of each box's mask, and its predicted IoU."""
        pixels = np.asarray(photo.rgb((self._side, self._side)))[None]
        grids = self._network.run({"image": pixels}, 1, "encode")
        grids["prior"] = np.zeros((1, self._side // 4, self._side // 4, 1), np.float32)
        prompts = ({"points": Prompt(tuple(box)).points(2)[None]} for box in boxes)
        drawn = [self._network.run(grids | prompt, 1, "decode") for prompt in prompts]
        logits, quality = (np.concatenate([x[k] for x in drawn]) for k in ("logits", "quality"))
        return logits[..., 0], quality[:, 0]
