"""The best subject that a map offers, for someone who wants one from a photo counted as empty."""

import numpy as np

from sos_tf.inference.proposals import from_map
from sos_tf.inference.runtime import Arrays

_FAINTEST = 0.2  # A map that stays below this offers nothing.
# Even a lawn's map has specks. They are no subject if the count all but rules one out.
_SPECKS, _RULED_OUT = 0.02, 0.98  # Their share of the map, and the probability of a count of 0.


def insisting(outputs: Arrays) -> Arrays | None:
    """The outputs with a count of 0 ruled out; None if there is truly no subject."""
    saliency, scores = outputs["saliency"], outputs.get("scores")
    if saliency.max() < _FAINTEST:
        return None
    result = outputs | {"saliency": saliency / saliency.max()}
    if scores is not None:
        if scores[0] > _RULED_OUT and np.mean(result["saliency"] > 0.5) < _SPECKS:
            return None
        others = np.append(0, scores[1:] + 1e-9).astype(np.float32)
        result["scores"] = others / others.sum()
    if "proposals" in outputs:  # The network's own are guesses where it saw nothing.
        result["proposals"] = from_map(result["saliency"])
        result.pop("object_logits", None)
    return result
