import pytest

from sos_tf.cli import main


@pytest.fixture(scope="session")
def glance_export(tmp_path_factory):
    """The bundled model's Keras weights, over the hub's backbone, as a SavedModel."""
    folder = tmp_path_factory.mktemp("exports")
    assert main(["export", f"--output_dir={folder}"]) == 0
    return folder / "1"
