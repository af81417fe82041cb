"""What a clip is read from, and what its readers give."""

import os
from fractions import Fraction
from typing import NamedTuple

from sos_tf.images.photo import Photo

ClipSource = str | os.PathLike[str] | bytes


class Frame(NamedTuple):
    """A picture as a player shows it, from `start` for `duration` seconds."""

    photo: Photo
    start: Fraction
    duration: Fraction
