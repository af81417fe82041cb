"""Everything that decides a training run. Each field is a flag."""

import dataclasses
import math
from typing import Any

from sos_tf.core.errors import UsageError

SOURCES = (
    "dataset",
    "empty",
    "composites",
    "masks",
    "backgrounds",
    "boxes",
    "unlabelled",
    "blanks",
)
_DATA_FLAGS = ("dataset", "masks", "backgrounds", "boxes", "unlabelled", "artwork", "exclude")
_MODEL_FLAGS = ("weights", "init", "filter_model", "teacher", "coarse_models", "head_model")
_SETTLE_RATE, _FINISH_RATE = 0.3, 0.1


def _flag(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    span: tuple[float, float] = (0, math.inf),
    decides: bool = True,
) -> Any:
    """A field. One that `decides` the weights cannot change while a run resumes."""
    metadata = {"help": help, "choices": choices, "span": span, "decides": decides}
    return dataclasses.field(default=default, metadata=metadata)


_POSITIVE, _SHARE = (1, math.inf), (0, 1)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A training run. Data sets are given by name or folder; see docs/data.md."""

    workdir: str = _flag("", "The run folder. Default: runs/ and the recipe's name.", decides=False)
    seed: int = _flag(0, "Seeds initial weights, data order, augmentation and dropout.")

    model: str = _flag(
        "inception_v1", "Such as inception_v1, vgg16_fcn, glance, glance_mobile or outline."
    )
    backbone: str = _flag("", "Such as googlenet, mobilenet_v3 or tiny. Default: the model's.")
    input_size: int = _flag(0, "Side of the square input. 0: the model's own.")
    weights: str = _flag("", "A file of the backbone's pretrained weights, in place of a download.")
    init: str = _flag("", "Load the matching layers of this bundled model, run folder or .keras.")
    imitate: bool = _flag(True, "Where a photo has no label for an output, hold it to --init's.")
    freeze: str = _flag("", 'Train no layer up to this one of the backbone; "backbone" for all.')
    head_map: bool = _flag(False, "Give the model of --init a head map, and train only that.")
    head_model: str = _flag("", "A model whose head map labels the heads that have no box.")

    dataset: str = _flag("shapes", "The labelled photos to learn from.")
    categories: str = _flag("", "NAME,...: only these kinds of object count in --dataset.")
    masks: str = _flag("", "Photos with masks: a source, and the cut-outs of composites.")
    backgrounds: str = _flag("", "Scenes with no object: a source, and composites' backgrounds.")
    boxes: str = _flag("", "SET,... with every object boxed: counts and salient boxes, by rule.")
    unlabelled: str = _flag("", "Any photos: a source that --teacher labels.")
    artwork: str = _flag("", "Pictures on transparency: shapes for matting and outlines.")
    exclude: str = _flag("", 'A file of photo names never to train on, or "sos_test".')
    dataset_share: float = _flag(1.0, "Train on this random share of --dataset.", span=_SHARE)
    leave_out: str = _flag(
        "",
        "Train on no photo of --dataset that may show this, by the categories of --boxes.",
        choices=("", "animal", "people", "vehicle"),
    )
    mix: str = _flag("dataset:1", f"SOURCE:WEIGHT,... from {', '.join(SOURCES)}.")
    pretrain_mix: str = _flag("composites:4,empty:1", "The mix of the first stage.")
    composite_style: str = _flag("paper", "How composites are drawn.", choices=("paper", "varied"))
    filter_model: str = _flag("", "A count model that vets cut-outs and backgrounds.")
    filter_score: float = _flag(0.95, "The score that --filter_model must give.", span=_SHARE)
    mask_model: str = _flag(
        "", "Draws the masks of objects that have only a box.", choices=("", "sam")
    )
    teacher: str = _flag("", "A model that gives photos the counts, maps and boxes they lack.")
    coarse_models: str = _flag("", "MODEL,... whose maps matting_base and outline learn to refine.")
    balance: float = _flag(0.5, "0 keeps the counts' frequencies; 1 evens them out.", span=_SHARE)
    calibrate: bool = _flag(True, "Fit the count scores on validation photos, counts alike.")
    min_crop: float = _flag(0.875, "Smallest random crop, as a share of a side.", span=(0.1, 1))
    max_crop: float = _flag(1.0, "Largest random crop.", span=(0.1, 1))
    cached_examples: int = _flag(0, "With a frozen backbone, run it once on this many examples.")

    steps: int = _flag(1000, "Weight updates in all.", span=_POSITIVE)
    pretrain_share: float = _flag(
        0.0, "Share of the steps spent first on --pretrain_mix.", span=_SHARE
    )
    settle_share: float = _flag(
        0.0, "Share of the steps spent last without dropout, at 0.3 of the rate.", span=_SHARE
    )
    finish_share: float = _flag(
        0.0, "Share of the steps spent last on --dataset's counts, at 0.1 of the rate.", span=_SHARE
    )
    batch_size: int = _flag(32, "Examples a pass, over all devices.", span=_POSITIVE)
    accumulate: int = _flag(1, "Passes for each weight update.", span=_POSITIVE)
    optimizer: str = _flag("adamw", "SGD has momentum 0.9.", choices=("adamw", "muon", "sgd"))
    learning_rate: float = _flag(1e-4, "The peak rate. Each stage starts its schedule anew.")
    backbone_rate: float = _flag(1.0, "Published weights' learning rate, as a share of the rest's.")
    decay_every: int = _flag(0, "Divide the rate by 10 this often. 0: warm-up and cosine decay.")
    weight_decay: float = _flag(0.0, "For SGD, Caffe's L2 term; otherwise decoupled decay.")
    map_loss: str = _flag(
        "",
        "Default: the model's.",
        choices=("", "smooth_l1", "euclidean", "cross_entropy", "cross_entropy_iou"),
    )
    beta: float = _flag(0.1, "Weight of the salient pixels' extra term in smooth_l1.")
    precision: str = _flag(
        "auto",
        "auto: mixed where the hardware gains.",
        choices=("auto", "float32", "mixed_bfloat16", "mixed_float16"),
    )
    xla: str = _flag("auto", "auto: on a GPU.", choices=("auto", "on", "off"))

    folds: int = _flag(10, "With no validation split, hold out one fold in N.", span=(2, math.inf))
    fold: int = _flag(0, "Which fold to hold out, from 0.")
    validation_size: int = _flag(500, "Most photos of a set to validate on.", span=_POSITIVE)
    validate_every: int = _flag(250, "Steps between validations.", span=_POSITIVE)
    checkpoint_seconds: int = _flag(120, "Time between checkpoints.", decides=False)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, (low, high) = getattr(self, field.name), field.metadata["span"]
            if (choices := field.metadata["choices"]) and value not in choices:
                raise UsageError(
                    f"--{field.name} must be one of {', '.join(filter(None, choices))}."
                )
            if not isinstance(value, str) and not low <= value <= high:
                raise UsageError(f"--{field.name} must be from {low} to {high}, not {value}.")
        if min(steps for steps, _ in self.stages()) < 0:  # That checks the mixes too.
            raise UsageError("The other stages' shares must leave steps for --mix.")
        if self.finish_share and (self.settle_share or "dataset" not in _parse_mix(self.mix)):
            raise UsageError("--finish_share needs dataset in --mix, and no --settle_share.")
        if self.fold >= self.folds:
            raise UsageError(f"--fold must be under --folds={self.folds}.")
        if self.leave_out and not self.boxes:
            raise UsageError("--leave_out needs --boxes, for the photos' categories.")
        if self.min_crop > self.max_crop:
            raise UsageError("--min_crop must not be over --max_crop.")
        if self.cached_examples and (self.freeze != "backbone" or self.pretrain_share):
            raise UsageError("--cached_examples needs --freeze=backbone and no --pretrain_share.")

    def stages(self) -> list[tuple[int, dict[str, float]]]:
        """The steps and the mix of sources of each stage."""
        shares = (self.pretrain_share, self.settle_share + self.finish_share)
        first, last = (round(self.steps * share) for share in shares)
        mix = _parse_mix(self.mix)
        ending = dict(mix)
        if self.finish_share:  # Half of each batch.
            ending["dataset"] = sum(w for name, w in mix.items() if name != "dataset") or 1
        stages = [(first, _parse_mix(self.pretrain_mix)), (self.steps - first - last, mix)]
        return [stage for stage in [*stages, (last, ending)] if stage[0]]

    def finishes(self, step: int) -> bool:
        """Whether a step is in the last stage, in which only --dataset's counts are exact.

        The other sources then say only whether there is an object. Their counts come from rules
        and models, which see more objects than people do.
        """
        return step >= self.steps - round(self.steps * self.finish_share)

    def settles(self, step: int) -> bool:
        """Whether a step is in the last stage, in which the network learns to do without dropout.

        A hidden layer can come to rely on dropout's noise, and is then too quiet in use.
        """
        return step >= self.steps - round(self.steps * self.settle_share)

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0 over all stages."""
        peak = self.learning_rate * (_SETTLE_RATE if self.settles(step) else 1)
        peak *= _FINISH_RATE if self.finishes(step) else 1
        for steps, _ in self.stages():
            if step < steps:
                break
            step -= steps
        if self.decay_every:
            return peak * 0.1 ** (step // self.decay_every)
        warm_up = min(1, (step + 1) / (0.05 * steps))
        return peak * warm_up * (1 + math.cos(math.pi * step / steps)) / 2

    def deciding(self) -> dict[str, Any]:
        """The fields that decide the weights."""
        fields = dataclasses.fields(self)
        return {f.name: getattr(self, f.name) for f in fields if f.metadata["decides"]}

    def portable(self) -> dict[str, Any]:
        """What workers must agree on. Of a path, which may differ by host, only that it is set."""
        paths = {name: bool(getattr(self, name)) for name in _DATA_FLAGS + _MODEL_FLAGS}
        return self.deciding() | paths


def _parse_mix(text: str) -> dict[str, float]:
    try:
        pairs = [part.split(":") for part in text.split(",")]
        mix = {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        mix = {}
    if not (mix and mix.keys() <= set(SOURCES) and all(0 < w < math.inf for w in mix.values())):
        raise UsageError(f"The mix {text!r} is not SOURCE:WEIGHT,... from {', '.join(SOURCES)}.")
    return mix
