"""One file that a command writes, and the rule for what it may replace."""

import contextlib
import dataclasses
import filecmp
import itertools
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops, ImageStat

from sos_tf.core.errors import TakenError, UsageError
from sos_tf.core.files import check_writable, file_id, remove_leftovers, replacing
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.saving.marks import add_mark, can_mark, is_unchanged, read_mark
from sos_tf.saving.origin import Input, Origin, job_origin

CORRECTION = "correction"  # In the note of a corrected result: a list of each kind of prompt.
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Output:
    """It replaces only our unchanged result of the same origin and kind.

    Attributes:
        overwrite: Whether it replaces any other file too, but for `inputs`.
        inputs: The `file_id` of each file that the job reads.
        note: Up to 10 KB of JSON, which `read_mark(path).note` gives back.
        revises: Whether it may replace a corrected result that has prompts which it lacks.
        in_batch: If so, not even `overwrite` lets it replace a corrected result unless it is one.
    """

    path: Path
    origin: Origin
    overwrite: bool = False
    kind: str = ""
    inputs: Collection[object] = ()
    note: Mapping[str, Any] | None = None
    revises: bool = False
    in_batch: bool = False

    def labelled(self, label: str, suffix: str, kind: str = "") -> Output:
        """PATH_LABEL.SUFFIX, or if that is an input PATH_LABEL-2.SUFFIX. A label has no "_"."""
        paths = (f"{self.path}_{label}{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))
        path = next(Path(x) for x in paths if file_id(x) not in self.inputs)
        return dataclasses.replace(self, path=path, kind=kind or label)

    def saved_prompts(self) -> Mapping[str, list[Any]]:
        """The prompts of the file that is there, if it is a corrected result of the same photo."""
        mark = read_mark(self.path)
        is_own = mark and self.origin.shares_input(mark.origin)
        return mark.note.get(CORRECTION, {}) if mark and is_own else {}

    def obstacle(self, new: Path | None = None) -> str | None:
        """Why the file that is there is not ours to replace, by the file `new` if that is made."""
        if not os.path.lexists(self.path) or (self.path.is_file() and not self.path.stat().st_size):
            return None
        if new and self.path.is_file() and filecmp.cmp(new, self.path, shallow=False):
            return None
        if (mark := read_mark(self.path)) is None:
            return "exists, and is not marked as a result of sos-tf"
        if not self.origin.shares_input(mark.origin):
            return "is the result of another input"
        if not is_unchanged(self.path, mark):
            return "was changed after sos-tf wrote it"
        ours, theirs = (note.get(CORRECTION, {}) for note in (self.note or {}, mark.note))
        if not self.revises and any(x not in ours.get(k, ()) for k in theirs for x in theirs[k]):
            return "was corrected" + " with prompts that this call lacks" * bool(ours)
        if mark.version > 1:
            same = (mark.origin.recipe, mark.kind) == (self.origin.recipe, self.kind)
        else:  # Version 1 recorded no options, so a crop or cut-out must show that it had these.
            styled = self.origin.photos and re.match(r"crop(?!s)|cutout", self.kind)
            same = not (new and styled) or _look_alike(new, self.path)
        return None if same else "was made by another command, or with other options"

    def check(self, new: Path | None = None) -> None:
        """Raises a TakenError if writing would lose something."""
        if file_id(self.path) in self.inputs:
            raise TakenError(f"{self.path} is an input, which is never replaced. Write elsewhere.")
        mark = read_mark(self.path) if self.in_batch else None
        if mark and CORRECTION in mark.note and CORRECTION not in (self.note or {}):
            raise TakenError(f"{self.path} was corrected, so no batch replaces it. Move it away.")
        if not self.overwrite and (obstacle := self.obstacle(new)):
            raise TakenError(f"{self.path} {obstacle}. Write elsewhere, or pass --overwrite.")

    def claimed(self) -> Output:
        """Itself, checked before any work is done for it. Raises a UsageError if that is futile."""
        check_writable(self.path.parent)
        if self.path.is_dir():
            raise UsageError(f"{self.path} is a folder.")
        if can_mark(self.path):  # Others may yet turn out to have the very bytes that are there.
            self.check()
        return self

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a temporary file's name. If all ends well, it is marked and put in place."""
        remove_leftovers(self.path)
        with replacing(self.path) as temporary:
            yield temporary
            self.check(temporary)
            if can_mark(self.path):
                add_mark(temporary, self.path, self.kind, self.origin, self.note)

    def write(self, content: bytes) -> str:
        """Writes the file atomically, and returns its path."""
        with self.writing() as temporary:
            temporary.write_bytes(content)
        return str(self.path)

    def withdraw(self) -> None:
        """Removes a surplus result of the very same call. Any other file stays, and is named."""
        mark, is_input = read_mark(self.path), file_id(self.path) in self.inputs
        if mark and mark.version > 1 and not (is_input or self.obstacle()):
            self.path.unlink(missing_ok=True)
        elif mark:
            _log.warning("Kept %r, which is not a result of this call", str(self.path))


def claim(
    path: Path,
    *inputs: Input,
    overwrite: bool = False,
    photos: Iterable[str] = (),
    recipe: str = "",
) -> Output:
    """A job's claimed output. An earlier one must share some `photos`, or else one of `inputs`."""
    return Output(path, job_origin(inputs, path.parent, photos, recipe), overwrite).claimed()


def write_all(outputs: Sequence[Output], contents: Sequence[bytes]) -> list[str]:
    """Writes all or, if a file is in the way, none. Outputs beyond `contents` are surplus."""
    for output in outputs[: len(contents)]:
        output.check()
    paths = list(map(Output.write, outputs, contents, strict=False))
    for output in outputs[len(contents) :]:
        output.withdraw()
    return paths


def write_numbered(stem: Output, label: str, pictures: Sequence[tuple[str, bytes]]) -> list[str]:
    """Writes pictures, each a suffix and bytes, as STEM_LABEL1, STEM_LABEL2 and so on."""
    suffixes = [suffix for suffix, _ in pictures]
    surplus = itertools.product(range(len(pictures), MAX_BOXES), set(suffixes or (".jpg", ".png")))
    names = (*enumerate(suffixes), *surplus)
    outputs = [stem.labelled(f"{label}{n + 1}", suffix, f"{label}s") for n, suffix in names]
    return write_all(outputs, [content for _, content in pictures])


def _look_alike(first: Path, second: Path) -> bool:
    """Whether two pictures differ by no more than two versions of a model would make them."""
    with Image.open(first) as a, Image.open(second) as b:
        small = (x.convert("RGBA").convert("RGBa").resize((32, 32)) for x in (a, b))
        return a.size == b.size and max(ImageStat.Stat(ImageChops.difference(*small)).mean) < 4
