"""/api/cutout, /api/crop and /api/predict: the commands, for one uploaded photo."""

import dataclasses
from typing import Any

from fastapi import APIRouter, Response

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.jobs import pictures
from sos_tf.jobs.corrections import Correction
from sos_tf.jobs.crops import Cropper, corners
from sos_tf.jobs.rows import row_of
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import as_file
from sos_tf.server.forms import Fields, Form, described
from sos_tf.server.replies import as_json, as_picture, as_zip, data_url
from sos_tf.server.service import PROMPTS, STYLE, Service

_MOST_SHAPES = 8
_FILES = {"file": "the photo", "mask": "your own mask, as grey levels or alpha"}
_MODEL = {"model": "a bundled model's name (default: the server's, or else the command's)"}


class _Api:
    def __init__(self, service: Service) -> None:
        self._service, parsers = service, service.parsers
        self.cutout_form = Form(
            parsers["cutout"],
            ["IN", "OUT"],
            [*STYLE, "each", "keep_metadata", *PROMPTS, "model"],
            _FILES | {"background": ""},
            _MODEL | {"format": "default: png", "each": "a ZIP with a cut-out of each object"},
        )
        self.prompt_form = Form(parsers["cutout"], ["IN", "OUT"], PROMPTS, _FILES)
        self.crop_form = Form(
            parsers["crop"],
            ["IN", "--output=OUT"],
            ["aspect", "size", "margin", "pad", "format", "model"],
            {},
            _MODEL | {"format": "png, webp, avif, jpg or gif; jsonl for JSON; or both"},
        )
        kinds = {"save": f"any of {','.join(pictures.KINDS)}, which come as data: URLs"}
        self.predict_form = Form(parsers["predict"], ["IN"], ["save", "model"], {}, _MODEL | kinds)

    def _parted(self, form: Form, fields: Fields) -> tuple[Any, bytes, Correction]:
        """A command's options, the photo, and prompts, which only `cutout` has the words for."""
        shared = *PROMPTS, *_FILES
        prompts = self.prompt_form.parse(x for x in fields if x[0] in shared)
        chosen = form.parse(x for x in fields if x[0] not in shared)
        return chosen, prompts.file, self._service.correction(prompts)

    def cutout(self, fields: Fields) -> Response:
        """Removes, blurs or replaces the background, as `sos-tf cutout` does."""
        chosen, service = self.cutout_form.parse(fields), self._service
        cutter = dataclasses.replace(service.cutter(chosen), correction=service.correction(chosen))
        prediction = service.predict(cutter.model, chosen.file)
        service.check_work(prediction.photo, chosen.size)
        files, quality = cutter.cut(prediction)
        headers = None if quality is None else {"X-Quality": f"{quality:.4f}"}
        if chosen.each:
            return as_zip({f"cutout{number}": x for number, x in enumerate(files, 1)}, headers)
        return as_picture(files[0], headers)

    def crop(self, fields: Fields) -> Response:
        """Crops to an `aspect` or a `size`, as `sos-tf crop` does. Several shapes come as a ZIP."""
        (chosen, photo, correction), service = self._parted(self.crop_form, fields), self._service
        shapes = {f"crop{shape.name}": shape for shape in chosen.aspect or chosen.size}
        formats = set(chosen.format) - {"jsonl"}
        if len(shapes) > _MOST_SHAPES:
            raise UsageError(f"Ask for {_MOST_SHAPES} shapes at most.")
        if len(formats) > 1 or "paths" in formats:
            raise UsageError("format takes one format for the crops, and perhaps jsonl.")
        (model := service.model("crop", chosen.model)).require("saliency")
        prediction = service.predict(model, photo)
        service.check_work(prediction.photo)
        if correction and prediction.photo.is_animated:
            raise ImageError("an animation cannot be corrected with a box, clicks or a mask")
        prediction, suffix = correction.applied(prediction), min(formats, default=None)
        cropper = Cropper(model, prediction, chosen.margin, chosen.pad, service.limits.pixels)
        windows, files = {}, {}
        for label, shape in ({"crop": shapes.popitem()[1]} if len(shapes) == 1 else shapes).items():
            window = cropper.window(shape.aspect)
            windows[label] = corners(window)
            files[label] = cropper.picture(window, shape.size, suffix and f".{suffix}")
        if "jsonl" in chosen.format:
            urls = {label: data_url(file) for label, file in files.items()}
            return as_json(_row(prediction) | windows | {"files": urls})
        return as_picture(files["crop"]) if len(files) == 1 else as_zip(files)

    def predict(self, fields: Fields) -> Response:
        """Counts and locates the prominent objects. The answer is a row of `sos-tf predict`."""
        chosen, photo, correction = self._parted(self.predict_form, fields)
        model = self._service.model("predict", chosen.model)
        for kind in chosen.save:
            if kind not in pictures.KINDS:
                raise UsageError(f"save: {kind} writes a data set, which needs sos-tf predict.")
            model.require(pictures.KINDS[kind][1])
        prediction = correction.applied(self._service.predict(model, photo))
        files: dict[str, object] = {}
        for kind in chosen.save:
            drawn = pictures.KINDS[kind][0](prediction)
            urls = [data_url(as_file(image, prediction.photo)) for image in drawn]
            files[kind] = urls if kind == "crops" else next(iter(urls), None)
        return as_json(_row(prediction) | {"files": files})


def _row(prediction: Prediction) -> dict[str, Any]:
    return {name: value for name, value in row_of("", prediction).items() if name != "path"}


def router(service: Service) -> APIRouter:
    """The three routes."""
    api, routes = _Api(service), APIRouter()
    picture, archive, row = "image/*", "application/zip", "application/json"
    for work, forms, media_types in (
        (api.cutout, [api.cutout_form], [picture, archive]),
        (api.crop, [api.prompt_form, api.crop_form], [picture, archive, row]),
        (api.predict, [api.prompt_form, api.predict_form], [row]),
    ):
        service.post(routes, f"/api/{work.__name__}", work, described(forms, media_types))
    return routes
