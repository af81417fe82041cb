import numpy as np
import pytest

from sos_tf.core.errors import DataError
from sos_tf.runtimes import delta


def test_a_file_is_rebuilt_from_its_base_and_from_no_other(tmp_path):
    first, second, own = (np.random.default_rng(seed).bytes(20_000) for seed in range(3))
    base, stored = tmp_path / "base.tflite", tmp_path / "other.delta"
    base.write_bytes(b"head" + second + b"gap" + first)
    content = b"x" + first + own + second + b"tail"
    stored.write_bytes(delta.difference(content, base, [first, second, own, first]))
    assert delta.rebuilt(stored) == content
    assert stored.stat().st_size < 22_000
    base.write_bytes(b"HEAD" + second + b"gap" + first)
    with pytest.raises(DataError, match=r"another base\.tflite"):
        delta.rebuilt(stored)
