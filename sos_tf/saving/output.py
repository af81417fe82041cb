"""One file that a command writes, and the rule for what it may replace."""

import contextlib
import dataclasses
import filecmp
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from sos_tf.core.errors import TakenError, UsageError
from sos_tf.core.files import aside_prefix, check_writable, real, replacing
from sos_tf.saving.marks import Origin, add_mark, can_mark, is_unchanged, key, read_mark

Input = Sequence[str | Path]  # What names one input, as in ("search", folder, query).


@dataclasses.dataclass(frozen=True)
class Output:
    """It replaces only an unchanged result of the same origin, or with `overwrite` any file."""

    path: Path
    origin: Origin
    overwrite: bool = False
    kind: str = ""

    def obstacle(self) -> str | None:
        """Why the file that is there now is not ours to replace, if so."""
        if not os.path.lexists(self.path) or (self.path.is_file() and not self.path.stat().st_size):
            return None
        if (mark := read_mark(self.path)) is None:
            return "exists, and is not marked as a result of sos-tf"
        if mark.origin.isdisjoint(self.origin):
            return "is the result of another input"
        return None if is_unchanged(self.path, mark) else "was changed after sos-tf wrote it"

    def check(self) -> None:
        """Raises a TakenError if writing would lose something."""
        if not self.overwrite and (obstacle := self.obstacle()):
            raise TakenError(f"{self.path} {obstacle}. Write elsewhere, or pass --overwrite.")

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a hidden name to write to, which is marked and put in place if all ends well."""
        with replacing(self.path) as aside:
            yield aside
            same = self.path.is_file() and filecmp.cmp(aside, self.path, shallow=False)
            if can_mark(self.path):
                add_mark(aside, self.path, self.kind, self.origin)
            if not same:
                self.check()

    def write(self, content: bytes) -> None:
        """Writes the file whole."""
        with self.writing() as aside:
            aside.write_bytes(content)

    def withdraw(self) -> None:
        """Removes an earlier result that this run has no successor to, and never anything else."""
        if read_mark(self.path) and not self.obstacle():
            self.path.unlink(missing_ok=True)


def claim(path: Path, *inputs: Input, overwrite: bool = False) -> Output:
    """The output at `path`, checked before any work is done for it.

    An earlier result counts as the same if it shares one of `inputs`. A `Path` in an input is the
    same however it is spelt, and also after it has moved together with the result.

    Raises:
        UsageError: It cannot be written, or would replace what it may not.
    """
    return claim_for(path, origin_of(inputs, path.parent), overwrite)


def claim_for(path: Path, origin: Origin, overwrite: bool) -> Output:
    """`claim`, for an origin that is already known."""
    check_writable(path.parent)
    if path.is_dir():
        raise UsageError(f"{path} is a folder.")
    output = Output(path, origin, overwrite)
    if can_mark(path):  # Others may yet turn out to have the very bytes that are there.
        output.check()
    for leftover in path.parent.glob(f"{aside_prefix(path.name)}*"):
        leftover.unlink(missing_ok=True)
    return output


def origin_of(inputs: Sequence[Input], folder: Path) -> Origin:
    """Two keys for each input: with its paths in full, and with them as seen from `folder`."""
    home = real(folder)

    def near(part: str | Path) -> str | Path:
        same_drive = isinstance(part, Path) and part.anchor == home.anchor
        return os.path.relpath(part, home) if same_drive else part

    full = [[real(x) if isinstance(x, Path) else x for x in i] for i in inputs]
    return frozenset(key(*spelt) for parts in full for spelt in (parts, map(near, parts)))
