"""The base of the public data sets' builders: downloads, or a local archive or folder instead."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from sos_tf.core.errors import DataError
from sos_tf.core.files import is_hidden
from sos_tf.core.words import some
from sos_tf.data.builders import ItemBuilder
from sos_tf.labels.items import Item

_log = logging.getLogger(__name__)


class Contents:
    """Unpacked archives, searched by name, so that it does not matter how deep they lie."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self._roots = list(roots)

    def all(self, pattern: str) -> list[Path]:
        """The paths that end in `pattern`, without the system's own."""
        inside = [
            path
            for root in self._roots
            for path in sorted(root.rglob(pattern))
            if not any(map(is_hidden, path.relative_to(root).parts))
        ]
        return inside or [root for root in self._roots if root.match(pattern)]

    def one(self, pattern: str) -> Path:
        """The innermost path that ends in `pattern`."""
        if not (found := self.all(pattern)):
            raise DataError(f"There is no {pattern} in {self._roots[0]}.")
        return max(found, key=lambda path: len(path.parts))


class PublicBuilder(ItemBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A public data set. Its card and citation are the README.md and CITATIONS.bib beside it.

    Args:
        source: An archive, a folder of archives or an unpacked folder, in place of the download.
    """

    homepage = ""
    # File names and their addresses. Those with none are downloaded by hand.
    archives: tuple[tuple[str, str | None], ...] = ()

    MANUAL_DOWNLOAD_INSTRUCTIONS = "Put the archives that the data set's card names in manual_dir."

    def __init__(self, *, source: str | Path | None = None, **kwargs: Any) -> None:
        self._source = None if source is None else Path(source)
        super().__init__(**kwargs)

    def items(self, contents: Contents) -> Iterable[Item]:
        """Lists the photos in the unpacked archives."""
        raise NotImplementedError

    def listed[T](self, found: Mapping[str, T], file: str | Path) -> list[T]:
        """Those of `found` that a file beside the builder names. Any that are missing are named."""
        names = (Path(self.code_path).parent / file).read_text().split()
        if missing := [name for name in names if name not in found]:
            _log.warning("%s: left out photos that are not there: %s", self.name, some(missing))
        return [found[name] for name in names if name in found]

    def _info(self) -> tfds.core.DatasetInfo:
        return self.dataset_info_from_configs(features=self._features(), homepage=self.homepage)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        roots = [_unpacked(path, dl_manager) for path in self._locate(dl_manager)]
        if not (items := list(self.items(Contents(roots)))):
            raise DataError(f"Found none of {self.name}'s photos in {roots[0]}.")
        return self._splits(items)

    def _locate(self, dl_manager: tfds.download.DownloadManager) -> Iterator[Path]:
        if self._source:
            yield self._source
            yield from (p for name, _ in self.archives if (p := self._source / name).is_file())
            return
        try:
            manual = Path(dl_manager.manual_dir)
        except AssertionError:  # TFDS's way of saying that the folder is missing or empty.
            manual = None
        for name, url in self.archives:
            places = [manual / name, manual / Path(name).stem] if manual else []
            if local := next((place for place in places if place.exists()), None):
                yield local
            elif url:
                yield Path(dl_manager.download(url))
            else:
                home = self.homepage or "the address on its card"
                raise DataError(f"Download {name} from {home}, and pass {self.name}:PATH.")


def _unpacked(path: Path, dl_manager: tfds.download.DownloadManager) -> Path:
    if path.is_dir():
        return path
    unpacked = Path(dl_manager.extract(path))
    if not unpacked.is_dir():
        raise DataError(f"Cannot unpack {path}. Unpack it yourself, and pass the folder.")
    return unpacked
