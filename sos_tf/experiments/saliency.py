"""The tables of Xi et al."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import sos_tf
from sos_tf.core.errors import DataError
from sos_tf.data.records import Record
from sos_tf.evaluation import plots
from sos_tf.evaluation.evaluator import evaluate_model
from sos_tf.experiments.lab import Lab, exported
from sos_tf.experiments.markdown import markdown

_FIGURES = {"auc": "AUC", "max_f": "Max F", "mae": "MAE"}
_PAPER = {"ecssd": ".976 / .878 / .087", "pascal_s": ".950 / .797 / .128"}
# Each model's experiment, and the paper's mean over DUT-OMRON, HKU-IS and MSRA-B.
_CONTROLLED = {
    "Ours": ("fcn_short", ".974 / .838 / .076"),
    "CM-A": ("cm_a", ".963 / .801 / .122"),
    "CM-B": ("cm_b", ".968 / .814 / .102"),
    "CM-C": ("cm_c", ".968 / .823 / .100"),
}


def _fail(problem: str) -> None:
    raise DataError(problem)


def _evaluate(run: Path, photos: Sequence[Record]) -> Any:
    items = (photo.item() for photo in photos)
    return evaluate_model(sos_tf.load(exported(run)), items, _fail)["maps"]


def _results(lab: Lab, name: str, dataset: str) -> list[dict[str, Any]]:
    """Each seed's figures and curves, on the set's test split or else on all of it."""
    records = lab.records(dataset)
    photos = [record for record in records if record.split == "test"] or records
    return [
        lab.cached(("maps", run), photos, functools.partial(_evaluate, run, photos))
        for run in lab.runs(name)
    ]


def _cells(results: list[dict[str, Any]]) -> list[str]:
    return [f"{np.mean([seed[name] for seed in results]):.3f}".lstrip("0") for name in _FIGURES]


def _label(dataset: str) -> str:
    return Path(dataset.partition(":")[0]).name


def table_ii(lab: Lab) -> str:
    """The paper's model at length, with its PR and ROC curves."""
    file = lab.figure("table_ii")
    results = {_label(name): _results(lab, "fcn", name) for name in lab.settings.test_maps}
    plots.write_curves({name: seeds[0] for name, seeds in results.items()}, file)
    rows = [[name, *_cells(seeds), _PAPER.get(name, "")] for name, seeds in results.items()]
    table = markdown("Table II", ("Data", *_FIGURES.values(), "Paper"), rows)
    return f"{table}\nThe curves are in {file.path}\n"


def _controlled(lab: Lab, title: str, labels: Sequence[str]) -> str:
    rows = [
        [_label(dataset), label, *_cells(_results(lab, name, dataset)), paper]
        for dataset in lab.settings.test_maps
        for label, (name, paper) in _CONTROLLED.items()
        if label in labels
    ]
    columns = ("Data", "Model", *_FIGURES.values(), "Paper, mean of its three sets")
    return markdown(title, columns, rows)


def table_iii(lab: Lab) -> str:
    """Full resolution against one size."""
    return _controlled(lab, "Table III: the input's size", ("Ours", "CM-A"))


def table_iv(lab: Lab) -> str:
    """The paper's loss against two others."""
    return _controlled(lab, "Table IV: the loss", ("Ours", "CM-B", "CM-C"))
