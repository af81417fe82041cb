"""Objects' masks as polygons, which is what annotation tools let people correct."""

import functools

import contourpy
import numpy as np
from PIL import Image

from sos_tf.images import Photo, fit_within
from sos_tf.labels.segments import area
from sos_tf.prediction import Prediction

_SIDE = 1280  # Edges are refined at this size at most: nobody corrects a finer polygon.
_TOLERANCE = 0.7  # How far a polygon may stray from the mask's edge, in pixels at that size.
_SPECK = 0.002  # Parts and holes below this share of an object's largest part are left out.


def object_polygons(prediction: Prediction) -> list[np.ndarray]:
    """For each of `boxes`, one [points, 2] polygon of its mask, in shares of the photo.

    Its parts are joined, since tools take each polygon for an object. An object with no visible
    pixel gets its box.
    """
    if not (boxes := prediction.boxes):
        return []
    ids = np.asarray(_reduced(prediction).object_ids)
    found = []
    for number, (left, top, right, bottom, _) in enumerate(boxes, 1):
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        parts = [part / ids.shape[::-1] for part in trace(ids == number)]
        found.append(joined(parts) if parts else corners / prediction.photo.size)
    return found


def _reduced(prediction: Prediction) -> Prediction:
    photo = prediction.photo
    if (size := fit_within(photo.size, _SIDE)) == photo.size:
        return prediction
    image = photo.rgb(size, managed=False)
    if (opacity := photo.opacity()) is not None:
        image.putalpha(Image.fromarray(opacity).resize(size, Image.Resampling.BILINEAR))
    reduced = Prediction(prediction.path, (Photo(image), prediction.outputs))
    return reduced if prediction.selection is None else reduced.with_selection(prediction.selection)


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """A float [points, 2] polygon of x and y for each part of a bool [height, width] mask.

    Neither COCO nor YOLO has holes, so a cut of no width joins each to its part's outline.
    """
    if not (extent := Image.fromarray(mask).getbbox()):
        return []
    left, top, right, bottom = extent
    lines = contourpy.contour_generator(z=np.pad(mask[top:bottom, left:right], 1).astype(float))
    shapes = [
        [ring[:-1] + np.subtract((left, top), 0.5) for ring in np.split(points, offsets[1:-1])]
        for points, offsets in zip(*lines.filled(0.5, 2), strict=True)
    ]
    least = _SPECK * max(area(outline) for outline, *_ in shapes)
    kept = [[_simplified(ring) for ring in rings if area(ring) >= least] for rings in shapes]
    return [joined(rings) for rings in kept if rings]


def joined(polygons: list[np.ndarray]) -> np.ndarray:
    """One [points, 2] polygon, which crosses to each of the others and back where it is nearest."""
    return functools.reduce(_bridged, polygons)


def _bridged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances = np.square(first[:, None] - second).sum(axis=-1)
    near, far = divmod(int(distances.argmin()), len(second))
    return np.concatenate([first[: near + 1], second[far:], second[: far + 1], first[near:]])


def _simplified(ring: np.ndarray) -> np.ndarray:
    """By Douglas and Peucker's method. A ring that is too thin for it stays as it is."""
    points = np.append(ring, ring[:1], axis=0) @ (1, 1j)
    kept, spans = [0], [(0, len(ring))]
    while spans:
        start, end = spans.pop()
        offsets, chord = points[start : end + 1] - points[start], points[end] - points[start]
        along = ((offsets * chord.conjugate()).real / (abs(chord) ** 2 or 1)).clip(0, 1)
        distances = np.abs(offsets - along * chord)
        if distances.max() > _TOLERANCE:
            kept.append(farthest := start + int(distances.argmax()))
            spans += [(start, farthest), (farthest, end)]
    return ring[sorted(kept)] if len(kept) > 2 else ring
