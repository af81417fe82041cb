"""Where a converted SigLIP model's files are kept."""

from pathlib import Path

import platformdirs

_FILES = ("photos.tflite", "text.tflite", "tokens.npy", "spiece.model", "info.json")
PHOTO_TOWER, TEXT_TOWER, TOKENS, PIECES, INFO = _FILES
_FORMAT_VERSION = 1  # Of the converted files. It is in their folder's name.
PUBLISHED = "google/siglip-base-patch16-224"


def cache_folder(fingerprint: str) -> Path:
    """Where a model's converted files are."""
    cache = platformdirs.user_cache_path("sos-tf", appauthor=False)
    return cache / f"siglip-v{_FORMAT_VERSION}-{fingerprint}"


def is_converted(fingerprint: str) -> bool:
    """Whether all of them are there."""
    return all((cache_folder(fingerprint) / name).exists() for name in _FILES)
