"""What the routes share: models, workers, and the step from options to the commands' jobs."""

import argparse
import dataclasses
import functools
import threading
from collections.abc import Callable, Mapping, Sequence

from fastapi import APIRouter, Request, Response

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.core.locations import bundled_models
from sos_tf.cutout.composing import Background, colour_of
from sos_tf.images import Photo, Size
from sos_tf.images.limits import check_size
from sos_tf.jobs.corrections import Correction, read_alpha
from sos_tf.jobs.cutouts import Cutter
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.server.forms import Fields, read_fields
from sos_tf.server.limits import Limits
from sos_tf.server.workers import Workers

STYLE = ("background", "trim", "size", "fill", "shadow", "format")
PROMPTS = ("box", "keep", "drop")


@dataclasses.dataclass
class Service:
    """One server's means.

    Attributes:
        parsers: Each command's, by its name.
        load: Loads the models of some names.
        own: The names of the server's --model, if it has one.
    """

    parsers: Mapping[str, argparse.ArgumentParser]
    load: Callable[[tuple[str, ...]], Model]
    own: tuple[str, ...]
    limits: Limits
    workers: Workers

    def __post_init__(self) -> None:
        self.load, self._loading = functools.cache(self.load), threading.Lock()

    def model(self, command: str, asked: Sequence[str] = ()) -> Model:
        """The bundled model that a request names, or else the server's, or else the command's."""
        if len(asked) > 1 or not set(asked) <= set(bundled_models()):
            raise UsageError(f"model must be one of {', '.join(bundled_models())}.")
        names = tuple(asked) or self.own or (self.parsers[command].get_default("default_model"),)
        with self._loading:
            return self.load(names)

    def predict(self, model: Model, photo: bytes) -> Prediction:
        """A lone request gets every core, and several share them as a batch's photos do."""
        share = self.workers.number if self.workers.busy > 1 else 1
        return model.predict(photo, threads=max(model.threads // share, 1))

    def cutter(self, chosen: argparse.Namespace) -> Cutter:
        """For the options of `cutout`. A background's text is never taken for a path."""
        given = chosen.background
        if isinstance(given, str) and given != "blur" and colour_of(given) is None:
            raise UsageError(f"background: {given!r} is not a colour, blur or an uploaded picture.")
        model = self.model("cutout", chosen.model)
        model.require("proposals" if chosen.each else "saliency")
        names = "trim", "size", "fill", "shadow", "each", "keep_metadata"
        return Cutter(
            model,
            Background(given, self.limits.pixels),
            suffix=chosen.format and f".{chosen.format}",
            **{name: getattr(chosen, name) for name in names},
        )

    def correction(self, chosen: argparse.Namespace) -> Correction:
        """For the prompts of `cutout`."""
        mask = None if chosen.mask is None else read_alpha(chosen.mask, self.limits.pixels)
        keep, drop, others = map(tuple, (chosen.keep, chosen.drop, chosen.box[1:]))
        return Correction(next(iter(chosen.box), None), keep, drop, mask, others)

    def check_work(self, photo: Photo, size: Size | None = None) -> None:
        """Refuses an animation that is too long, or a canvas that is too large for all of it."""
        if (frames := photo.frame_count) > self.limits.frames:
            raise ImageError(f"over the limit of {self.limits.frames} frames, at {frames}")
        if size:
            check_size(size, self.limits.pixels // frames)

    def post(
        self, router: APIRouter, path: str, work: Callable[[Fields], Response], described: dict
    ) -> None:
        """Adds a route that reads a form and has a worker answer it."""

        async def endpoint(request: Request) -> Response:
            fields = await read_fields(request)
            return await self.workers.run(request, lambda: work(fields))

        name, purpose = path.rpartition("/")[2], work.__doc__
        router.post(
            path,
            name=name,
            operation_id=name,
            description=purpose,
            response_class=Response,
            openapi_extra=described,
        )(endpoint)
