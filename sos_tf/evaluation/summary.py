"""Results as text."""

import json
from collections.abc import Iterable
from typing import Any

from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.core.words import amount
from sos_tf.evaluation.object_masks import THRESHOLDS

CUES = {"no_cue": "no cue", "predicted_count": "predicted count", "true_count": "true count"}
_MAP_FIGURES = {
    "max_f": "max F",
    "max_f_per_image": "max F, per image",
    "mae": "MAE",
    "s_measure": "S-measure",
    "auc": "AUC",
}


def _line(label: str, cells: Iterable[object]) -> str:
    return f"  {label:<18}" + "".join(f"{cell:>10}" for cell in cells)


def _percent(shares: Iterable[float]) -> list[str]:
    return [f"{100 * share:.1f}".replace("nan", "-") for share in shares]


def _counts(counts: dict[str, Any]) -> list[str]:
    mean, low, high = _percent([counts["mean_ap"], *counts["mean_ap_interval"]])
    confusion = zip(COUNT_LABELS, counts["confusion"], strict=True)
    return [
        f"Counts, {amount(counts['photos'], 'photo')}: mAP {mean} (95% interval {low} to {high}), "
        f"accuracy {counts['accuracy']:.1%}",
        _line("", COUNT_LABELS),
        _line("AP", _percent(counts["ap"])),
        _line("recall", _percent(counts["recall"])),
        *(_line(f"true {label}, called", row) for label, row in confusion),
    ]


def as_json(results: dict[str, Any]) -> str:
    """Strict JSON: a figure that is not defined is null."""
    return json.dumps(json.loads(json.dumps(results), parse_constant=lambda _: None))


def as_table(results: dict[str, Any]) -> str:
    """Every figure that the results hold."""
    part = ", ".join([results["split"], *results.get("categories", ())])
    lines = [f"{results['model']} on {results['dataset']} ({part})"]
    if "counts" in results:
        lines += ["", *_counts(results["counts"])]
    if maps := results.get("maps"):
        lines += ["", f"Maps, {amount(maps['photos'], 'photo')}"]
        lines += [_line(label, [f"{maps[name]:.4f}"]) for name, label in _MAP_FIGURES.items()]
    if "called_empty" in results:
        lines.append(_line("called empty", [f"{results['called_empty']:.1%}"]))
    for group, table in results.get("boxes", {}).items():
        lines += ["", f"Boxes, {amount(table['photos'], 'photo')} ({group.replace('_', ' ')})"]
        lines.append(_line("", ("precision", "recall", "F")))
        lines += [_line(CUES[cue], _percent(table[cue].values())) for cue in CUES if cue in table]
    if masks := results.get("object_masks"):
        photos, objects = (amount(masks[f"{noun}s"], noun) for noun in ("photo", "object"))
        lines += ["", f"Object masks, {photos} with {objects}"]
        lines += [_line(f"AP at IoU {x:g}", _percent([masks[k]])) for k, x in THRESHOLDS.items()]
    if "ms_per_image" in results:
        lines += ["", f"Median time: {results['ms_per_image']:.1f} ms a photo"]
    return "\n".join(lines)
