"""How many prominent objects a photo holds, and where.

model = sos_tf.load()
p = model.predict("dogs.jpg")
p.count, p.objects, p.mask
"""

import importlib
from typing import TYPE_CHECKING, Any

from sos_tf.core.errors import DataError, ImageError, NoSubjectError, SosError, UsageError

if TYPE_CHECKING:
    from sos_tf.loading import load
    from sos_tf.model import Model
    from sos_tf.prediction import Box, Prediction, SalientObject

__all__ = [
    "Box",
    "DataError",
    "ImageError",
    "Model",
    "NoSubjectError",
    "Prediction",
    "SalientObject",
    "SosError",
    "UsageError",
    "load",
]

# Imported on first use, so that `sos-tf --help` loads no NumPy.
_HOMES = {
    "load": "loading",
    "Box": "prediction",
    "Prediction": "prediction",
    "SalientObject": "prediction",
    "Model": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sos_tf' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sos_tf.{_HOMES[name]}"), name)
