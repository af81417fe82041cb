import numpy as np
import pytest

from sos_tf.core.outputs import ModelInfo
from sos_tf.core.selection import SPECK
from sos_tf.model import Model
from sos_tf.selecting.agreement import agreed_photo
from tests.scenes import disc_outputs, random_outputs

LEFT, RIGHT, DOT = (0.25, 0.5, 0.2), (0.75, 0.5, 0.2), (0.5, 0.1, 0.008)


def predicted(outputs):
    def runtime(pixels, threads):
        return outputs

    runtime.info = ModelInfo("given", tuple(outputs), (8, 8), "0")
    return Model([runtime]).predict(np.zeros((224, 224, 3), np.uint8))


def test_any_count_comes_with_its_objects_and_none_is_a_speck():
    counts = set()
    for seed in range(60):
        outputs = random_outputs(seed)
        p = predicted(outputs)
        counts.add((outputs["scores"].argmax(), p.count))
        assert min(len(p.boxes), 4) == p.count == p.scores.argmax()
        assert p.scores.sum() == pytest.approx(1) and p.scores.min() >= 0
        assert [x.score for x in p.boxes] == sorted((x.score for x in p.boxes), reverse=True)
        assert (p.coarse_objects((224, 224)).masks.mean(axis=(1, 2)) > SPECK / 2).all()
        for name, again in agreed_photo(p.outputs).items():
            np.testing.assert_array_equal(again, p.outputs[name])
    assert {(n, n) for n in range(5)} | {(4, 3), (2, 1)} <= counts


def test_a_sure_count_takes_a_doubtful_proposal():
    p = predicted(disc_outputs([LEFT, RIGHT], [0.8, 0.04], [0, 0.01, 0.99, 0, 0]))
    assert (len(p.boxes), p.scores[2]) == (2, np.float32(0.99))


def test_the_next_proposal_takes_a_specks_place_with_its_own_mask():
    p = predicted(disc_outputs([LEFT, DOT, RIGHT], [0.8, 0.7, 0.1], [0, 0, 1, 0, 0]))
    assert [x.score for x in p.boxes] == pytest.approx([0.8, 0.1])
    assert p.coarse_objects((100, 100)).masks[:, 50, [25, 75]].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("discs", "count"), [([DOT], 0), ([LEFT], 1), ([DOT, LEFT, RIGHT], 2)])
def test_a_count_with_too_few_objects_falls_and_shows_its_doubt(discs, count):
    p = predicted(disc_outputs(discs, [0.8] * len(discs), [0, 0, 0, 0, 1]))
    assert p.count == len(p.boxes) == count
    assert 0.5 < p.scores[count] < 0.6
