"""The results of one photo, under a name that the user chose."""

from collections.abc import Sequence
from pathlib import Path

from sos_tf.core.errors import UsageError
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.saving.output import Output, claim_for
from sos_tf.saving.sources import PhotoSource


class NamedResult:
    """One file at `path`, or with `numbered` a file for each object: STEM_1, STEM_2 and so on.

    Args:
        path: The name that was asked for.
        photo: What the result is made from.
        inputs: Files that the job reads, which are never replaced.
        numbered: Whether there is a file for each object.
        overwrite: Whether any other file may be replaced.

    Raises:
        UsageError: The first file cannot be written, or would replace what it may not.
    """

    def __init__(
        self,
        path: Path,
        photo: Path | bytes,
        inputs: Sequence[Path],
        numbered: bool,
        overwrite: bool,
    ) -> None:
        self._inputs, self._overwrite = inputs, overwrite
        self._origin = PhotoSource(photo).origin
        others = (path.with_stem(f"{path.stem}_{n + 1}") for n in range(MAX_BOXES))
        self._paths = list(others) if numbered else [path]
        self._claim(self._paths[0])

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(x.exists() and path.samefile(x) for x in self._inputs)

    def _claim(self, path: Path) -> Output:
        if self._is_input(path):
            raise UsageError(f"{path} is an input, which is never replaced. Write elsewhere.")
        return claim_for(path, self._origin, self._overwrite)

    def save(self, contents: Sequence[bytes]) -> list[Path]:
        """Writes every file or, if one is in the way, none. Earlier ones beyond them go."""
        outputs = [self._claim(path) for path in self._paths[: len(contents)]]
        for output, content in zip(outputs, contents, strict=True):
            output.write(content)
        for path in self._paths[len(contents) :]:
            if not self._is_input(path):
                Output(path, self._origin).withdraw()
        return [output.path for output in outputs]
