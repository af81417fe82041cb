import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_tf.core.errors import DataError
from sos_tf.core.objects import COLOURS, Objects
from sos_tf.core.outputs import MAX_BOXES

BOX = [[0, 0, 0.5, 0.5]]


@pytest.mark.parametrize(
    "fields",
    [
        {"boxes": [[0, 0, 1]]},
        {"boxes": [[0, 0, 40, 30]]},
        {"boxes": [[0.5, 0, 0.4, 1]]},
        {"boxes": [[0, 0, np.nan, 1]]},
        {"boxes": BOX, "scores": np.ones(2)},
        {"boxes": BOX, "scores": np.array([np.nan])},
        {"boxes": BOX, "masks": np.ones((1, 2, 2))},
        {"boxes": BOX, "masks": np.ones((2, 2), bool)},
        {"boxes": BOX, "categories": ("a", "b")},
    ],
)
def test_wrong_shapes_and_units_are_refused(fields):
    with pytest.raises(DataError):
        Objects(**fields)


@given(*[st.integers(1, 20000)] * 2, st.randoms())
def test_pixels_survive_the_round_trip(width, height, random):
    (left, right), (top, bottom) = (sorted(random.sample(range(s + 1), 2)) for s in (width, height))
    objects = Objects.from_pixels([[left, top, right, bottom]], (width, height))
    assert objects.pixel_boxes((width, height)).tolist() == [[left, top, right, bottom]]


def test_picking_keeps_the_fields_together():
    masks = np.array([[[1, 1, 0]], [[0, 1, 1]]], bool)
    objects = Objects([*BOX, [0, 0, 1, 1]], np.array([0.1, 0.2]), masks, ("cup", "dog"))
    ordered = objects.largest_first()
    assert (ordered.scores.tolist(), ordered.categories) == ([0.2, 0.1], ("dog", "cup"))
    assert (objects.ids().tolist(), ordered.ids().tolist()) == ([[1, 0, 2]], [[2, 0, 1]])
    assert objects[objects.scores > 0.15].categories == ("dog",)


def test_every_box_has_a_colour_of_its_own():
    assert len(set(COLOURS)) == MAX_BOXES
