"""sos-tf evaluate"""

import argparse
from typing import TYPE_CHECKING

from sos_tf.cli import options
from sos_tf.core.errors import UsageError
from sos_tf.core.extras import need_tensorflow
from sos_tf.core.files import expanded
from sos_tf.core.locations import DEFAULT_MODEL

if TYPE_CHECKING:
    from collections.abc import Iterator

    from sos_tf.labels.items import Item
    from sos_tf.saving.output import Output


def _items(
    dataset: str, split: str | None, categories: list[str]
) -> tuple[str, int, Iterator[Item]]:
    """The split's name, size and items. Local labels are read in place, with no TensorFlow."""
    from sos_tf.labels.annotations import with_count
    from sos_tf.labels.folders import is_local, list_dataset, unlabelled

    if in_place := is_local(dataset):
        listed: list = list_dataset(expanded(dataset), categories)
        if not any(item.labels for item in listed):
            raise unlabelled(dataset)
    else:
        need_tensorflow(f"{dataset} is no folder or file, and a named data set")
        from sos_tf.data.catalog import prepare
        from sos_tf.data.records import list_records

        listed = list_records(prepare(dataset, categories))
    splits = sorted({entry.split for entry in listed})
    split = split or next((name for name in ("test", "validation") if name in splits), "all")
    chosen = [entry for entry in listed if split in (entry.split, "all")]
    if not chosen:
        raise UsageError(f"{dataset} has no split {split!r}, only {', '.join(splits)}.")
    return split, len(chosen), (with_count(x) if in_place else x.item() for x in chosen)


def _outputs(chosen: argparse.Namespace, split: str) -> dict[str, Output]:
    """The files in --output_dir by name, which belong to one model on one split of a data set."""
    from sos_tf.evaluation.plots import PLOTS
    from sos_tf.labels.folders import is_local
    from sos_tf.saving.output import claim

    scored = (
        [chosen.maps] if chosen.maps else map(options.model_input, chosen.model or [DEFAULT_MODEL])
    )
    folder = expanded(chosen.dataset)
    source = [*scored, folder if is_local(chosen.dataset) else chosen.dataset, split]
    source += sorted(chosen.categories)
    return {
        name: claim(chosen.output_dir / name, source, overwrite=chosen.overwrite)
        for name in ("metrics.json", *PLOTS)
    }


def run(arguments: list[str]) -> int:
    """Prints the scores, and writes them with their plots if asked."""
    parser = options.parser_for("evaluate")
    add = parser.add_argument
    add("--dataset", required=True, help="a folder, a file of labels, or a public NAME[:ARCHIVE]")
    add("--categories", type=options.names, default=[], help="count only these, as in dog,cat")
    add("--split", help="train, validation, test or all (default: test if there is one)")
    add("--maps", type=options.path, help="score this folder of maps, named as the photos are")
    add("--format", choices=("table", "json"), default="table")
    add("--output_dir", type=options.path, help="write metrics.json and plots here")
    options.add_overwrite(parser)
    options.add_model_options(parser)
    chosen = parser.parse_args(arguments)
    if chosen.maps and chosen.model:
        parser.error("give --maps or --model, not both")
    import tqdm

    from sos_tf.cli.terminal import complain
    from sos_tf.evaluation import evaluator, summary

    model = None if chosen.maps else options.load_model(chosen)
    split, size, items = _items(chosen.dataset, chosen.split, chosen.categories)
    outputs = _outputs(chosen, split) if chosen.output_dir else {}
    shown = tqdm.tqdm(items, total=size, unit=" photos", delay=1, disable=None)
    if model:
        results = evaluator.evaluate_model(model, shown, complain)
    else:
        results = evaluator.evaluate_maps(chosen.maps, shown, complain)
    # A model's own name is its architecture's, which every tuned copy shares.
    name = str(chosen.maps or " + ".join(chosen.model or [DEFAULT_MODEL]))
    results = {"model": name, "dataset": chosen.dataset, "split": split} | results
    results |= {"categories": chosen.categories} if chosen.categories else {}
    text = summary.as_json(results)
    print(text if chosen.format == "json" else summary.as_table(results))
    if outputs:
        from sos_tf.evaluation.plots import write_plots

        outputs.pop("metrics.json").write(text.encode())
        write_plots(results, outputs)
    return int(results["failed"] > 0)
