"""Results as pictures."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sos_tf.evaluation.tables import CUES
from sos_tf.files import replacing
from sos_tf.outputs import COUNT_LABELS


@contextlib.contextmanager
def _plot(path: Path, title: str, x: str, y: str) -> Iterator[Axes]:
    figure = Figure(figsize=(5, 4.5), dpi=120, layout="constrained")
    yield figure.add_subplot(title=title, xlabel=x, ylabel=y)
    with replacing(path) as aside:
        figure.savefig(aside)


def _curve(axes: Axes, curve: dict[str, list[float]]) -> None:
    xs, ys = np.array(list(curve.values()))
    axes.plot(xs[xs + ys > 0], ys[xs + ys > 0])
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    axes.grid(alpha=0.3)


def write_plots(results: dict[str, Any], folder: Path) -> None:
    """Writes a PNG for each curve and matrix that the results hold."""
    if "counts" in results:
        with _plot(folder / "confusion.png", "Counts", "Predicted", "True") as axes:
            confusion = np.array(results["counts"]["confusion"])
            shares = confusion / confusion.sum(axis=1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
            axes.set_xticks(range(len(COUNT_LABELS)), COUNT_LABELS)
            axes.set_yticks(range(len(COUNT_LABELS)), COUNT_LABELS)
            for (row, column), photos in np.ndenumerate(confusion):
                text = f"{shares[row, column]:.0%}\n({photos})"
                axes.text(column, row, text, ha="center", va="center")
    if "maps" in results:
        with _plot(folder / "map_pr.png", "Maps", "Recall", "Precision") as axes:
            _curve(axes, results["maps"]["pr_curve"])
        with _plot(folder / "map_roc.png", "Maps", "False positives", "True positives") as axes:
            _curve(axes, results["maps"]["roc_curve"])
    if table := results.get("boxes", {}).get("all"):
        with _plot(folder / "box_pr.png", "Boxes", "Recall", "Precision") as axes:
            _curve(axes, table["pr_curve"])
            for cue in (cue for cue in CUES if cue in table):
                axes.plot(table[cue]["recall"], table[cue]["precision"], "o", label=CUES[cue])
            axes.legend(loc="lower left")
