import numpy as np
import py_sod_metrics
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn import metrics

from sos_tf.core.objects import Objects
from sos_tf.evaluation.boxes import Comparison, box_metrics
from sos_tf.evaluation.counts import average_precision, count_metrics
from sos_tf.evaluation.maps import MapMetrics

seeds = st.integers(0, 10**6)


@given(seeds)
def test_ap_is_the_eleven_point_mean_of_scikit_learns_curve(seed):
    rng = np.random.default_rng(seed)
    relevant = rng.permutation(np.arange(40) < 10)  # Ten, so that recall lands on each point.
    scores = np.round(rng.random(40) + relevant / 3, 1)  # With ties.
    precision, recall, _ = metrics.precision_recall_curve(relevant, scores)
    points = [precision[:-1][recall[:-1] >= k / 10 - 1e-9].max() for k in range(11)]
    assert average_precision(scores, relevant) == pytest.approx(np.mean(points))


def test_count_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    counts = rng.choice([0, 1, 2, 4], 200)
    scores = rng.random((200, 5)) + np.eye(5)[counts] / 2
    result, called = count_metrics(scores, counts, resamples=100), scores.argmax(axis=1)
    assert result["confusion"] == metrics.confusion_matrix(counts, called).tolist()
    assert result["accuracy"] == metrics.accuracy_score(counts, called)
    assert np.isnan(result["ap"][3])
    assert result["mean_ap_interval"][0] < result["mean_ap"] < result["mean_ap_interval"][1]


def random_pair(rng):
    field = ndimage.gaussian_filter(rng.normal(size=(24, 32)), 3)
    mask = field > np.quantile(field, rng.uniform(0.3, 0.9))
    levels = np.clip(40 + 120 * mask + rng.normal(0, 40, mask.shape), 0, 230).astype(np.uint8)
    return levels, mask


@given(seeds)
@pytest.mark.filterwarnings("ignore:This class will be removed")
def test_maps_match_pysodmetrics(seed):
    rng, ours = np.random.default_rng(seed), MapMetrics()
    f, s, mae = py_sod_metrics.Fmeasure(), py_sod_metrics.Smeasure(), py_sod_metrics.MAE()
    pairs = [random_pair(rng) for _ in range(3)]
    for levels, mask in [*pairs, (pairs[0][0], np.zeros((24, 32), bool))]:
        ours.add(levels / 255, mask)
        for theirs in (f, s, mae):
            theirs.step(levels / 255, mask, normalize=False)
    result, curves = ours.result(), f.get_results()
    precision, recall = curves["pr"]["p"], curves["pr"]["r"]
    assert result["max_f"] == pytest.approx(
        np.max(1.3 * precision * recall / (0.3 * precision + recall + 1e-12))
    )
    assert result["max_f_per_image"] == pytest.approx(curves["fm"]["curve"].max())
    assert result["s_measure"] == pytest.approx(s.get_results()["sm"])
    assert result["mae"] == pytest.approx(mae.get_results()["mae"])


@given(seeds)
def test_auc_matches_scikit_learn(seed):
    (levels, mask), ours = random_pair(np.random.default_rng(seed)), MapMetrics()
    ours.add(levels / 255, mask)
    assert ours.result()["auc"] == pytest.approx(
        metrics.roc_auc_score(mask.ravel(), levels.ravel())
    )


def test_table_7_by_hand():
    left, right = [0, 0, 0.4, 1], [0.6, 0, 1, 1]
    photos = [
        ([[*left, 0.9], [*left, 0.8]], 1, Objects([left])),  # A repeat.
        ([[*left, 0.7], [*right, 0.3]], 1, Objects([left, right])),
        ([[*left, 0.6]], 0, Objects()),
    ]
    table = box_metrics([Comparison(Objects.from_proposals(np.array(p)), *x) for p, *x in photos])
    assert table["all"]["no_cue"] == {"precision": 3 / 5, "recall": 1, "f": 0.75}
    assert table["all"]["predicted_count"] == {"precision": 1, "recall": 2 / 3, "f": 0.8}
    assert table["all"]["true_count"]["f"] == 1
    assert table["with_objects"]["no_cue"]["precision"] == 3 / 4
