"""The loaded model that users call."""

import functools
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from PIL import Image

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.core.outputs import MAX_SIDE
from sos_tf.core.parallel import MAX_WORKERS, ordered_map
from sos_tf.images import MAX_PIXELS, ImageSource, Photo
from sos_tf.images.frames import ClipSource
from sos_tf.prediction import Prediction
from sos_tf.runtimes.base import Arrays, Runtime, default_threads
from sos_tf.selecting.agreement import agreed_photo
from sos_tf.selecting.salient import proposals_from_map

if TYPE_CHECKING:
    from sos_tf.video import Tracker

LOOK_AHEAD = 2.0  # Seconds.
_Taken = tuple[str | None, Callable[[], Photo] | Exception]  # A path, and what gives the photo.
_MEANINGS = {"scores": "count", "saliency": "map", "proposals": "boxes", "head_map": "head map"}


class Model:
    """One or more networks behind one `predict`. It can be shared, forked and pickled."""

    pickled_as: tuple[Callable[..., Model], tuple[Any, ...]] | None = None  # If not by value.

    def __init__(
        self, runtimes: Sequence[Runtime], threads: int | None = None, max_pixels: int = MAX_PIXELS
    ) -> None:
        self._runtimes, self._max_pixels = runtimes, max_pixels
        self.threads = threads or default_threads()
        self.workers = min(self.threads, MAX_WORKERS)
        self.name = " + ".join(runtime.info.name for runtime in runtimes)
        self.fingerprint = "+".join(runtime.info.fingerprint for runtime in runtimes)
        own = {name for runtime in runtimes for name in runtime.info.outputs}
        self._boxes_from_map = {"scores", "saliency"} <= own and "proposals" not in own
        self.outputs = frozenset(own | {"proposals"} if self._boxes_from_map else own)
        self._outlined = next(
            (x.info.outlined for x in runtimes if "saliency" in x.info.outputs), False
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self.pickled_as or super().__reduce_ex__(protocol)

    def require(self, output: str) -> None:
        """Raises a UsageError unless the model has `output`."""
        if output not in self.outputs:
            raise UsageError(f"The model {self.name} gives no {_MEANINGS.get(output, output)}.")

    def predict(self, source: ImageSource, *, threads: int | None = None) -> Prediction:
        """Looks at a path, encoded bytes, a PIL image or a uint8 array.

        A caller that has several photos at work at once can give each fewer `threads`.

        Raises:
            ImageError: The photo cannot be read.
        """
        prediction = self._predict(self._later(source), threads or self.threads)
        if prediction.error:
            raise prediction.error
        return prediction

    def predict_many(self, sources: Iterable[ImageSource]) -> Iterator[Prediction]:
        """A prediction for each source: lazily, in order, in constant memory, on every core.

        A photo that cannot be read does not stop the rest. Its prediction has `error` set, and
        raises that error if asked for a result. A generator may reuse, close or delete what it
        has yielded as soon as it is resumed.
        """
        if _is_one_photo(sources):
            raise UsageError("predict_many takes several photos. For one, use predict.")
        settled = isinstance(sources, list | tuple | np.ndarray)
        return self._stream(map(self._later if settled else self._now, sources))

    def predict_video(
        self,
        clip: ClipSource | Iterable[ImageSource],
        *,
        box: Sequence[float] | None = None,
        keep: Iterable[Sequence[float]] = (),
        drop: Iterable[Sequence[float]] = (),
        mask: np.ndarray | None = None,
        rate: float = 30,
        look_ahead: float = LOOK_AHEAD,
    ) -> Iterator[Prediction]:
        """A prediction for each frame: lazily, in constant memory, and steady in time.

        Its count, objects and masks are those of the shot's subject. Its `scores`, `saliency` and
        `embedding` are the frame's own.

        Args:
            clip: The path or bytes of a video or an animation, or frames as `predict` takes them.
            box: With `keep`, `drop` and `mask`, picks the subject in the first frame, as in
                `Prediction.select`. The outline model then follows it.
            keep: See `box`.
            drop: See `box`.
            mask: See `box`.
            rate: The frames a second, for frames that do not come from a file.
            look_ahead: The seconds that are read beyond a frame to choose its subject. Use 0 for
                a live camera.

        Raises:
            ImageError: The clip cannot be read, or is damaged at the time that it names.
        """
        keep, drop = list(keep), list(drop)
        pick = operator.methodcaller("select", box, keep, drop, mask)
        is_picked = box is not None or keep or drop or mask is not None
        return self.tracker(look_ahead).of_source(clip, rate, pick if is_picked else None)

    def tracker(self, look_ahead: float = LOOK_AHEAD) -> Tracker:
        """What `predict_video` and the commands run clips with."""
        from sos_tf.video import Tracker  # It imports SciPy, which is slow.

        self.require("saliency")
        side = max(max(x.info.input_size or [MAX_SIDE]) for x in self._runtimes)
        limits = self.threads, self.workers, self._max_pixels
        may_skip = not self._outlined  # The outline model needs each frame's own boxes.
        return Tracker(self._outputs, self._prediction, side, *limits, look_ahead, may_skip)

    def _later(self, source: ImageSource) -> _Taken:
        """Leaves the reading to whichever thread predicts, unless the source has a position."""
        if isinstance(source, Image.Image):  # The same one may come twice, or share a file.
            return self._now(source)
        return _path_of(source), functools.partial(Photo, source, self._max_pixels)

    def _now(self, source: ImageSource) -> _Taken:
        """Takes the source's content as it is at this moment."""
        if isinstance(source, bytes | np.ndarray):
            return self._later(source if isinstance(source, bytes) else source.copy())
        try:
            photo = Photo(source, self._max_pixels)
        except (ImageError, MemoryError) as error:
            return _path_of(source), error
        return _path_of(source), lambda: photo

    def _stream(self, photos: Iterator[_Taken]) -> Iterator[Prediction]:
        for first in itertools.islice(photos, 1):  # A lone photo then costs no more interpreters.
            yield self._predict(first, self.threads)
        threads = self.threads // self.workers
        yield from ordered_map(lambda taken: self._predict(taken, threads), photos, self.workers)

    def _predict(self, taken: _Taken, threads: int) -> Prediction:
        path, read = taken
        try:
            if isinstance(read, Exception):
                raise read
            photo = read()
            return self._prediction(photo, self._outputs(photo, threads), path)
        except ImageError as error:
            return Prediction(path, ImageError(error.cause, path))
        except MemoryError:
            return Prediction(path, ImageError("not enough memory", path))

    def _outputs(self, photo: Photo, threads: int) -> Arrays:
        outputs: Arrays = {}
        for runtime in self._runtimes:
            pixels = np.asarray(photo.rgb(runtime.info.network_size(photo.size)))
            own = runtime(pixels, threads)
            outputs = (own if runtime.info.agreed else agreed_photo(own)) | outputs
        if self._boxes_from_map:
            outputs["proposals"] = proposals_from_map(outputs["saliency"])
        return outputs

    def _prediction(self, photo: Photo, outputs: Arrays, path: str | None = None) -> Prediction:
        return Prediction(path, (photo, outputs), self.threads, self._outlined)


def _path_of(source: ImageSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def _is_one_photo(sources: object) -> bool:
    if isinstance(sources, np.ndarray):
        has_channels = sources.ndim == 3 and sources.shape[2] in (1, 3, 4)
        return sources.ndim == 2 or has_channels
    return isinstance(sources, str | bytes | os.PathLike | Image.Image)
