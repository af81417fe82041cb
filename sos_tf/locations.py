"""Where the package's own files are, and what those of exports and runs are called."""

from pathlib import Path

BUNDLED = Path(__file__).parent / "bundled"
EXAMPLE_PHOTOS = BUNDLED / "examples"
DEFAULT_MODEL = "glance"
MODEL_INFO = "sos_tf.json"  # Its name inside a .tflite file, and in a SavedModel's assets.extra.
RUN_FILE, RUN_MODEL = "run.json", "model.keras"


def bundled_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(path.stem for path in BUNDLED.glob("*.tflite"))


def model_path(name: str) -> Path:
    """The .tflite file of a bundled model's name; otherwise the path that was given."""
    return BUNDLED / f"{name}.tflite" if name in bundled_models() else Path(name).expanduser()
