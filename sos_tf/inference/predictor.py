"""The loaded model that users call."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from sos_tf.errors import ImageError, UsageError
from sos_tf.images import MAX_PIXELS, Photo, Source
from sos_tf.inference.prediction import Prediction
from sos_tf.inference.proposals import from_map
from sos_tf.inference.runtime import Arrays, Runtime, default_threads

_In, _Out = TypeVar("_In"), TypeVar("_Out")
_MAX_WORKERS = 4  # Each holds a decoded photo and an interpreter.
_MEANINGS = {"scores": "count", "saliency": "map", "proposals": "boxes", "embedding": "embedding"}


def ordered_map(work: Callable[[_In], _Out], items: Iterable[_In], workers: int) -> Iterator[_Out]:
    """Like `map`, on threads, reading only a few items ahead."""
    pending: collections.deque[Future[_Out]] = collections.deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Model:
    """One or more networks behind one `predict`. It is safe to share between threads."""

    def __init__(
        self, runtimes: Sequence[Runtime], threads: int | None = None, max_pixels: int = MAX_PIXELS
    ) -> None:
        self._runtimes, self._max_pixels = runtimes, max_pixels
        self.threads = threads or default_threads()
        self.name = " + ".join(runtime.info.name for runtime in runtimes)
        own = {name for runtime in runtimes for name in runtime.info.outputs}
        self._boxes_from_map = {"scores", "saliency"} <= own and "proposals" not in own
        self.outputs = frozenset(own | {"proposals"} if self._boxes_from_map else own)

    def require(self, output: str) -> None:
        """Raises a UsageError unless the model has `output`."""
        if output not in self.outputs:
            raise UsageError(f"The model {self.name} gives no {_MEANINGS[output]}.")

    def predict(self, source: Source) -> Prediction:
        """Looks at a path, encoded bytes, a PIL image or a uint8 array.

        Raises:
            ImageError: The photo cannot be read.
        """
        prediction = self._predict(source, self.threads)
        if prediction.error:
            raise prediction.error
        return prediction

    def predict_many(self, sources: Iterable[Source]) -> Iterator[Prediction]:
        """A prediction for each source: lazily, in order, in constant memory, on every core.

        A photo that cannot be read does not stop the rest. Its prediction has `error` set, and
        raises that error if asked for a result.
        """
        if isinstance(sources, str | bytes | os.PathLike):
            raise UsageError("predict_many takes several photos. For one, use predict.")
        workers = min(self.threads, _MAX_WORKERS)
        return ordered_map(lambda s: self._predict(s, self.threads // workers), sources, workers)

    def _predict(self, source: Source, threads: int) -> Prediction:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        outputs: Arrays = {}
        try:
            photo = Photo(source, self._max_pixels)
            for runtime in self._runtimes:
                pixels = np.asarray(photo.rgb(runtime.info.network_size(photo.size)))
                outputs = runtime(pixels, threads) | outputs
        except ImageError as error:
            return Prediction(path, ImageError(error.cause, path))
        if self._boxes_from_map:
            outputs["proposals"] = from_map(outputs["saliency"])
        return Prediction(path, (photo, outputs))
