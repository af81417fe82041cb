"""Trains the runs that a table asks for, and keeps what is measured, so that a group resumes."""

import dataclasses
import functools
import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

import sos_tf
from sos_tf.core.errors import DataError
from sos_tf.core.files import write_whole
from sos_tf.core.locations import RUN_MODEL, model_path
from sos_tf.data import catalog
from sos_tf.data.records import Record, list_records
from sos_tf.exporting.tflite import export_tflite
from sos_tf.images import Photo, Size
from sos_tf.models.networks import Architecture
from sos_tf.models.saved import load_network
from sos_tf.saving.output import Output, claim
from sos_tf.training.recipe import Recipe
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.trainer import train

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Settings:
    """What a group needs besides its recipes."""

    workdir: Path
    seeds: int = 0  # 0: each row's own number.
    googlenet: str = ""
    map_model: str = ""
    test_maps: tuple[str, ...] = ()
    overwrite: bool = False


class Lab:
    """`recipe_of` gives an experiment's recipe by name, with the user's flags applied."""

    def __init__(self, settings: Settings, recipe_of: Callable[[str], Recipe]) -> None:
        self.settings, self._recipe_of = settings, recipe_of
        self.records = functools.cache(lambda name: list_records(catalog.prepare(name)))
        self._model_digest = functools.cache(_model_digest)

    def recipe(self, name: str, seed: int = 0) -> Recipe:
        """An experiment's recipe in this folder."""
        recipe = self._recipe_of(name)
        changes: dict[str, Any] = {"seed": seed, "workdir": str(self._folder(name, seed))}
        if earlier := self._earlier(name):
            changes["init"] = str(self._folder(earlier, seed))
        if Architecture.of(recipe.model, recipe.backbone).backbone == "googlenet":
            changes["weights"] = self.settings.googlenet or recipe.weights
        return dataclasses.replace(recipe, **changes)

    def _earlier(self, name: str) -> str:
        """The experiment that this one starts from, as --init=runs/NAME, if any."""
        return Path(self._recipe_of(name).init).name

    def _folder(self, name: str, seed: int) -> Path:
        return self.settings.workdir.resolve() / name / f"seed{seed}"

    def run(self, name: str, seed: int = 0) -> Path:
        """The folder of the finished run, which is trained or resumed if need be."""
        recipe = self.recipe(name, seed)
        if RunFolder(recipe).progress()[0] < recipe.steps:
            if earlier := self._earlier(name):
                self.run(earlier, seed)
            _log.info("Running %s with seed %d", name, seed)
            train(recipe)
            keras.backend.clear_session()
        return Path(recipe.workdir)

    def runs(self, name: str, seeds: int = 1) -> list[Path]:
        """The finished run of each seed."""
        return [self.run(name, seed) for seed in range(self.settings.seeds or seeds)]

    def figure(self, name: str) -> Output:
        """Where a figure is drawn, in place of the group's earlier one."""
        folder = self.settings.workdir
        return claim(folder / f"{name}.png", [name, folder], overwrite=self.settings.overwrite)

    def split(self, dataset: str, split: str) -> list[Record]:
        """A data set's records of one split."""
        if records := [record for record in self.records(dataset) if record.split == split]:
            return records
        raise DataError(f"{dataset} has no {split} split.")

    def cached(
        self, key: Sequence[object], photos: Sequence[Record], make: Callable[[], Any]
    ) -> Any:
        """What `make` returns as JSON, measured once for each `key` and set of photos.

        A path in the key stands for the model in it as it is now.
        """
        parts = [self._model_digest(part) if isinstance(part, Path) else part for part in key]
        state = repr((parts, [(r.name, r.split, r.checksum, r.count) for r in photos]))
        name = hashlib.sha256(state.encode()).hexdigest()[:16]
        file = self.settings.workdir / f"measured-v{FORMAT_VERSION}" / f"{name}.json"
        if not file.exists():
            write_whole(file, json.dumps(make(), default=np.ndarray.tolist).encode())
        return json.loads(file.read_text())

    def scores(self, model: Path, photos: Sequence[Record], size: Size | None = None) -> np.ndarray:
        """A model's count scores for photos, which are first resized to `size` if given."""

        def predict() -> list[Any]:
            images = (record.item().image for record in photos)
            shown = (Photo(image).rgb(size) for image in images) if size else images
            return [prediction.scores for prediction in sos_tf.load(model).predict_many(shown)]

        return np.array(self.cached(("scores", model, size), photos, predict))


def exported(run: Path) -> Path:
    """A finished run's default TFLite export, which maps photos four times as fast on a CPU."""
    folder = run / "export"
    return next(folder.glob("[!.]*.tflite"), None) or export_tflite(load_network(str(run)), folder)


def _model_digest(name: Path) -> str:
    model = model_path(str(name))
    files = [model / RUN_MODEL] if (model / RUN_MODEL).exists() else [model, *model.rglob("*")]
    content = hashlib.sha256()
    for file in sorted(filter(Path.is_file, files)):
        content.update(file.read_bytes())
    return content.hexdigest()
