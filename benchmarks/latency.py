"""One photo at a time, through each interface of a loaded model."""

import functools
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import sos_tf
from benchmarks.interfaces import INTERFACES, Exports
from benchmarks.material import SIZES, Material
from benchmarks.peer import load_peer
from benchmarks.timing import Task, figure, medians, row, table
from sos_tf.images import Photo
from sos_tf.runtimes.base import default_threads
from sos_tf.runtimes.litert import LiteRuntime

_PHOTOS = {"400 px": 40, "12 MP": 5}


def _result(model: sos_tf.Model, name: str, photo: Path) -> object:
    return getattr(model.predict(photo), name)


def _tasks(model: Exports) -> dict[tuple[str, str], Task]:
    tasks = {name: make(model.file(name)) for name, make in INTERFACES.items()}
    loaded = sos_tf.load(model.tflite)
    if "proposals" in loaded.outputs:
        tasks["Python, count and boxes only"] = functools.partial(_result, loaded, "boxes")
        tasks["Python, to the refined mask"] = functools.partial(_result, loaded, "mask")
    return {(f"`{model.name}`", name): task for name, task in tasks.items()}


def _stages(runtime: LiteRuntime, file: Path) -> np.ndarray:
    """The milliseconds of decoding, of the network, and of making boxes and the full-size map."""
    marks = [time.perf_counter()]
    photo = Photo(file)
    pixels = np.asarray(photo.rgb(runtime.info.network_size(photo.size)))
    marks.append(time.perf_counter())
    prediction = sos_tf.Prediction(None, (photo, runtime(pixels, default_threads())))
    marks.append(time.perf_counter())
    _ = prediction.boxes, prediction.saliency
    return 1000 * np.diff([*marks, time.perf_counter()])


def report(models: Sequence[Exports], peers: Mapping[str, Path], material: Material) -> None:
    """Prints the medians, and where Python's time goes."""
    photos = {size: sorted(material.resized(size, n).iterdir()) for size, n in _PHOTOS.items()}
    tasks: dict[tuple[str, str], Task] = {(name, ""): load_peer(x) for name, x in peers.items()}
    for model in models:
        tasks |= _tasks(model)
    times = [medians(tasks, photos[size]) for size in SIZES]
    title = f"One photo: median ms, and times as fast as {' / '.join(peers)}"
    table(title, "Model", "Interface", *SIZES)
    for name in tasks:
        ratios = [" / ".join(f"{ms[peer, ''] / ms[name]:.1f}x" for peer in peers) for ms in times]
        row(*name, *(f"{figure(ms[name])} ({x})" for ms, x in zip(times, ratios, strict=True)))

    table("Python's median ms: decoding / network / post-processing", "Model", *SIZES)
    for model in models:
        runtime = LiteRuntime(model.tflite.read_bytes())
        splits = [np.median([_stages(runtime, p) for p in photos[size]], axis=0) for size in SIZES]
        row(f"`{model.name}`", *(" / ".join(map(figure, split)) for split in splits))
