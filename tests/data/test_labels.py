import collections
import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sos_tf.core.objects import Objects
from sos_tf.data import labels, prominence, sampling
from sos_tf.data.records import Record


def record(*objects, count=None):
    listed = Objects([o[1:] for o in objects], categories=tuple(o[0] for o in objects))
    return Record("", "", "", 0, 0, count, listed, None)


@pytest.mark.parametrize(
    ("objects", "salient"),
    [
        ([("dog", 0.1, 0.1, 0.45, 0.9), ("cat", 0.5, 0.1, 0.9, 0.8)], {"dog", "cat"}),
        ([("bird", 0.9, 0.9, 1, 1), ("dog", 0, 0, 0.8, 0.9)], {"dog"}),
        ([("chair", 0, 0.7, 0.2, 1)], set()),
    ],
)
def test_boxes_give_a_count_and_the_salient_objects(objects, salient):
    sample = labels.by_prominence(record(*objects))
    assert (sample.fewest, sample.most, sample.salient) == (len(salient), len(salient), True)
    assert set(sample.objects.categories) == salient


def test_the_count_follows_from_boxes_alone():
    sample = labels.labelled(record(("cup", 0, 0, 0.1, 0.1), ("dog", 0.2, 0.2, 1, 1)))
    assert (sample.fewest, sample.most, sample.objects.categories) == (2, 2, ("dog", "cup"))


def test_an_unclear_photo_gives_no_label():
    assert labels.by_prominence(record(("chair", 0.1, 0.1, 0.9, 0.9))) is None


def test_a_count_of_zero_does_not_label_the_map():
    assert not labels.counted(record(("chair", 0, 0, 1, 1)), 0).has_mask


@given(st.lists(st.floats(0, 1), min_size=1, max_size=7))
def test_count_scores_are_the_distribution_of_a_sum(chances):
    exact = np.ones(1)
    for chance in chances:
        exact = np.convolve(exact, [1 - chance, chance])
    exact = np.pad(exact, (0, 5))
    expected = [*exact[:4], exact[4:].sum()]
    np.testing.assert_allclose(prominence.count_scores(np.array(chances)), expected, atol=1e-9)


def test_the_weights_are_those_fitted_and_agree_with_people_on_other_photos(real_counts):
    folder, rows = next(iter(real_counts)).parent.parent, collections.defaultdict(list)
    with (folder / "objects.csv").open() as file:
        for row in csv.DictReader(file):
            rows[folder / row["image"]].append(row)
    names = [path.relative_to(folder).as_posix() for path in real_counts]
    folds, parts = sampling.folds(names, list(real_counts.values()), 5), ([], [])
    for (path, count), fold in zip(real_counts.items(), folds, strict=True):
        if own := rows[path]:
            boxes = [[float(row[k]) for k in ("xmin", "ymin", "xmax", "ymax")] for row in own]
            categories = [row["category"] for row in own]
            objects = Objects.from_pixels(boxes, Image.open(path).size, categories)
            parts[int(fold == 0)].append((objects, count))
    fitted = prominence.fit(*map(list, zip(*parts[0], strict=True)))
    assert fitted == pytest.approx(prominence.WEIGHTS, abs=0.05)
    agrees = [
        prominence.count_scores(prominence.ranked(o).scores).argmax() == n for o, n in parts[1]
    ]
    assert np.mean(agrees) > 0.85
