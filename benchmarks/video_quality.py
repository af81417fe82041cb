"""How right and how steady masks and 9:16 crops are in video, beside those of each frame alone.

python -m benchmarks.video_quality DAVIS [--model=M] [--ways WAY...] [--frames=N]

DAVIS holds JPEGImages/480p and Annotations/480p, as DAVIS 2016 does. The ways are "alone",
"tracked" as by `predict_video`, "cutout" as by that command, and "picked" from the true box of the
first frame.
"""

import argparse
import dataclasses
import functools
import hashlib
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

import sos_tf
from benchmarks.timing import figure, row, table
from sos_tf.core.geometry import fit_within
from sos_tf.images import Photo, read_mask
from sos_tf.images.frames import Frame
from sos_tf.jobs.clips import Reframer
from sos_tf.prediction import Prediction
from sos_tf.video import Tracker

_RATE, _JUMP, _ASPECT = 24, 0.1, 9 / 16
_WAYS = ("alone", "tracked", "cutout", "picked")


class _Davis:
    """A `Clip` of every so many of a folder's photos, with their true masks."""

    seconds: float | None = None

    def __init__(self, root: Path, name: str, frames: int | None, stride: int) -> None:
        self.name, self._duration = name, Fraction(stride, _RATE)
        self.files = sorted((root / "JPEGImages/480p" / name).glob("*.jpg"))[::stride][:frames]
        self.size, self._masks = Photo(self.files[0]).size, root / "Annotations/480p" / name

    def truths(self) -> Iterator[np.ndarray]:
        return (read_mask(self._masks / f"{file.stem}.png") for file in self.files)

    def frames(self, long_side: int | None = None) -> Iterator[Frame]:
        for number, file in enumerate(self.files):
            photo = Photo(file)
            if long_side:
                photo = Photo(photo.rgb(fit_within(self.size, long_side)))
            yield Frame(photo, number * self._duration, self._duration)


def _remembering(tracker: Tracker) -> Tracker:
    """The same small frames are seen for the masks and for the crop."""
    known = {}

    def network(photo: Photo, threads: int) -> dict[str, np.ndarray]:
        if (key := hashlib.sha256(photo.rgb().tobytes()).digest()) not in known:
            known[key] = tracker.network(photo, threads)
        return known[key]

    return dataclasses.replace(tracker, network=network)


def _predictions(way: str, tracker: Tracker, clip: _Davis) -> Iterator[Prediction]:
    if way == "alone":
        for small, frame in zip(tracker.small_frames(clip), clip.frames(), strict=True):
            yield tracker.prediction(frame.photo, tracker.network(small.photo, tracker.threads))
        return
    box = Image.fromarray(next(clip.truths())).getbbox()
    pick = functools.partial(Prediction.select, box=box) if way == "picked" else None
    pairs = tracker.for_masks(clip) if way == "cutout" else tracker.of_clip(clip, pick)
    yield from (prediction for _, prediction in pairs)


def _camera(lefts: list[int], width: int, clip: _Davis) -> list[float]:
    pairs = zip(lefts, clip.truths(), strict=True)
    kept = [truth[:, x : x + width].sum() / truth.sum() for x, truth in pairs if truth.any()]
    return [float(np.mean(x)) for x in (kept, np.abs(np.diff(lefts, 2)), np.diff(lefts) == 0)]


def main() -> None:
    """Prints means over the clips."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("davis", type=Path)
    add("--model", default="glance")
    add("--ways", nargs="+", choices=_WAYS, default=_WAYS[:3])
    add("--frames", type=int, help="take only the first so many of each clip")
    add("--stride", type=int, default=1, help="take every so many")
    chosen = parser.parse_args()
    model, started = sos_tf.load(chosen.model), time.process_time()
    ious: dict[str, list[np.ndarray]] = {way: [] for way in chosen.ways}
    cameras: dict[str, list[list[float]]] = {}
    table("IoU, and its jumps", "Clip", *chosen.ways)
    for folder in sorted((chosen.davis / "JPEGImages/480p").iterdir()):
        clip = _Davis(chosen.davis, folder.name, chosen.frames, chosen.stride)
        tracker, windows = _remembering(model.tracker()), []
        for way in chosen.ways:
            own = []
            for p, truth in zip(_predictions(way, tracker, clip), clip.truths(), strict=True):
                mask = np.asarray(p.mask)
                own.append((mask & truth).sum() / either if (either := (mask | truth).sum()) else 1)
                windows += [p.crop_box(_ASPECT)] * (way == "alone")
            ious[way].append(np.array(own))
        row(clip.name, *(f"{x[-1].mean():.3f}, {_jumps(x[-1:])}" for x in ious.values()))
        if windows:
            planned = Reframer(tracker, clip, None, None).windows(_ASPECT)
            width = planned[0, 2] - planned[0, 0]
            centred = np.full_like(planned, (clip.size[0] - width) // 2)
            for name, x in {"centre": centred, "alone": windows, "camera": planned}.items():
                cameras.setdefault(name, []).append(
                    _camera(np.array(x)[:, 0].tolist(), width, clip)
                )

    table("Masks", "Way", "Mean IoU", f"Frames in which it jumps by over {_JUMP}")
    for way, clips in ious.items():
        frames = sum(len(x) - 1 for x in clips)
        row(way, f"{np.mean([x.mean() for x in clips]):.3f}", f"{_jumps(clips)} of {frames}")
    if cameras:
        table("9:16", "Way", "Subject kept", "Mean acceleration, px", "Frames held still")
    for name, scores in cameras.items():
        kept, acceleration, still = np.mean(scores, axis=0)
        row(name, f"{kept:.3f}", figure(acceleration), f"{still:.0%}")
    print(f"\n{time.process_time() - started:.0f} CPU seconds")


def _jumps(clips: list[np.ndarray]) -> int:
    return sum(int((np.abs(np.diff(x)) > _JUMP).sum()) for x in clips)


if __name__ == "__main__":
    main()
