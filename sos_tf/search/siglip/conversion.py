"""Fetches a SigLIP model and converts it, once, into the files that `model.py` runs."""

import functools
import hashlib
import json
import logging
from pathlib import Path

import numpy as np
import safetensors
import sentencepiece

from sos_tf.core.errors import DataError
from sos_tf.core.files import replacing, write_whole
from sos_tf.search.siglip import cache, towers

_FILES = _CONFIG, _WEIGHTS, _PIECES = "config.json", "model.safetensors", "spiece.model"
_REVISION, _MEGABYTES = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 813
_DEFAULT_DEPTH = 12  # Of layers, and of heads, where config.json is silent.
_log = logging.getLogger(__name__)


def convert(source: str) -> str:
    """Converts `cache.PUBLISHED`, or a folder in its layout. Returns the weights' fingerprint."""
    folder = _download() if source == cache.PUBLISHED else Path(source)
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise DataError(f"{folder} is not a SigLIP model: it lacks {', '.join(missing)}.")
    with (folder / _WEIGHTS).open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if not cache.is_converted(fingerprint):
        try:
            _write(folder, cache.cache_folder(fingerprint))
        except (
            safetensors.SafetensorError,
            KeyError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise DataError(f"{folder} is damaged, or is not a SigLIP model ({error}).") from error
    return fingerprint


def _download() -> Path:
    import huggingface_hub

    if not huggingface_hub.try_to_load_from_cache(cache.PUBLISHED, _WEIGHTS, revision=_REVISION):
        _log.info("Downloading %s (%d MB), once.", cache.PUBLISHED, _MEGABYTES)
    try:
        files = [
            huggingface_hub.hf_hub_download(cache.PUBLISHED, name, revision=_REVISION)
            for name in _FILES
        ]
    except Exception as error:  # The hub's client raises many kinds.
        raise DataError(
            f"Cannot download {cache.PUBLISHED} ({error}). Put {', '.join(_FILES)} from "
            f"https://huggingface.co/{cache.PUBLISHED}/tree/{_REVISION} in a folder, and run "
            "`sos-tf index` with --text_model=FOLDER."
        ) from error
    return Path(files[0]).parent


def _tensor(folder: Path, prefix: str, name: str) -> np.ndarray:
    # Opened for each tensor, or every page of the file would stay in memory.
    with safetensors.safe_open(folder / _WEIGHTS, "np") as file:
        return np.asarray(file.get_tensor(prefix + name), np.float32)


def _write(folder: Path, converted: Path) -> None:
    config, tensor = json.loads((folder / _CONFIG).read_bytes()), functools.partial(_tensor, folder)
    pieces = (folder / _PIECES).read_bytes()
    sentencepiece.SentencePieceProcessor(model_proto=pieces)  # Refuses a damaged one.
    for part, build, name in (
        ("vision", towers.photo_tower, cache.PHOTO_TOWER),
        ("text", towers.text_tower, cache.TEXT_TOWER),
    ):
        sizes = ("num_hidden_layers", "num_attention_heads")
        layers, heads = (config[f"{part}_config"].get(size, _DEFAULT_DEPTH) for size in sizes)
        weights = functools.partial(tensor, f"{part}_model.")
        write_whole(converted / name, build(weights, layers, heads))
    write_whole(converted / cache.PIECES, pieces)
    vision, text = "vision_model.embeddings.", "text_model.embeddings."
    with replacing(converted / cache.TOKENS) as temporary:
        np.save(temporary, tensor(text, "token_embedding.weight").astype(np.float16))
    info = {
        "patch": tensor(vision, "patch_embedding.weight").shape[-1],
        "grid": round(len(tensor(vision, "position_embedding.weight")) ** 0.5),
        "length": len(tensor(text, "position_embedding.weight")),
        "scale": np.exp(tensor("", "logit_scale")).item(),
        "bias": tensor("", "logit_bias").item(),
    }
    write_whole(converted / cache.INFO, json.dumps(info).encode())
