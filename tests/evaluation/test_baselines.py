import types

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from sos_tf.evaluation import baselines, channels
from sos_tf.evaluation.counts import mean_ap
from sos_tf.images import encode
from sos_tf.labels.items import Item


def stripes(turned):
    waves = np.tile(np.uint8(128 + 100 * np.sin(np.arange(256) / 3)), (256, 1))
    return encode(Image.fromarray(waves.T if turned else waves), "PNG")


def test_features_have_the_papers_sizes_and_follow_orientation():
    for describe, shape, quarter_turn in [
        (baselines.gist, (4, 8, 16), 4),  # Scales, orientations in half a turn, cells.
        (baselines.dense_sift, (64 * 16, 8, 1), 2),  # Bins, orientations in a whole turn.
    ]:
        upright, turned = (describe(stripes(t)).reshape(shape).sum(axis=(0, 2)) for t in (0, 1))
        assert upright.argmax() % (2 * quarter_turn) == 0
        assert turned.argmax() % (2 * quarter_turn) == quarter_turn
    assert baselines.pyramid(np.ones((30, 40), np.float32)).tolist() == [1] * 320


@pytest.mark.parametrize("name", ["HOG", "GIST", "SIFT+IVF"])
def test_each_svm_tells_noisy_stripes_apart_by_their_direction(name):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:64, :64]
    records = []
    for count in np.arange(40) % 5:
        phase = x * np.cos(count * np.pi / 5) + y * np.sin(count * np.pi / 5) + rng.uniform(0, 7)
        levels = np.uint8(128 + 60 * np.sin(phase) + rng.uniform(-50, 50, x.shape))
        item = Item("", encode(Image.fromarray(levels), "PNG"))
        records.append(types.SimpleNamespace(count=count, item=lambda item=item: item))
    assert mean_ap(baselines.svm_scores(name, records[:30], records[30:]), np.arange(10) % 5) > 0.9


def test_channel_similarity_is_spearmans():
    rng = np.random.default_rng(0)
    original = rng.normal(size=(60, 5)).clip(0)
    tuned = np.column_stack([original[:, 2] ** 3, rng.normal(size=60).clip(0), np.zeros(60)])
    expected = max(stats.spearmanr(tuned[:, 1], old).statistic for old in original.T)
    np.testing.assert_allclose(channels.similarities(tuned, original), [1, expected, np.nan])
