"""The pace of each recipe's steps, as the trainer itself reports it."""

import re

from benchmarks.material import Material
from benchmarks.timing import SOS_TF, process, row, table

_GLANCE = (
    "--boxes= --unlabelled= --filter_model= --mask_model= --teacher= --finish_share=0 "
    "--mix=dataset:25,masks:48,composites:23,blanks:4"
)
# Flags that shorten a recipe and fit it to the photos at hand. The first of each model also runs
# on ten times the photos.
_RECIPES = {
    "inception_v1_cpu": "--steps=16",
    "vgg16_fcn_cpu": "--steps=8",
    "glance": f"--steps=24 --cached_examples=256 {_GLANCE}",
    "glance_mobile": f"--steps=16 {_GLANCE}",
    "glance_fine": f"--steps=12 --cached_examples=64 {_GLANCE}",
    "inception_v1": "--steps=12",
    "vgg16_fcn": "--steps=3 --accumulate=4",
    "quick": "--steps=40",
    "finetune": "--steps=40 --cached_examples=128",
}
_MODELS = 4


def _pace(recipe: str, material: Material, photos: int, googlenet: str) -> tuple[str, str, int]:
    masks = material.dataset(photos)
    flags = [
        f"--flagfile={recipe}",
        f"--dataset={masks if recipe.startswith('vgg') else material.counted(photos)}",
        f"--masks={masks}",
        f"--backgrounds={masks / 'images'}",
        f"--weights={googlenet if recipe.startswith('inception') else ''}",
        f"--workdir={material.root / f'{recipe} {photos}'}",
        "--validation_size=2",
    ]
    done = process(SOS_TF, "train", *flags, *_RECIPES[recipe].split())
    rate, waiting = re.findall(r"(\S+) examples a second, (\S+) input wait", done.output)[-1]
    return rate, waiting, done.megabytes


def report(material: Material, photos: int, googlenet: str) -> None:
    """Prints a row for each recipe."""
    columns = ("Recipe", "Examples a second", "Waiting for input", "Peak MB")
    table(f"Training on {photos:,} photos / on {10 * photos:,}", *columns)
    for number, recipe in enumerate(_RECIPES):
        sizes = (photos, 10 * photos) if number < _MODELS else (photos,)
        paces = [_pace(recipe, material, size, googlenet) for size in sizes]
        row(f"`{recipe}`", *(" / ".join(map(str, cells)) for cells in zip(*paces, strict=True)))
