"""The best subject that a map offers, for someone who wants one from a photo counted as empty."""

from typing import Any

import numpy as np

from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.proposals import from_map

_FAINTEST = 0.2  # A map that stays below this offers nothing.
# Even a lawn's map has specks. They are no subject if the count all but rules one out.
_SPECKS, _RULED_OUT = 0.02, 0.98  # Their share of the map, and the probability of a count of 0.


def offers_subject(peak: Any, share: Any, none: Any) -> Any:
    """Whether a map offers a subject, for NumPy's scalars and graph tensors alike.

    Args:
        peak: The map's highest level.
        share: How much of the map is above half of that.
        none: The probability of a count of 0.
    """
    return (peak >= _FAINTEST) & ((none <= _RULED_OUT) | (share >= _SPECKS))


def insisting(outputs: Arrays) -> Arrays | None:
    """The outputs with a count of 0 ruled out; None if there is truly no subject."""
    saliency, scores = outputs["saliency"], outputs.get("scores")
    peak = saliency.max()
    if not offers_subject(peak, np.mean(saliency > peak / 2), 0 if scores is None else scores[0]):
        return None
    result = outputs | {"saliency": saliency / peak}
    if scores is not None:
        others = np.append(0, scores[1:] + 1e-9).astype(np.float32)
        result["scores"] = others / others.sum()
    if "proposals" in outputs:  # The network's own are guesses where it saw nothing.
        result["proposals"] = from_map(result["saliency"])
        result.pop("object_logits", None)
    return result
