"""A recipe's data: which photos it trains on, validates on, and never sees."""

import dataclasses
import functools
import hashlib
import importlib.resources
import itertools
import logging
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.geometry import shared_area
from sos_tf.core.outputs import MANY
from sos_tf.data import catalog, labels, layouts, pipeline, sampling
from sos_tf.data.composite_source import composites
from sos_tf.data.labels import Sample
from sos_tf.data.records import Record, list_records
from sos_tf.labels.folders import is_local, unlabelled
from sos_tf.labels.items import photo_key
from sos_tf.training.box_masks import with_polygons, with_sam_masks
from sos_tf.training.model_labels import completed, label_records
from sos_tf.training.recipe import Recipe
from sos_tf.training.same_photos import BoxesByPhoto

_MAX_BACKGROUNDS = 20_000  # SUN397 holds five times as many, in 37 GB.
_MIN_CUTOUT = 0.02  # Of its photo's area.
# This share of the subjects, those that --filter_model most nearly calls none, is drawn more often.
_DOUBTED, _DOUBTED_WEIGHT = 0.06, 4
# So is a photo in which another salient box covers this share of one. Models merge such objects.
_OVERLAP, _OVERLAPPED_WEIGHT = 0.15, 2
_log = logging.getLogger(__name__)


class Sources:
    """The sources that a recipe's mixes can name, each made when first asked for."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._excluded = _excluded_keys(recipe.exclude)
        self._digest = hashlib.sha256()
        self._sets = {
            flag: self._records(flag, name)
            for flag in ("dataset", "masks", "backgrounds", "boxes", "unlabelled")
            if (name := getattr(recipe, flag))
        }
        if all(
            r.count is None and r.blobs is None and not r.objects
            for r in self._sets.get("dataset", [])
        ):
            raise unlabelled(recipe.dataset)
        self._held_out: dict[str, list[Record]] = {
            f: self._validation(f) for f in ("dataset", "masks") if f in self._sets
        }
        self._objects = BoxesByPhoto(self._sets.get("boxes", []))

    def fingerprint(self) -> str:
        """Changes with any photo or label."""
        return self._digest.hexdigest()[:16]

    def validation(self, flag: str) -> list[Sample]:
        """The held-out photos of --dataset or --masks."""
        records = self._held_out.get(flag, [])[: self._recipe.validation_size]
        return [self._labelled(record) for record in records]

    def samples(self, source: str) -> list[Sample]:
        """A source's photos; for composites, the cut-outs."""
        samples: list[Sample] = getattr(self, f"_{source}")
        if not samples:
            raise DataError(f"The source {source!r} has no photos to train on.")
        return samples

    def weights(self, source: str) -> np.ndarray:
        """How often each of a source's photos is drawn."""
        if source == "blanks":
            return np.ones(1)
        if source == "masks" and self._recipe.filter_model:
            # They are mostly buildings and small things in scenes, which "none" is learned from.
            none = self._scores([sample.record for sample in self.samples(source)])[:, 0]
            return np.where(none > np.quantile(none, 1 - _DOUBTED), _DOUBTED_WEIGHT, 1.0)
        counts = np.array([sample.fewest for sample in self.samples(source)])
        balance = self._recipe.balance * (source in ("dataset", "boxes", "unlabelled"))
        weights = sampling.count_weights(counts, balance)
        if source == "boxes":
            weights *= [_OVERLAPPED_WEIGHT if _overlap(x) else 1 for x in self.samples(source)]
        return weights

    def loader(self, source: str) -> pipeline.Source:
        """What makes a source's examples."""
        if source == "blanks":
            return pipeline.blank
        if source != "composites":
            return pipeline.photos(self.samples(source))
        style = layouts.STYLES[self._recipe.composite_style]
        return composites(self.samples(source), self.samples("backgrounds"), style)

    def _records(self, flag: str, name: str) -> list[Record]:
        limit = _MAX_BACKGROUNDS if flag == "backgrounds" else None
        names = self._recipe.categories.split(",") if flag == "dataset" else []
        categories = [category.strip() for category in names if category.strip()]
        sets = name.split(",") if flag == "boxes" and not is_local(name) else [name]
        records = [r for x in sets for r in list_records(catalog.prepare(x, categories), limit)]
        if flag == "boxes":  # Its masks show every object, salient or not.
            records = [dataclasses.replace(record, blobs=None) for record in records]
        kept = [r for r in records if r.split == "test" or photo_key(r.name) not in self._excluded]
        excluded = f", after excluding {len(records) - len(kept)}" if self._excluded else ""
        _log.info("--%s: %d photos%s", flag, len(kept), excluded)
        for r in kept:
            boxes = None if r.objects is None else r.objects.boxes.tolist()
            self._digest.update(repr((r.name, r.split, r.checksum, r.count, boxes)).encode())
        return kept

    def _validation(self, flag: str) -> list[Record]:
        if own := [record for record in self._sets[flag] if record.split == "validation"]:
            return own
        train = [record for record in self._sets[flag] if record.split == "train"]
        folds = sampling.folds(
            [r.name for r in train], [r.count for r in train], self._recipe.folds
        )
        fold = [r for r, number in zip(train, folds, strict=True) if number == self._recipe.fold]
        return fold[: self._recipe.validation_size]  # The rest of a large fold is trained on.

    def _training(self, flag: str) -> list[Record]:
        """A set's training photos, less those that any set holds out."""
        if flag not in self._sets:
            raise UsageError(f"This recipe's mix needs --{flag}=NAME_OR_FOLDER.")
        held_out = {record.name for record in self._held_out.get(flag, [])}
        taken = set()
        if flag != "dataset":  # The same photo often stands in several public sets.
            own = self._sets["dataset"]
            reserved = (
                own if flag in ("boxes", "unlabelled") else [r for r in own if r.split != "train"]
            )
            taken = {photo_key(r.name) for r in reserved + self._held_out["dataset"]}
        return [
            record
            for record in self._sets[flag]
            if record.split == "train"
            and record.name not in held_out
            and photo_key(record.name) not in taken
        ]

    def _labelled(self, record: Record) -> Sample:
        lacks_boxes = record.count and record.objects is None
        return labels.labelled(record, self._objects.of(record) if lacks_boxes else None)

    def _may_show_left_out(self, record: Record) -> bool:
        objects, barred = self._objects.of(record), labels.KINDS[self._recipe.leave_out]
        return record.count != 0 and (not objects or any(c in barred for c in objects.categories))

    def _scores(self, records: list[Record]) -> np.ndarray:
        """[records, 5] count scores from --filter_model."""
        found = label_records(self._recipe.filter_model, records)
        return np.reshape([label.scores for label in found], (-1, MANY + 1))

    def _vetted(self, records: list[Record], count: int) -> list[Record]:
        """The records in which --filter_model is sure of `count`."""
        if not self._recipe.filter_model:
            return records
        sure = self._scores(records)[:, count] >= self._recipe.filter_score
        _log.info("--filter_model keeps %d of %d for count %d", sure.sum(), len(records), count)
        return list(itertools.compress(records, sure))

    def _completed(self, samples: list[Sample]) -> list[Sample]:
        """The samples, with the labels that they lack from --mask_model and then --teacher."""
        if self._recipe.mask_model:
            samples = with_sam_masks(samples)
        if not self._recipe.teacher:
            return samples
        lacking = [s for s in samples if s.most and not (s.salient and s.has_mask)]
        done: dict[int, Sample] = {}
        for outlined in (False, True):  # That is most of the work, so only where a mask is wanted.
            own = [sample for sample in lacking if sample.has_mask != outlined]
            found = label_records(self._recipe.teacher, [s.record for s in own], outlined)
            done |= {id(s): completed(s, label) for s, label in zip(own, found, strict=True)}
        return [done.get(id(sample), sample) for sample in samples]

    @functools.cached_property
    def _dataset(self) -> list[Sample]:
        records = self._training("dataset")
        if self._recipe.leave_out:
            records = [record for record in records if not self._may_show_left_out(record)]
        ranks = np.random.default_rng([self._recipe.seed, 2]).permutation(len(records))
        chosen = ranks < self._recipe.dataset_share * len(records)
        return self._completed(list(map(self._labelled, itertools.compress(records, chosen))))

    @functools.cached_property
    def _empty(self) -> list[Sample]:
        return [sample for sample in self._dataset if sample.most == 0]

    @functools.cached_property
    def _composites(self) -> list[Sample]:
        single = [
            record
            for record in self._training("masks")
            if record.blobs is not None
            and len(record.blobs) == 1
            and record.blobs.areas[0] >= _MIN_CUTOUT
        ]
        return [labels.counted(record, 1, record.blobs) for record in self._vetted(single, 1)]

    @functools.cached_property
    def _masks(self) -> list[Sample]:
        singles = {s.record.name: s for s in self._composites} if self._recipe.filter_model else {}
        records = self._training("masks")
        samples = [singles.get(r.name) or labels.labelled(r) for r in records]
        return self._completed(samples)

    @functools.cached_property
    def _backgrounds(self) -> list[Sample]:
        scenes = [r for r in self._training("backgrounds") if not r.count]
        return [labels.counted(r, 0) for r in self._vetted(scenes, 0)]

    @functools.cached_property
    def _boxes(self) -> list[Sample]:
        clear = list(filter(None, map(labels.by_prominence, self._training("boxes"))))
        samples = with_polygons([sample for sample in clear if sample.most])
        # A subject of a kind that has no boxes, such as a tower, would pass for none.
        empty = self._vetted([sample.record for sample in clear if not sample.most], 0)
        return self._completed(samples) + [labels.counted(record, 0) for record in empty]

    @functools.cached_property
    def _unlabelled(self) -> list[Sample]:
        if not self._recipe.teacher:
            raise UsageError("The source 'unlabelled' needs --teacher=MODEL.")
        boxed = self._training("boxes") if "boxes" in self._sets else []
        unclear = [record for record in boxed if not labels.by_prominence(record)]
        return self._completed([Sample(r, 0, MANY) for r in self._training("unlabelled") + unclear])


def _overlap(sample: Sample) -> bool:
    boxes, areas = sample.objects.boxes, sample.objects.areas
    return bool(
        (np.triu(shared_area(boxes, boxes), 1) > _OVERLAP * np.minimum.outer(areas, areas)).any()
    )


def _excluded_keys(name: str) -> set[str]:
    if not name:
        return set()
    packaged = importlib.resources.files("sos_datasets") / "sos" / "never_train_on.txt"
    text = (packaged if name == "sos_test" else Path(name)).read_text(encoding="utf-8-sig")
    return {key for line in text.splitlines() for key in (line.strip(), photo_key(line.strip()))}
