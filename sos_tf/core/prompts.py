"""What a person, or a model, tells the outline model about the mask that is wanted."""

import dataclasses
import math

import numpy as np

SIDE = 512  # Of the square that the outline model sees and draws.
PRIOR_SIDE = 256  # Of the mask that it is given to redraw, as logits. All 0 stands for none.
SURE = 7.0  # The highest of those logits.
OUTSIDE = -100.0  # The logit of what lies beyond its square.
MAX_POINTS = 24
_SPOT = 0.01  # Clicks that are closer, as a share of the photo, are on one spot.
ABSENT, DROP, KEEP, TOP_LEFT, BOTTOM_RIGHT = range(-1, 4)  # The labels of points, as in SAM.

Click = tuple[float, float, int]  # x, y and KEEP or DROP.
Corners = tuple[float, float, float, float]


@dataclasses.dataclass(frozen=True)
class Prompt:
    """A box and clicks, as shares of the photo's width and height.

    Attributes:
        box: xmin, ymin, xmax, ymax of the thing to pick.
        clicks: Oldest first.

    >>> Prompt(clicks=((0.5, 0.25, KEEP),)).points(2).tolist()
    [[0.5, 0.25, 1.0], [0.0, 0.0, -1.0]]
    """

    box: Corners | None = None
    clicks: tuple[Click, ...] = ()

    def with_click(self, click: Click) -> Prompt:
        """One more click. It overrules a box that it reaches beyond, and a click on its spot."""
        x, y, label = click
        box = self.box
        if box and label == KEEP and not (box[0] <= x <= box[2] and box[1] <= y <= box[3]):
            box = None
        earlier = (old for old in self.clicks if math.dist(old[:2], (x, y)) > _SPOT)
        return Prompt(box, (*earlier, click))

    def points(self, number: int = MAX_POINTS) -> np.ndarray:
        """float32 [number, 3] of x, y and a label. The oldest clicks give way if need be."""
        corners = [(*self.box[:2], TOP_LEFT), (*self.box[2:], BOTTOM_RIGHT)] if self.box else []
        rows = [*corners, *self.clicks[len(corners) - number :]]
        return np.array(rows + [(0, 0, ABSENT)] * (number - len(rows)), np.float32)
