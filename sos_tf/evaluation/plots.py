"""Results as pictures."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.evaluation.summary import CUES
from sos_tf.saving.output import Output

PLOTS = ("confusion.png", "map_pr.png", "map_roc.png", "box_pr.png")
_SIZE = (5, 4.5)  # Inches, of one panel.
_MAP_CURVES = {
    "pr_curve": ("Recall", "Precision"),
    "roc_curve": ("False positives", "True positives"),
}


def save(figure: Figure, output: Output) -> None:
    """Writes a figure whole."""
    with output.writing() as temporary:
        figure.savefig(temporary)


@contextlib.contextmanager
def _panels(output: Output, titles: Sequence[str]) -> Iterator[list[Axes]]:
    figure = Figure(figsize=(_SIZE[0] * len(titles), _SIZE[1]), dpi=120, layout="constrained")
    yield [figure.add_subplot(1, len(titles), n, title=title) for n, title in enumerate(titles, 1)]
    save(figure, output)


def _curve(
    axes: Axes, curve: dict[str, list[float]], names: tuple[str, str], label: str = ""
) -> None:
    xs, ys = np.array(list(curve.values()))
    axes.plot(xs[xs + ys > 0], ys[xs + ys > 0], label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel=names[0], ylabel=names[1])
    axes.grid(visible=True, alpha=0.3)


def write_confusions(matrices: dict[str, np.ndarray], output: Output) -> None:
    """Draws confusion matrices side by side, under their names."""
    with _panels(output, list(matrices)) as panels:
        for axes, confusion in zip(panels, matrices.values(), strict=True):
            shares = confusion / confusion.sum(axis=1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
            axes.set(xlabel="Predicted", ylabel="True")
            axes.set_xticks(range(len(COUNT_LABELS)), COUNT_LABELS)
            axes.set_yticks(range(len(COUNT_LABELS)), COUNT_LABELS)
            for (row, column), photos in np.ndenumerate(confusion):
                text = f"{shares[row, column]:.0%}\n({photos})"
                axes.text(column, row, text, ha="center", va="center")


def write_curves(maps: dict[str, dict[str, Any]], output: Output) -> None:
    """Draws the PR and the ROC curves of several results of maps, by name."""
    with _panels(output, ["PR", "ROC"]) as panels:
        for axes, (kind, names) in zip(panels, _MAP_CURVES.items(), strict=True):
            for label, result in maps.items():
                _curve(axes, result[kind], names, label)
            axes.legend(loc="lower center")


def write_plots(results: dict[str, Any], outputs: Mapping[str, Output]) -> None:
    """Writes each of `PLOTS` that the results hold, and withdraws earlier ones of the rest."""
    left = dict(outputs)
    if "counts" in results:
        confusion = np.array(results["counts"]["confusion"])
        write_confusions({"Counts": confusion}, left.pop("confusion.png"))
    for kind, names in _MAP_CURVES.items() if "maps" in results else ():
        with _panels(left.pop(f"map_{kind.removesuffix('_curve')}.png"), ["Maps"]) as (axes,):
            _curve(axes, results["maps"][kind], names)
    if table := results.get("boxes", {}).get("all"):
        with _panels(left.pop("box_pr.png"), ["Boxes"]) as (axes,):
            _curve(axes, table["pr_curve"], _MAP_CURVES["pr_curve"])
            for cue in (cue for cue in CUES if cue in table):
                axes.plot(table[cue]["recall"], table[cue]["precision"], "o", label=CUES[cue])
            axes.legend(loc="lower left")
    for output in left.values():
        output.withdraw()
