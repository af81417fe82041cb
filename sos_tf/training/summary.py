"""What a run says of its validation figures."""

import logging
from collections.abc import Mapping
from typing import Any

FEW_PHOTOS = 30  # With fewer, one photo moves a figure by several points.
_log = logging.getLogger(__name__)


def scalars(figures: Mapping[str, Any]) -> dict[str, float]:
    """The figures that are one number each."""
    return {name: x for name, x in figures.items() if isinstance(x, float)}


def log_result(report: Mapping[str, Any]) -> None:
    """Logs the kept model's validation.json, beside the starting model's figures if it has any."""
    before, photos = report.get("before", {}), report.get("photos", {})
    if not (after := scalars(report)):
        _log.warning("There are no validation photos, so nothing is known of this model.")
        return
    for name, value in after.items():
        start = f"{before[name]:.3f} before, " if name in before else ""
        _log.info("%s: %s%.3f at step %d", name, start, value, report["step"])
    if few := [f"{n} with {kind}" for kind, n in photos.items() if 0 < n < FEW_PHOTOS]:
        _log.warning(
            "Too few validation photos to trust these figures: %s. They need %d or more: "
            "label more photos, or hold out more with a lower --folds.",
            ", ".join(few),
            FEW_PHOTOS,
        )
    elif report.get("improved") is False:
        _log.warning("Training did not improve on --init for the validation photos.")
