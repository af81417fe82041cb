"""Runs the bundled outline model, which redraws a selection and obeys boxes and clicks."""

import dataclasses
import functools

import numpy as np
from PIL import Image

from sos_tf.core.locations import OUTLINE, bundled_folder
from sos_tf.core.prompts import OUTSIDE, PRIOR_SIDE, SIDE, Prompt
from sos_tf.core.selection import Selection
from sos_tf.images import Photo
from sos_tf.runtimes.base import Arrays
from sos_tf.runtimes.litert import Interpreters
from sos_tf.selecting.subject import close_up, mask_of, prior_of

_BILINEAR = Image.Resampling.BILINEAR


@functools.cache
def _network() -> Interpreters:
    return Interpreters((bundled_folder(OUTLINE) / f"{OUTLINE}.tflite").read_bytes())


class Outliner:
    """Draws masks in one photo. Encoding the photo is most of the work, so that is done once."""

    def __init__(self, photo: Photo, threads: int = 1) -> None:
        self._photo, self._threads = photo, threads

    @functools.cached_property
    def encoding(self) -> Arrays:
        """Of the whole photo."""
        return self._encoded(self._photo.rgb((SIDE, SIDE)))

    def _encoded(self, image: Image.Image) -> Arrays:
        pixels = {"image": np.asarray(image)[None]}
        return _network().run(pixels, self._threads, "encode") | pixels

    def draw(
        self, prompt: Prompt, mask: np.ndarray | None = None, encoding: Arrays | None = None
    ) -> tuple[np.ndarray, float]:
        """[SIDE, SIDE] logits and their predicted IoU, from a prompt and a soft mask to redraw."""
        prior = np.zeros((PRIOR_SIDE, PRIOR_SIDE), np.float32)
        if mask is not None:
            prior = prior_of(np, np.asarray(Image.fromarray(mask).resize(prior.shape, _BILINEAR)))
        inputs = (encoding or self.encoding) | {
            "prior": prior[None],
            "points": prompt.points()[None],
        }
        outputs = _network().run(inputs, self._threads, "decode")
        return outputs["logits"][0], float(outputs["quality"][0])

    def redrawn(self, selection: Selection) -> Selection:
        """A selection along the photo's own outlines, with each object drawn from its box."""
        size, corner = close_up(np, selection.subject)
        window = np.concatenate([corner, corner + SIDE], dtype=float) / np.tile(size, 2)
        encoding = None
        if size.max() > SIDE:
            encoding = self._encoded(_view(self._photo.shared_rgb(), window, SIDE))
        (left, top), (width, height) = corner.astype(int), size.astype(int)
        around = (top, height - top - SIDE), (left, width - left - SIDE)

        mask = np.asarray(_view(Image.fromarray(selection.subject), window, PRIOR_SIDE))
        logits, quality = self.draw(Prompt(), mask, encoding)
        claims = None
        if len(selection.objects) > 1:
            boxes = (selection.objects.boxes * np.tile(size, 2) - np.tile(corner, 2)) / SIDE
            drawn = [self.draw(Prompt(tuple(x)), None, encoding)[0] for x in boxes.clip(0, 1)]
            logits = np.max([logits, *drawn], axis=0)  # A map often lacks part of an object.
            claims = np.pad(drawn, [(0, 0), *around], constant_values=OUTSIDE)
        if logits.max() <= 0:
            return selection
        subject = np.pad(mask_of(np, logits), around)
        return dataclasses.replace(selection, subject=subject, claims=claims, quality=quality)


def _view(image: Image.Image, window: np.ndarray, side: int) -> Image.Image:
    left, top, right, bottom = (window * np.tile(image.size, 2)).tolist()
    return image.resize((side, side), _BILINEAR, (left, top, right, bottom), reducing_gap=2)
