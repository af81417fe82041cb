"""The rule for writers, for a pipeline's shards on any of Beam's file systems.

JSONL has no room for a mark, so a hidden list beside the shards holds their origin and checksums.
"""

import contextlib
import glob
import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems

from sos_tf.core.errors import TakenError, UsageError
from sos_tf.saving.marks import Origin

_LIST = ".sos-tf-shards.json"
_FORMAT_VERSION = 1
_ASIDE = ".partial-"


def matches(pattern: str) -> dict[str, int]:
    """The size of each path that matches."""
    if not FileSystems.get_scheme(
        pattern
    ):  # Beam would walk the whole tree, and end at a bad link.
        return {path: Path(path).lstat().st_size for path in glob.glob(pattern)}  # noqa: PTH207
    try:
        return {x.path: x.size_in_bytes for x in FileSystems.match([pattern])[0].metadata_list}
    except (BeamIOError, ValueError) as error:
        raise UsageError(f"Cannot list {pattern}: {error}") from error


def size_of(folder: str, name: str) -> int:
    """How many bytes the shards of one name hold."""
    return sum(_shards(folder, name).values())


def _shards(folder: str, name: str) -> dict[str, int]:
    return matches(f"{glob.escape(FileSystems.join(folder, name))}-*.jsonl")


class Shards:
    """The files NAME-*.jsonl in `folder`, for each of `names`.

    Raises:
        TakenError: Some are there that are not unchanged results of the same origin.
    """

    def __init__(self, folder: str, names: Sequence[str], origin: Origin, overwrite: bool) -> None:
        self._folder, self._names = folder, names
        self._origin, self._overwrite = origin, overwrite
        self._checked_earlier()

    @contextlib.contextmanager
    def writing(self) -> Iterator[str]:
        """Yields a hidden folder, whose shards replace the earlier ones if all ends well."""
        prefix = FileSystems.join(self._folder, f".{min(self._origin)}{_ASIDE}")
        leftovers = matches(f"{glob.escape(prefix)}**")
        for folder in {path[: len(prefix) + 32] for path in leftovers}:
            _remove_folder(folder)
        aside = f"{prefix}{uuid.uuid4().hex}"
        try:
            yield aside
            self._publish(aside)
        finally:
            _remove_folder(aside)

    def _paths(self, folder: str) -> list[str]:
        return [path for name in self._names for path in _shards(folder, name)]

    def _listed(self) -> list[str]:
        """The checksums of our own shards of this origin."""
        path = FileSystems.join(self._folder, _LIST)
        if not FileSystems.exists(path):
            return []
        with FileSystems.open(path) as file, contextlib.suppress(ValueError, LookupError):
            listed = json.loads(file.read())
            if listed["format_version"] == _FORMAT_VERSION and self._origin & {*listed["origin"]}:
                return list(listed["checksums"])
        return []

    def _checked_earlier(self) -> list[str]:
        earlier = self._paths(self._folder)
        listed = self._listed() if earlier else []
        for path in [] if self._overwrite else earlier:
            if not listed or _checksum(path) not in listed:
                raise TakenError(
                    f"{path} exists, and is not an unchanged result for the same photos. "
                    "Write elsewhere, or pass --overwrite."
                )
        return earlier

    def _publish(self, aside: str) -> None:
        """In an order that leaves only listed shards, and of one run, wherever it is cut short."""
        earlier, new = self._checked_earlier(), self._paths(aside)
        _remove(earlier)
        listed = {
            "format_version": _FORMAT_VERSION,
            "origin": sorted(self._origin),
            "checksums": list(map(_checksum, new)),
        }
        with FileSystems.create(FileSystems.join(aside, _LIST)) as file:
            file.write(json.dumps(listed).encode())
        _remove(list(matches(glob.escape(FileSystems.join(self._folder, _LIST)))))
        paths = [FileSystems.join(aside, _LIST), *new]
        FileSystems.rename(paths, [FileSystems.join(self._folder, _name(x)) for x in paths])


def _remove(paths: list[str]) -> None:
    for path in paths:
        if FileSystems.get_scheme(path):
            FileSystems.delete([path])
        else:  # Beam would take it for a pattern.
            Path(path).unlink()


def _remove_folder(folder: str) -> None:
    if FileSystems.get_scheme(folder):
        _remove(list(matches(f"{glob.escape(folder)}/**")))
    else:
        shutil.rmtree(folder, ignore_errors=True)


def _name(path: str) -> str:
    return str(FileSystems.split(path)[1])


def _checksum(path: str) -> str:
    digest = hashlib.sha256(_name(path).encode(errors="surrogateescape"))
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]
