"""The loaded model that users call."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sos_tf.errors import ImageError, UsageError
from sos_tf.images import MAX_PIXELS, Photo, Source
from sos_tf.inference.prediction import Prediction
from sos_tf.inference.proposals import from_map
from sos_tf.inference.runtime import Arrays, Runtime, default_threads
from sos_tf.parallel import MAX_WORKERS, ordered_map

_MEANINGS = {"scores": "count", "saliency": "map", "proposals": "boxes", "embedding": "embedding"}


class Model:
    """One or more networks behind one `predict`. It is safe to share between threads."""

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
        return self._stream(iter(sources))

    def _stream(self, sources: Iterator[Source]) -> Iterator[Prediction]:
        for first in itertools.islice(sources, 1):  # A lone photo then costs no more interpreters.
            yield self._predict(first, self.threads)
        threads = self.threads // self.workers
        yield from ordered_map(lambda source: self._predict(source, threads), sources, self.workers)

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
