"""A prediction as the row that every command and pipeline writes."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sos_tf.prediction import Prediction

Row = dict[str, Any]
CATEGORY = "object"  # What every object is called in formats that need a name.


def row_of(path: str, prediction: Prediction, rated: bool = True) -> Row:
    """A prediction's JSONL row. Unless `rated` it has no quality, which costs an outline."""
    quality = prediction.quality if rated else None
    scores, boxes, focus = prediction.scores, prediction.boxes, prediction.focus
    return {
        "path": path,
        "width": prediction.width,
        "height": prediction.height,
        "count": prediction.count,
        "scores": None if scores is None else [round(score, 6) for score in scores.tolist()],
        "boxes": boxes and [box._asdict() | {"score": round(box.score, 4)} for box in boxes],
        "files": {},
        "quality": None if quality is None else round(quality, 4),
        "focus": focus and {"x": round(focus[0], 3), "y": round(focus[1], 3)},
    }
