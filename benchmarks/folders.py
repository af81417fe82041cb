"""Whole processes over one photo and over a folder, through each interface."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.interfaces import INTERFACES, Exports
from benchmarks.material import SIZES, Material
from benchmarks.timing import SOS_TF, figure, process, row, table

_SLOW = 10  # Slow contenders, and all at 12 MP, get this many times fewer photos.


def _loop(interface: str, file: Path, folder: Path) -> str:
    done = process(sys.executable, "-m", "benchmarks.interfaces", interface, file, folder)
    rate = len(list(folder.iterdir())) / float(done.output.split()[-1])
    return f"{figure(rate)} ({done.megabytes} MB)"


def _command(file: Path, folder: Path) -> tuple[str, str]:
    """The cells for one photo, and for the folder's rate beyond that photo."""
    photos, command = sorted(folder.iterdir()), (SOS_TF, "predict", f"--model={file}")
    one = sorted(process(*command, photos[0]) for _ in range(3))[1]
    whole = process(*command, "--format=jsonl", folder)
    rate = (len(photos) - 1) / (whole.seconds - one.seconds)
    return f"{one.seconds:.2f} ({one.megabytes} MB)", f"{figure(rate)} ({whole.megabytes} MB)"


def report(
    models: Sequence[Exports], peers: Mapping[str, Path], material: Material, photos: int
) -> None:
    """The command and the Python loop stop at the count and boxes; the others make the map too."""
    few = [material.resized(size, max(photos // _SLOW, 2)) for size in SIZES]
    many = [material.resized("400 px", photos), few[1]]
    table("A folder: photos a second once loaded, and peak memory", "Model", "Interface", *SIZES)
    for name, file in peers.items():
        row(name, "", *(_loop(name, file, folder) for folder in few))
    starts = {}
    for model in models:
        name = f"`{model.name}`"
        starts[name], rates = zip(*(_command(model.tflite, f) for f in many), strict=True)
        row(name, "Command", *rates)
        for interface in INTERFACES:
            folders = many if interface == "Python" else few
            row(name, interface, *(_loop(interface, model.file(interface), f) for f in folders))
    table("`sos-tf predict` on one photo: seconds from start to exit", "Model", *SIZES)
    for name, cells in starts.items():
        row(name, *cells)
