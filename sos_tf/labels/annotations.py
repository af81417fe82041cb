"""From a photo's labelled objects to its count, boxes and mask."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence

import numpy as np

from sos_tf.core.errors import UsageError
from sos_tf.core.geometry import area
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY
from sos_tf.labels.items import Annotation, Item

_log = logging.getLogger(__name__)


def annotated(item: Item, annotations: Iterable[Annotation]) -> Item:
    """The item with these objects, largest first, and their count. A crowd makes that 4+.

    A box with no area, as a stray click leaves, is no object. One over the edge is cut to it.
    """
    given = list(annotations)
    drawn = np.reshape([each.box for each in given], (-1, 4))
    boxes, is_kept = drawn.clip(0, 1), is_on_photo(drawn, item.name)
    order = [i for i in np.argsort(-area(boxes), kind="stable") if is_kept[i]]
    single = [i for i in order if not given[i].is_crowd]
    objects = Objects(boxes[single], categories=tuple(given[i].category for i in single))
    count = MANY if len(single) < len(order) else min(len(single), MANY)
    return dataclasses.replace(
        item,
        count=count,
        objects=objects if objects or not count else None,
        annotations=tuple(given[i] for i in order),
    )


def is_on_photo(boxes: np.ndarray, place: str) -> np.ndarray:
    """Which of [n, 4] boxes in shares cover some of the photo. One that lies beside it is named."""
    covers = area(boxes.clip(0, 1)) > 0
    if (~covers & (area(boxes) > 0)).any():
        _log.warning("%s: left out an object that lies outside the photo", place)
    return covers


def with_count(item: Item) -> Item:
    """The item, with the count that follows from its boxes if it has no other."""
    if item.count is not None or item.objects is None:
        return item
    return dataclasses.replace(item, count=min(len(item.objects), MANY))


def with_categories(items: list[Item], categories: Sequence[str]) -> list[Item]:
    """The items with only the objects of `categories`, in any case, and the counts of those.

    A photo whose objects are not known is left out.
    """
    known = [(item, _annotations(item)) for item in items if _is_known(item)]
    names = {each.category for _, annotations in known for each in annotations} - {""}
    wanted = {name.casefold() for name in categories}
    if missing := sorted(wanted - {name.casefold() for name in names}):
        choice = f"There are {', '.join(sorted(names))}" if names else "The labels name none"
        raise UsageError(f"No object has the category {missing[0]!r}. {choice}.")
    chosen = []
    for item, annotations in known:
        kept = [each for each in annotations if each.category.casefold() in wanted]
        mask = item.mask if len(kept) == len(annotations) else None  # It shows them all.
        chosen.append(annotated(dataclasses.replace(item, mask=mask), kept))
    return chosen


def _is_known(item: Item) -> bool:
    return item.objects is not None or bool(item.annotations)


def _annotations(item: Item) -> Sequence[Annotation]:
    if item.annotations or not item.objects:
        return item.annotations
    names = item.objects.categories or ("",) * len(item.objects)
    return list(map(Annotation, map(tuple, item.objects.boxes.tolist()), names, strict=True))
