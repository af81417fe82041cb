"""The two folders of `sos-tf edit`: where each result goes, and what was corrected before."""

import dataclasses
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sos_tf.core.errors import ImageError, TakenError
from sos_tf.core.files import real
from sos_tf.jobs.corrections import saved_correction
from sos_tf.jobs.cutouts import Cutter
from sos_tf.saving.encoding import Encoded
from sos_tf.saving.folder import OutputFolder
from sos_tf.saving.marks import read_mark
from sos_tf.saving.origin import photo_origin
from sos_tf.saving.output import Output
from sos_tf.server.sessions import PromptStep, correction_of, steps_of

_STEPS = "steps"  # In a result's note. The order of clicks matters, and a correction has none.
_SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".avif", ".gif"


class Saved(NamedTuple):
    """A corrected result. One that was made with a mask of the user's own has no steps."""

    path: Path
    steps: tuple[PromptStep, ...]


class Edit(NamedTuple):
    """The steps to save, and those that the page takes to be saved now, which it may revise."""

    steps: tuple[PromptStep, ...]
    seen: str


@dataclasses.dataclass
class Folder:
    """Photos are known by their number, so no request names a path.

    Attributes:
        source: IN.
        photos: Those under it, in the order of a batch.
        target: OUT.
        outputs: Names their results as `sos-tf cutout IN OUT` does.
        cutter: The style that the command line asks for.
        recipe: That command's, for a style.
    """

    source: Path
    photos: Sequence[Path]
    target: Path
    outputs: OutputFolder
    cutter: Cutter
    recipe: Callable[[Cutter], str]

    def __post_init__(self) -> None:
        self._stems: list[Output] = []
        self._written: dict[Path, str] = {}  # The recipe of each file that was saved from the page.
        self._lock = threading.RLock()

    def name(self, path: Path, within: Path | None = None) -> str:
        """A path within a folder, by default OUT, as text."""
        return os.fsencode(path.relative_to(within or self.target)).decode(errors="replace")

    def _stem(self, number: int) -> Output:
        with self._lock:
            for photo in self.photos[len(self._stems) : number + 1]:
                self._stems.append(self.outputs.stem_of(photo, photo.relative_to(self.source)))
            return self._stems[number]

    def read(self, number: int) -> bytes:
        """The photo's bytes, which are those that its results will be marked as made from."""
        path = real(self.photos[number])
        if not any(path.is_relative_to(real(x)) for x in (self.source, self.target)):
            raise ImageError("it is a link to a file outside the folder")
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ImageError(str(error.strerror)) from error
        if photo_origin(content).photos != self._stem(number).origin.photos:
            raise ImageError("it was changed after this editor began; start the editor again")
        return content

    def saved(self, number: int) -> Saved | None:
        """The photo's newest corrected result, in whichever format."""
        outputs = (self._stem(number).labelled("cutout", suffix) for suffix in _SUFFIXES)
        corrected = [output for output in outputs if output.saved_prompts()]
        if not corrected:
            return None
        output = max(corrected, key=lambda output: output.path.stat().st_mtime_ns)
        return Saved(output.path, _saved_steps(output))

    def save(
        self, number: int, file: Encoded, cutter: Cutter, edit: Edit, overwrite: bool = False
    ) -> Path:
        """Writes under the usual rule, but the page may also restyle what it saved itself.

        Raises:
            TakenError: Another file is in the way.
        """
        with self._lock:
            output = self._stem(number).labelled("cutout", file.suffix)
            revises = " ".join(map(str, _saved_steps(output))) == edit.seen != ""
            note: Any = {_STEPS: edit.steps} if edit.steps else None
            output = dataclasses.replace(output, note=note, in_batch=not (revises or overwrite))
            output = correction_of(edit.steps).noted_in(output, revises)
            recipe = self.recipe(cutter)
            obstacle = _with_recipe(output, self._written.get(output.path, recipe)).obstacle()
            if obstacle and not (overwrite or output.overwrite):
                raise TakenError(f"{self.name(output.path)} {obstacle}.")
            dataclasses.replace(_with_recipe(output, recipe), overwrite=True).write(file.content)
            self._written[output.path] = recipe
            return output.path


def _with_recipe(output: Output, recipe: str) -> Output:
    return dataclasses.replace(output, origin=output.origin._replace(recipe=recipe))


def _saved_steps(output: Output) -> tuple[PromptStep, ...]:
    prompts, mark = output.saved_prompts(), read_mark(output.path)
    if not (prompts and mark) or prompts.get("mask"):
        return ()
    if _STEPS in mark.note:
        return tuple(PromptStep(kind, tuple(numbers)) for kind, numbers in mark.note[_STEPS])
    return steps_of(saved_correction(output))
