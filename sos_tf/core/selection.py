"""What is meant in a photo. Finding, prompting and tracking each make a selection."""

import dataclasses

import numpy as np

from sos_tf.core.geometry import Size
from sos_tf.core.objects import Objects
from sos_tf.core.prompts import Prompt
from sos_tf.core.restoring import resized, restored

DOUBTFUL = 0.9  # A mask of a lower quality deserves a look.
SPECK = 0.0004  # A mask that covers less of its photo is no subject, unless it was asked for.
CELLS = 56  # The side of the grid on which boxes and blobs are compared.


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """Objects with soft masks. Each plane covers the whole photo, at a resolution of its own.

    Attributes:
        subject: float32 [rows, columns] in 0..1: the mask of all the objects, cut at 0.5.
        objects: Their boxes and scores.
        claims: float32 [objects, rows, columns]. A pixel of the subject belongs to the object whose
            claim is highest there. With none, it belongs to the nearest box.
        quality: The subject's predicted IoU, if the outline model drew it.
        prompt: What a person has said so far, if anything.
        alpha: uint8 [height, width]: a person's own mask, which is not refined.
    """

    subject: np.ndarray
    objects: Objects = dataclasses.field(default_factory=Objects)
    claims: np.ndarray | None = None
    quality: float | None = None
    prompt: Prompt | None = None
    alpha: np.ndarray | None = None

    def mask(self, size: Size) -> np.ndarray:
        """float32 [height, width] in 0..1: the subject at any size, not refined."""
        return restored(self.subject, size)

    def owners(self, size: Size) -> np.ndarray:
        """uint8 [height, width]: the object, from 0, that each pixel would belong to."""
        owner = np.zeros(size[::-1], np.uint8)
        if len(self.objects) > 1:
            claims = box_claims(self.objects.boxes) if self.claims is None else self.claims
            best = resized(claims[0], size)
            for number, plane in enumerate(claims[1:], 1):
                own = resized(plane, size)
                owner[own > best] = number
                np.maximum(best, own, out=best)
        return owner

    def ids(self, size: Size) -> np.ndarray:
        """uint8 [height, width]: 0 for the background, and from 1 for the objects, not refined."""
        return np.asarray((self.owners(size) + 1) * (self.mask(size) > 0.5))

    def masked_objects(self, size: Size) -> Objects:
        """The objects with bool masks of any size, not refined."""
        masks = self.ids(size) == np.arange(1, len(self.objects) + 1)[:, None, None]
        return dataclasses.replace(self.objects, masks=masks)


def box_claims(boxes: np.ndarray) -> np.ndarray:
    """[objects, CELLS, CELLS] claims by which a pixel goes to the nearest of the boxes.

    Within several boxes, it goes to the one that it is most central in.
    """
    line = (np.arange(CELLS, dtype=np.float32) + 0.5) / CELLS
    low, high = boxes[:, :2, None], boxes[:, 2:, None]
    outside = np.maximum(low - line, line - high).clip(min=0)
    costs = 30 * outside + np.abs(line - (low + high) / 2) / (high - low + 0.1)
    return -costs[:, 0, None, :] - costs[:, 1, :, None]
