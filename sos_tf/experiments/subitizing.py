"""The tables of Zhang et al. A paper's figure is from the journal version, on 13,707 photos."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.core.extras import need_extra
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.data.labels import KINDS
from sos_tf.data.records import Record
from sos_tf.evaluation.counts import class_aps, mean_ap, mean_ap_interval
from sos_tf.experiments.lab import Lab, exported
from sos_tf.experiments.markdown import markdown, percent
from sos_tf.training.same_photos import BoxesByPhoto

_SEEDS = {"cnn_ft": 3, "cnn_syn_ft": 3}
_AP_COLUMNS = (*COUNT_LABELS, "mAP", "95% interval", "Paper")
_THUMBNAIL = (130, 130)


def held_out(lab: Lab) -> tuple[list[Record], np.ndarray]:
    """The test photos and their counts."""
    photos = lab.split(lab.recipe("cnn_ft").dataset, "test")
    return photos, np.array([photo.count for photo in photos])


def map_model(lab: Lab) -> Path:
    """The saliency model that stands in for the paper's detectors."""
    return Path(lab.settings.map_model) if lab.settings.map_model else exported(lab.run("fcn"))


def scores_by_seed(lab: Lab, name: str, size: tuple[int, int] | None = None) -> np.ndarray:
    """[seeds, test photos, 5] scores of an experiment."""
    runs = lab.runs(name, _SEEDS.get(name, 1))
    return np.array([lab.scores(run, held_out(lab)[0], size) for run in runs])


def _ap_cells(scores: Sequence[np.ndarray] | np.ndarray, counts: np.ndarray) -> list[str]:
    aps = np.array([[*class_aps(seed, counts), mean_ap(seed, counts)] for seed in scores])
    low, high = np.mean([mean_ap_interval(seed, counts) for seed in scores], axis=0)
    return [*map(percent, aps.T), f"{100 * low:.0f} to {100 * high:.0f}"]


def _chance(counts: np.ndarray) -> list[str]:
    trials = np.random.default_rng(0).random((100, len(counts), len(COUNT_LABELS)))
    aps = np.mean([class_aps(trial, counts) for trial in trials], axis=0)
    return [*map(percent, np.append(aps, np.nanmean(aps))[:, None]), ""]


def _mean_ap(lab: Lab, name: str) -> str:
    return percent([mean_ap(seed, held_out(lab)[1]) for seed in scores_by_seed(lab, name)])


def table3(lab: Lab) -> str:
    """Hand-made features and five ways to train GoogLeNet."""
    need_extra("baselines", "sklearn", "Table 3")
    need_extra("baselines", "skimage", "Table 3")
    from sos_tf.evaluation import baselines

    test, counts = held_out(lab)
    train = lab.split(lab.recipe("cnn_ft").dataset, "train")
    rows = [["Chance", *_chance(counts), 22.8]]
    for name, paper in {"SalPyr": 34.0, "HOG": 41.4, "GIST": 41.4, "SIFT+IVF": 50.1}.items():
        model = map_model(lab) if name == "SalPyr" else None
        fit = functools.partial(baselines.svm_scores, name, train, test, model)
        scores = np.array(lab.cached((name, model), train + test, fit))
        rows.append([name, *_ap_cells([scores], counts), paper])
    networks = {"woFT": 61.3, "FT": 78.6, "Syn": 54.0, "Syn_Aug": 77.8, "Syn_FT": 80.4}
    for name, paper in networks.items():
        scores = scores_by_seed(lab, f"cnn_{name.lower()}")
        rows.append([f"CNN_{name}", *_ap_cells(scores, counts), paper])
    return markdown("Table 3: average precision", ("Method", *_AP_COLUMNS), rows)


def _with_and_without(
    lab: Lab, title: str, heading: str, rows: dict[str, tuple[str, float, float]]
) -> str:
    """Each row has a pattern for its two experiments' names, and the paper's two figures."""
    lines = [
        [label, _mean_ap(lab, name.format("ft")), real, _mean_ap(lab, name.format("syn_ft")), both]
        for label, (name, real, both) in rows.items()
    ]
    return markdown(title, (heading, "w/o syn.", "Paper", "with syn.", "Paper"), lines)


def table4(lab: Lab) -> str:
    """Backbones, with and without composites."""
    rows = {"VGG16": ("vgg16_{}", 77.5, 80.2), "GoogleNet": ("cnn_{}", 78.6, 80.4)}
    return _with_and_without(lab, "Table 4: mAP by backbone", "Backbone", rows)


def table5(lab: Lab) -> str:
    """Fewer real photos."""
    rows = {
        "25%": ("cnn_{}_25", 71.6, 76.3),
        "50%": ("cnn_{}_50", 75.3, 78.2),
        "100%": ("cnn_{}", 78.6, 80.4),
    }
    return _with_and_without(lab, "Table 5: mAP by the share of real photos", "Real data", rows)


def table6(lab: Lab) -> str:
    """An unseen category: the test photos whose largest object is of it, and the empty ones."""
    test, counts = held_out(lab)
    boxes = BoxesByPhoto(lab.records(lab.recipe("cnn_loo_animal").boxes))
    largest = [x.largest_first().categories[0] if x else None for x in map(boxes.of, test)]
    papers = {
        "animal": (22.5, 62.9, 78.5),
        "people": (22.8, 61.5, 83.7),
        "vehicle": (22.6, 57.9, 67.1),
    }
    rows = []
    for kind, paper in papers.items():
        own = np.array([category in KINDS[kind] for category in largest]) & (counts > 0)
        if not own.any():
            raise DataError(f'--boxes gives no test photo the category "{kind}".')
        chosen = own | (counts == 0)
        rows.append([f"{kind} ({own.sum()})", "Chance", *_chance(counts[chosen]), paper[0]])
        methods = {"CNN-LOO": f"cnn_loo_{kind}", "CNN-Full": "cnn_ft"}
        for (label, name), figure in zip(methods.items(), paper[1:], strict=True):
            scores = scores_by_seed(lab, name)[:, chosen]
            rows.append(["", label, *_ap_cells(scores, counts[chosen]), figure])
    return markdown("Table 6: unseen categories", ("Category", "Method", *_AP_COLUMNS), rows)


def table8(lab: Lab) -> str:
    """Whether an object is present. The paper's set is half empty, so it has the mean of both."""
    present = held_out(lab)[1] > 0
    rows = []
    for label, size in (("130x130", _THUMBNAIL), ("Full size", None)):
        right = (scores_by_seed(lab, "cnn_syn_ft", size).argmax(axis=2) > 0) == present
        halves = np.array([right[:, part].mean(axis=1) for part in (~present, present)])
        figures = (*halves, right.mean(axis=1), halves.mean(axis=0))
        rows.append([label, *map(percent, figures), 84.2 if size else ""])
    columns = ("Photos", "Empty", "With objects", "All", "Mean of both", "Paper")
    return markdown("Table 8: accuracy of presence", columns, rows)
