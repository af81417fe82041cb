"""The rule for results, for a pipeline's shards on any of Beam's file systems.

JSONL has no room for a mark, so a hidden list beside the shards holds their origin and checksums.
"""

import contextlib
import glob
import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems

from sos_tf.core.errors import TakenError, UsageError
from sos_tf.saving.marks import MAX_DIGESTS
from sos_tf.saving.origin import Origin

ROWS, ERRORS = "rows", "errors"
_LIST = ".sos-tf-shards.json"


def matches(pattern: str) -> dict[str, int]:
    """The size of each path that matches."""
    if not FileSystems.get_scheme(pattern):  # Beam would walk the tree, and end at a bad link.
        return {path: Path(path).lstat().st_size for path in glob.glob(pattern)}  # noqa: PTH207
    try:
        return {x.path: x.size_in_bytes for x in FileSystems.match([pattern])[0].metadata_list}
    except (BeamIOError, ValueError) as error:
        raise UsageError(f"Cannot list {pattern}: {error}") from error


def shards(folder: str, names: Iterable[str] = (ERRORS, ROWS)) -> dict[str, int]:
    """The size of each NAME-*.jsonl."""
    patterns = (f"{glob.escape(FileSystems.join(folder, name))}-*.jsonl" for name in names)
    return {path: size for pattern in patterns for path, size in matches(pattern).items()}


@contextlib.contextmanager
def writing_shards(folder: str, origin: Origin, overwrite: bool) -> Iterator[str]:
    """Yields a temporary folder, whose shards replace the earlier ones if all ends well."""
    _earlier(folder, origin, overwrite)
    temporary = FileSystems.join(folder, f".{min(origin.names)}.partial")
    _remove(temporary)
    try:
        yield temporary
        # In an order that leaves only listed shards, and of one run, wherever it is cut short.
        for path in [*_earlier(folder, origin, overwrite), FileSystems.join(folder, _LIST)]:
            _remove(path)
        listed = {"format_version": 2, "origin": sorted(origin.names), "recipe": origin.recipe}
        listed["photos"] = sorted(origin.photos)[:MAX_DIGESTS]
        paths = [FileSystems.join(temporary, _LIST), *shards(temporary)]
        with FileSystems.create(paths[0]) as file:
            file.write(json.dumps(listed | {"checksums": list(map(_checksum, paths[1:]))}).encode())
        names = (FileSystems.split(path)[1] for path in paths)
        FileSystems.rename(paths, [FileSystems.join(folder, name) for name in names])
    finally:
        _remove(temporary)


def _earlier(folder: str, origin: Origin, overwrite: bool) -> Iterable[str]:
    """The shards that are there. Raises a TakenError unless they may be replaced."""
    paths, listing = shards(folder), FileSystems.join(folder, _LIST)
    ours: list[str] = []
    if paths and FileSystems.exists(listing):
        with FileSystems.open(listing) as file, contextlib.suppress(ValueError, LookupError):
            listed = {"photos": (), "recipe": origin.recipe} | json.loads(file.read())  # Version 1.
            theirs = Origin(frozenset(listed["origin"]), frozenset(listed["photos"]))
            if listed["format_version"] <= 2 and origin.shares_input(theirs):
                ours = listed["checksums"] if listed["recipe"] == origin.recipe else []
    for path in () if overwrite else paths:
        if not ours or _checksum(path) not in ours:
            cause = "is not an unchanged result for the same photos and model"
            raise TakenError(f"{path} {cause}. Write elsewhere, or pass --overwrite.")
    return paths


def _remove(path: str) -> None:
    """A file or a folder, if it is there."""
    if FileSystems.get_scheme(path):
        FileSystems.delete([*matches(glob.escape(path)), *matches(f"{glob.escape(path)}/**")])
    else:  # Beam would take it for a pattern.
        shutil.rmtree(path, ignore_errors=True)
        Path(path).unlink(missing_ok=True)


def _checksum(path: str) -> str:
    total = hashlib.sha256(FileSystems.split(path)[1].encode(errors="surrogateescape"))
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        while block := file.read(1 << 20):
            total.update(block)
    return total.hexdigest()[:16]
