import keras
import numpy as np
import pytest
import tensorflow as tf

from sos_tf.exporting.rewrites import fused, leaves, with_constants
from sos_tf.models.transformer import transformer_block
from tests.support import difference, save_untrained


@pytest.mark.parametrize(("in_bfloat16", "least", "most"), [(False, -1, 1e-6), (True, 1e-5, 0.01)])
def test_fused_layers_compute_what_they_did(in_bfloat16, least, most):
    keras.utils.set_random_seed(0)
    tokens = keras.Input((5, 8))
    block = keras.Model(
        tokens, transformer_block(tokens, "a", heads=2, hidden=16, activation="gelu")
    )
    x = np.random.default_rng(0).normal(size=(3, 5, 8)).astype(np.float32)
    expected, dense = block(x), [layer for layer in leaves(block) if layer.weights]
    with fused(block, dense if in_bfloat16 else []):
        function = with_constants(block, [] if in_bfloat16 else dense)
        traced = tf.function(function).get_concrete_function(tf.TensorSpec((None, 5, 8)))
    assert least < difference(traced(x), expected) < most
    assert not traced.variables
    (erf,) = (op for op in traced.graph.get_operations() if op.type == "Erf")
    assert erf.inputs[0].op.inputs[0].op.type == "BiasAdd"
    np.testing.assert_array_equal(block(x), expected)


def test_variants_that_do_not_apply_are_refused(cli, tmp_path):
    export = [
        "export",
        f"--model={save_untrained(tmp_path / 'a.keras')}",
        f"--output_dir={tmp_path}",
    ]
    for variant, cause in [("bfloat16", "transformer backbone"), ("int8", "float32, bfloat16")]:
        status, _, error = cli(*export, f"--variant={variant}")
        assert (status, cause in error) == (2, True)
