"""Timing calls and processes, and printing the results."""

import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

Task = Callable[[Path], object]

SOS_TF = Path(sys.executable).with_name("sos-tf")
_TURN = 5  # Photos that one contender takes before the next has its turn.
# A child's peak memory starts at its parent's, so a small process in between measures it.
_MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
sys.exit(status)"""


def medians[Name: Hashable](
    tasks: Mapping[Name, Task], photos: Sequence[Path]
) -> dict[Name, float]:
    """Each task's median milliseconds. Taking turns spreads the machine's moods evenly."""
    times: dict[Name, list[float]] = {name: [] for name in tasks}
    for first in range(0, len(photos), _TURN):
        for name, task in tasks.items():
            time.sleep(0.3)  # The last contender's threads spin for a while before they go idle.
            task(photos[first])  # Warms up.
            for photo in photos[first : first + _TURN]:
                start = time.perf_counter()
                task(photo)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: float(np.median(values)) for name, values in times.items()}


class Process(NamedTuple):
    """A finished process: its time from start to exit, its peak memory and what it wrote."""

    seconds: float
    megabytes: int
    output: str


def process(*command: object) -> Process:
    """Runs a command to its end."""
    arguments = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    result = subprocess.run(arguments, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(arguments[4:])} failed:\n{result.stderr}")
    *printed, last = result.stdout.splitlines()
    seconds, megabytes = last.split()
    return Process(float(seconds), int(megabytes), "\n".join([result.stderr, *printed]))


def table(title: str, *columns: str) -> None:
    """Starts a table."""
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    """Prints a table's row."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(value: float) -> str:
    """A time or a rate, to about three digits."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 1 else 2}f}"
