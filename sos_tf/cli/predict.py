"""sos-tf predict"""

import argparse
import contextlib
import re
from pathlib import Path
from typing import Any

from sos_tf.cli import options
from sos_tf.cli.process import reader_has_gone
from sos_tf.core.errors import SosError

_KINDS = ("map", "mask", "overlay", "cutout", "crops", "objects", "yolo", "yolo_boxes")


def _kinds(text: str) -> list[str]:
    kinds = [kind.strip().lower() for kind in text.split(",")]
    if not set(kinds) <= set(_KINDS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of {', '.join(_KINDS)}")
    if {"yolo", "yolo_boxes"} <= set(kinds):
        raise argparse.ArgumentTypeError("yolo and yolo_boxes write the same files; choose one")
    return list(dict.fromkeys(kinds))


def _counts(text: str) -> set[int]:
    counts: set[int] = set()
    for part in text.split(","):
        if not (match := re.fullmatch(r"\s*([0-4])(\+?)\s*", part)):
            raise argparse.ArgumentTypeError(f"{text!r} is not like 0 or 2,3 or 1+, from 0 to 4")
        counts.update(range(int(match[1]), 5) if match[2] else [int(match[1])])
    return counts


def new_parser() -> argparse.ArgumentParser:
    """The command's options, which the server takes too."""
    parser = options.parser_for("predict")
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="photos, folders, or - for standard input")
    add("--format", choices=("table", "jsonl", "csv", "coco", "paths"), help="default: table")
    add(
        "--count", type=_counts, help="keep photos with these counts (0 or 2,3 or 1+); prints paths"
    )
    add("--null", action="store_true", help="print paths ended by NUL, for xargs -0")
    add("--output_dir", type=options.path, help="where --save writes")
    add("--save", type=_kinds, default=[], help=f"any of {','.join(_KINDS)}")
    add("--report", type=options.html_file, help="write one HTML page of thumbnails")
    options.add_overwrite(parser)
    options.add_model_options(parser)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = new_parser()
    chosen = parser.parse_intermixed_args(arguments)
    if bool(chosen.save) != bool(chosen.output_dir):
        parser.error("--save and --output_dir go together")
    chosen.format = chosen.format or ("paths" if chosen.count or chosen.null else "table")
    return chosen


def run(arguments: list[str]) -> int:
    """Prints a row for each photo, and saves what is asked for."""
    chosen = _parse(arguments)
    from sos_tf.cli import rows
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.jobs import pictures, polygons, report, yolo
    from sos_tf.jobs.pages import saved_report
    from sos_tf.saving.output import claim

    model = options.load_model(chosen)
    drawn = [kind for kind in chosen.save if kind in pictures.KINDS]
    labels = [kind for kind in chosen.save if kind in yolo.KINDS]
    needed = [pictures.KINDS[kind][1] for kind in drawn] + ["proposals"] * len(labels)
    for output in needed + ["scores"] * bool(chosen.count):
        model.require(output)
    if chosen.format == "coco" and "proposals" not in model.outputs:
        model.require("scores")  # A map alone has no place in it.
    models, page = options.model_names(chosen), None
    recipe = options.recipe("predict", models)
    batch = Batch(chosen.paths, chosen.output_dir, recipe, chosen.overwrite)
    if chosen.report:
        page = claim(
            chosen.report,
            *([Path(path)] for path in chosen.paths),
            overwrite=chosen.overwrite,
            photos=batch.photos,
            recipe=options.recipe("report", models, sorted(chosen.count or ())),
        )
    if labels:
        yolo.describe(chosen.output_dir, chosen.overwrite)

    def work(job: Job) -> dict[str, Any] | None:
        if chosen.count and job.prediction.count not in chosen.count:
            return None
        added: dict[str, Any] = {}
        if job.stem:
            added["files"] = pictures.save(job.prediction, drawn, job.stem)
            place = job.stem, chosen.output_dir, job.number
            added["files"] |= {x: yolo.save(job.prediction, x, *place) for x in labels}
        if chosen.format == "coco":
            added["polygons"] = polygons.object_polygons(job.prediction)
        return added | {"card": report.prediction_card(job.path, job.prediction) if page else None}

    with (
        saved_report(page, "Prominent objects") if page else contextlib.nullcontext() as add_card,
        rows.printing(chosen.format, chosen.null, chosen.paths) as show,
    ):
        for row in batch.run(model, work, rated=chosen.format in ("jsonl", "csv")):
            card = row.pop("card", None)
            show(row)
            if add_card:
                add_card(card or row | {"group": "Unreadable"})
            elif reader_has_gone() and not chosen.save:
                break
        if page and not batch.read_any:
            raise SosError(f"No photo could be read, so {page.path} was not written.")
    if labels:
        yolo.describe(chosen.output_dir, chosen.overwrite)
    return int(batch.failed)
