"""The figures of Zhang et al. Each is drawn in the group's folder."""

from pathlib import Path

import numpy as np

import sos_tf
from sos_tf.core.locations import DEFAULT_MODEL
from sos_tf.core.outputs import COUNT_LABELS, MANY
from sos_tf.evaluation import channels, plots
from sos_tf.evaluation.counts import confusion_matrix
from sos_tf.experiments.lab import Lab
from sos_tf.experiments.markdown import markdown, percent
from sos_tf.experiments.subitizing import held_out, map_model, scores_by_seed
from sos_tf.models.networks import Architecture
from sos_tf.models.saved import load_network
from sos_tf.selecting.salient import proposals_from_map

_THRESHOLDS = np.linspace(0.05, 0.95, 19)
_TUNING_PHOTOS = 400
_PAPER_RECALL = {"SOS": (93, 93, 67, 63, 62), "Counting": (62, 85, 69, 50, 32)}


def _counted_detections(lab: Lab, model: Path) -> np.ndarray:
    """Each test photo's number of boxes, at the threshold with the best mean recall on others.

    Those are training photos, as the paper tuned its threshold on boxes that SOS lacks.
    """
    tuning = lab.split(lab.recipe("cnn_ft").dataset, "train")[:_TUNING_PHOTOS]
    photos = tuning + held_out(lab)[0]

    def detect() -> list[np.ndarray]:
        found = sos_tf.load(model).predict_many(photo.item().image for photo in photos)
        each = (p.outputs for p in found)
        boxes = (
            x["proposals"] if "proposals" in x else proposals_from_map(x["saliency"]) for x in each
        )
        return [(proposals[:, 4:] > _THRESHOLDS).sum(axis=0) for proposals in boxes]

    numbers = np.minimum(lab.cached(("detections", model), photos, detect), MANY)
    truth = np.array([photo.count for photo in tuning])
    right = numbers[: len(tuning)] == truth[:, None]
    recalls = np.mean([right[truth == count].mean(axis=0) for count in np.unique(truth)], axis=0)
    return numbers[len(tuning) :, recalls.argmax()]


def figure8(lab: Lab) -> str:
    """Subitizing against counting detections: with the papers' models, and within glance."""
    file = lab.figure("figure8")
    test, counts = held_out(lab)
    glance = Path(DEFAULT_MODEL)
    called = {
        "SOS": scores_by_seed(lab, "cnn_syn_ft")[0].argmax(axis=1),
        "Counting": _counted_detections(lab, map_model(lab)),
        "glance, its count": lab.scores(glance, test).argmax(axis=1),
        "glance, counting its boxes": _counted_detections(lab, glance),
    }
    matrices = {name: confusion_matrix(found, counts) for name, found in called.items()}
    plots.write_confusions(matrices, file)
    rows = []
    for name, matrix in matrices.items():
        recall = np.diag(matrix) / np.where(matrix.any(axis=1), matrix.sum(axis=1), np.nan)
        paper = " / ".join(map(str, _PAPER_RECALL.get(name, ())))
        rows.append([name, *(percent([x]) for x in (*recall, np.nanmean(recall))), paper])
    table = markdown("Figure 8: recall by count", ("Method", *COUNT_LABELS, "Mean", "Paper"), rows)
    return f"{table}\nDrawn in {file.path}\n"


def figure10(lab: Lab) -> str:
    """The channels that fine-tuning made new, with their top nine patches."""
    file = lab.figure("figure10")
    tuned, recipe = load_network(str(lab.run("cnn_syn_ft"))), lab.recipe("cnn_syn_ft")
    architecture = Architecture.of(recipe.model, recipe.backbone, recipe.input_size)
    original = architecture.build()
    architecture.load_pretrained(original, Path(recipe.weights) if recipe.weights else None)
    images = [record.item().image for record in held_out(lab)[0]]
    similarity = channels.draw_new_channels(tuned, original, images, file)
    live = similarity[~np.isnan(similarity)]
    row = [len(live), np.sum(live < channels.NEW), f"{live.min():.2f}", f"{np.median(live):.2f}"]
    columns = ("Live channels", f"Under {channels.NEW}", "Lowest", "Median")
    table = markdown(
        "Figure 10: rank correlation with the nearest original channel", columns, [row]
    )
    return f"{table}\nDrawn in {file.path}\n"
