"""The tables of Xi et al."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import sos_tf
from sos_tf.data.records import Record
from sos_tf.errors import DataError
from sos_tf.evaluation import plots
from sos_tf.evaluation.evaluator import evaluate_model
from sos_tf.experiments.lab import Lab
from sos_tf.experiments.tables import markdown

_FIGURES = {"auc": "AUC", "max_f": "Max F", "mae": "MAE"}
_PAPER = {"ecssd": ".976 / .878 / .087", "pascal_s": ".950 / .797 / .128"}


def _fail(problem: str) -> None:
    raise DataError(problem)


def _evaluate(run: Path, photos: Sequence[Record]) -> Any:
    return evaluate_model(sos_tf.load(run), (photo.item() for photo in photos), _fail)["maps"]


def _results(lab: Lab, name: str, dataset: str) -> list[dict[str, Any]]:
    """Each seed's figures and curves, on the set's test split or else on all of it."""
    records = lab.records(dataset)
    photos = [record for record in records if record.split == "test"] or records
    return [
        lab.kept(("maps", run), photos, functools.partial(_evaluate, run, photos))
        for run in lab.runs(name)
    ]


def _cells(results: list[dict[str, Any]]) -> list[str]:
    return [f"{np.mean([seed[name] for seed in results]):.3f}".lstrip("0") for name in _FIGURES]


def _label(dataset: str) -> str:
    return Path(dataset.partition(":")[0]).name


def table_ii(lab: Lab) -> str:
    """The paper's model at length, with its PR and ROC curves."""
    results = {_label(name): _results(lab, "fcn", name) for name in lab.settings.test_maps}
    file = lab.settings.workdir / "table_ii.png"
    plots.write_curves({name: seeds[0] for name, seeds in results.items()}, file)
    rows = [[name, *_cells(seeds), _PAPER.get(name, "")] for name, seeds in results.items()]
    table = markdown("Table II", ("Data", *_FIGURES.values(), "Paper"), rows)
    return f"{table}\nThe curves are in {file}\n"


def _controlled(lab: Lab, title: str, models: dict[str, str]) -> str:
    rows = [
        [_label(dataset), label, *_cells(_results(lab, name, dataset))]
        for dataset in lab.settings.test_maps
        for label, name in ({"Ours": "fcn_short"} | models).items()
    ]
    return markdown(title, ("Data", "Model", *_FIGURES.values()), rows)


def table_iii(lab: Lab) -> str:
    """Full resolution against one size."""
    return _controlled(lab, "Table III: the input's size", {"CM-A": "cm_a"})


def table_iv(lab: Lab) -> str:
    """The paper's loss against two others."""
    return _controlled(lab, "Table IV: the loss", {"CM-B": "cm_b", "CM-C": "cm_c"})
