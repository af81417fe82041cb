import pytest


@pytest.fixture(scope="session")
def glance_export(made_once):
    """The bundled model's Keras weights, over the hub's backbone, as a SavedModel."""
    return made_once("saved_model_bundled", "export", "--output_dir") / "1"
