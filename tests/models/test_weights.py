import keras
import numpy as np
import pytest

from sos_tf.core.errors import DataError
from sos_tf.models.weights import load_weights, named_weights, save_weights


def network(*names):
    """A nested model of layers that are alike in all but name, in this order."""
    inner = keras.Sequential([keras.Input([2]), *(keras.layers.Dense(2, name=x) for x in names)])
    x = keras.Input([2])
    return keras.Model(x, keras.Model(inner.inputs[0], inner.outputs[0], name="heads")(x))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 0), ("float16", 1e-3)])
def test_weights_load_by_name_whatever_the_order_and_past_a_new_layer(dtype, tolerance, tmp_path):
    stored, grown, file = network("a", "b"), network("new", "b", "a"), tmp_path / "x.weights.h5"
    save_weights(stored, file, dtype)
    assert load_weights(grown, file) == ["heads/new"]
    for name in ("heads/a/kernel", "heads/b/kernel"):
        own, expected = (named_weights(x)[name].numpy() for x in (grown, stored))
        np.testing.assert_allclose(own, expected, atol=tolerance, rtol=0)


def test_no_stored_layer_is_dropped_in_silence(tmp_path):
    save_weights(network("a", "b"), file := tmp_path / "x.weights.h5")
    with pytest.raises(DataError, match="holds a layer heads/b"):
        load_weights(network("a"), file)
