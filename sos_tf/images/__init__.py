"""The one image reader: anything a user has becomes upright 8-bit RGB."""

from sos_tf.core.geometry import Size, Window, fit_within
from sos_tf.images.limits import MAX_PIXELS
from sos_tf.images.masks import read_map, read_mask
from sos_tf.images.photo import BACKGROUND, Photo, encode
from sos_tf.images.stored import DRAFT_MARGIN, ImageSource

__all__ = [
    "BACKGROUND",
    "DRAFT_MARGIN",
    "MAX_PIXELS",
    "ImageSource",
    "Photo",
    "Size",
    "Window",
    "encode",
    "fit_within",
    "read_map",
    "read_mask",
]
