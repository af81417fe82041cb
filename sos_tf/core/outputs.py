"""What models take and give: the contract between networks, exports and the predictor."""

import dataclasses
import json
from typing import Any

from sos_tf.core.errors import DataError
from sos_tf.core.geometry import Size, fit_within

COUNT_LABELS = ("0", "1", "2", "3", "4+")
MANY = 4  # The count that means "4 or more".
MAX_BOXES = 8
MAX_SIDE = 500  # Larger photos are shrunk to this for a full-resolution network.
SERVED_MAX_PIXELS = 64_000_000  # A server makes each full-size map, at about 12 bytes a pixel.
# A network's public outputs. `proposals` is [MAX_BOXES, 5]: xmin, ymin, xmax, ymax in 0..1 and a
# score, best first and not yet limited by the count. `object_logits` is [rows, columns, MAX_BOXES]:
# a salient pixel belongs to the kept proposal whose logit is highest there. `head_map` is
# [rows, columns] in 0..1: whether a place is in the box of a person's or an animal's head.
OUTPUTS = ("scores", "saliency", "proposals", "object_logits", "embedding", "head_map")
# How `object_logits` travel from a server: as one grey PNG of [rows, columns * MAX_BOXES], with
# this many levels to a logit, and 255 for each pixel's highest.
LEVELS_A_LOGIT = 6

_FORMAT_VERSION = 1
_UNCUED_SCORE = 0.3  # What a box needs when the count does not say how many there are.
_CUED_SCORE = 0.005  # What it needs when the count does. Any more would overrule right counts.


def kept_boxes(count: Any, rank: Any, score: Any) -> Any:
    """Which proposals a count keeps: the best N, and for 4+ any other confident ones.

    Written with operators alone, so that it serves NumPy arrays and graph tensors alike.
    """
    return ((rank < count) & (score > _CUED_SCORE)) | ((count >= MANY) & (score > _UNCUED_SCORE))


@dataclasses.dataclass(frozen=True)
class ModelInfo:
    """A model's description, stored as JSON inside every export."""

    name: str
    outputs: tuple[str, ...]
    input_size: Size | None  # None: the photo's own, up to MAX_SIDE.
    fingerprint: str  # Of the trained weights, so all exports of one network share it.
    outlined: bool = False  # Whether the outline model redraws its masks.
    agreed: bool = False  # Whether its graph makes the count and the objects agree.

    def network_size(self, photo: Size) -> Size:
        """The size to which a photo is resized for the network."""
        return self.input_size or fit_within(photo, MAX_SIDE)

    def to_json(self) -> str:
        """The fields, and what a reader without this library needs to know."""
        resize = "to input_size" if self.input_size else f"to a long side of at most {MAX_SIDE}"
        notes = {
            "format_version": _FORMAT_VERSION,
            "labels": COUNT_LABELS,
            "input": f"Upright uint8 RGB, resized {resize} with an antialiased bilinear filter.",
        }
        return json.dumps(dataclasses.asdict(self) | notes, indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> ModelInfo:
        """Reads what `to_json` wrote."""
        fields = json.loads(text)
        if fields["format_version"] > _FORMAT_VERSION:
            raise DataError("This model was exported by a newer sos-tf. Upgrade to load it.")
        size = fields["input_size"]
        outputs = tuple(fields["outputs"])
        outlined = fields.get("outlined", fields["name"] == "glance_fine")  # Older exports lack it.
        size = size and (size[0], size[1])
        agreed = fields.get("agreed", False)
        return cls(fields["name"], outputs, size, fields["fingerprint"], outlined, agreed)
