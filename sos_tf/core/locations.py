"""Where the package's own files are, and what those of exports and runs are called."""

from pathlib import Path

from sos_tf.core.files import expanded

BUNDLED = Path(__file__).parents[1] / "bundled"
EXAMPLE_PHOTOS = BUNDLED / "examples"
MATTING_NETWORKS = MATTING_BASE, MATTING_REFINER = "matting_base", "matting_refiner"
OUTLINE = "outline"
MASK_NETWORKS = (
    *MATTING_NETWORKS,
    OUTLINE,
)  # They work on a mask, and cannot look at a photo alone.
DEFAULT_MODEL = "glance"
MODEL_INFO = "sos_tf.json"  # Its name inside a .tflite file, and in a SavedModel's assets.extra.
RUN_FILE, RUN_MODEL = "run.json", "model.keras"


def _bundled_files() -> dict[str, Path]:
    return {path.stem: path for kind in ("tflite", "delta") for path in BUNDLED.glob(f"*.{kind}")}


def bundled_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(_bundled_files())


def bundled_folder(name: str) -> Path:
    """Where a bundled network's files are."""
    folders = dict.fromkeys(MATTING_NETWORKS, "matting") | {OUTLINE: OUTLINE}
    return BUNDLED / folders.get(name, "")


def model_path(name: str) -> Path:
    """The file of a bundled model's name; otherwise the path that was given."""
    return _bundled_files().get(name) or expanded(name)
