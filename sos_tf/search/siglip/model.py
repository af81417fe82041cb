"""Embeds photos and text with a converted SigLIP model."""

import json
import re
import string
from collections.abc import Callable

import numpy as np
import sentencepiece
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.images import Photo
from sos_tf.runtimes.base import default_threads
from sos_tf.runtimes.litert import Interpreters
from sos_tf.search.siglip import cache

_DECODED_SIDE = 500  # Larger photos are first shrunk to this, which lets a JPEG decode sooner.


class Siglip:
    """A text model. Each tower is loaded only when it is used.

    Args:
        source: `cache.PUBLISHED`, or a folder in its layout. It is read only if it is not cached.
        fingerprint: Of the weights that are expected there, if known.
    """

    def __init__(self, source: str, fingerprint: str | None = None) -> None:
        if fingerprint is None or not cache.is_converted(fingerprint):
            from sos_tf.search.siglip.conversion import convert

            expected, fingerprint = fingerprint, convert(source)
            if expected not in (None, fingerprint):
                raise DataError(
                    f"{source} no longer holds the text model that made this index. "
                    "Run `sos-tf index` with --text_model to use the new one."
                )
        self.source, self.fingerprint = source, fingerprint
        self._folder = cache.cache_folder(fingerprint)
        self._info = json.loads((self._folder / cache.INFO).read_bytes())

    def photo_embedder(self, threads: int) -> Callable[[Photo], np.ndarray]:
        """What gives a photo's [width] unit vector. Several threads may call it at once."""
        tower = Interpreters((self._folder / cache.PHOTO_TOWER).read_bytes(), threads)
        grid, patch = self._info["grid"], self._info["patch"]
        side = grid * patch

        def embed(photo: Photo) -> np.ndarray:
            width, height = (min(n, max(_DECODED_SIDE, 2 * side)) for n in photo.size)
            image = photo.rgb((width, height)).resize((side, side), Image.Resampling.BICUBIC)
            pixels = np.asarray(image, np.float32) / 127.5 - 1
            patches = pixels.reshape(grid, patch, grid, -1).swapaxes(1, 2).reshape(grid * grid, -1)
            return _unit(tower.run({"image": patches[None]}, threads)["embedding"][0])

        return embed

    def tokens(self, text: str) -> list[int]:
        """As the model was trained: lower case, no punctuation, and padded with the end mark."""
        pieces = sentencepiece.SentencePieceProcessor(
            model_proto=(self._folder / cache.PIECES).read_bytes()
        )
        plain = " ".join(re.sub(f"[{re.escape(string.punctuation)}]", "", text.lower()).split())
        found: list[int] = pieces.encode(plain)[: self._info["length"] - 1]
        return found + [pieces.eos_id()] * (self._info["length"] - len(found))

    def embed_text(self, text: str) -> np.ndarray:
        """A text's [width] unit vector."""
        rows = np.load(self._folder / cache.TOKENS, mmap_mode="r")[self.tokens(text)]
        tower = Interpreters(
            (self._folder / cache.TEXT_TOWER).read_bytes(), threads := default_threads()
        )
        return _unit(tower.run({"image": np.asarray([rows], np.float32)}, threads)["embedding"][-1])

    def logits(self, cosines: np.ndarray) -> np.ndarray:
        """For [photos] cosines, the log-odds that the text is each photo's exact caption."""
        return np.asarray(cosines * self._info["scale"] + self._info["bias"])


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / np.linalg.norm(vector))
