"""How many prominent objects a photo holds, and where.

model = sos_tf.load()
p = model.predict("dogs.jpg")
p.count, p.objects, p.mask
"""

import importlib
from typing import TYPE_CHECKING, Any

from sos_tf.errors import DataError, ImageError, NoSubjectError, SosError, UsageError

if TYPE_CHECKING:
    from sos_tf.inference.loading import load
    from sos_tf.inference.prediction import Box, Prediction, SalientObject
    from sos_tf.inference.predictor import Model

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
    "Model": "predictor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sos_tf' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sos_tf.inference.{_HOMES[name]}"), name)
