"""Each job as a whole process, at its usual size and at ten times that.

As a program, it does one of the jobs that have no command:
python -m benchmarks.jobs prepare|composite FOLDER [COMPOSITES]
"""

import re
import sys
import time
from collections.abc import Iterator

from benchmarks.material import Material
from benchmarks.search_speed import enlarge
from benchmarks.timing import SOS_TF, Process, figure, process, row, table
from sos_tf.core.extras import need_tensorflow

_COMPOSITES, _INDEXED = 5, 50  # For each photo.


def _own(*arguments: object) -> Process:
    """With the seconds that the job itself reports, which leave out loading TensorFlow."""
    done = process(sys.executable, "-m", "benchmarks.jobs", *arguments)
    return done._replace(seconds=float(re.findall(r"took (\S+)", done.output)[0]))


def _jobs(material: Material, photos: int) -> Iterator[tuple[str, int, Process]]:
    data, file = material.dataset(photos), material.root / f"index {photos}.sqlite"
    folder, index = data / "images", f"--index={file}"
    yield "`predict`", photos, process(SOS_TF, "predict", folder)
    yield "`evaluate`, maps", photos, process(SOS_TF, "evaluate", f"--dataset={data}")
    yield "`index`", photos, process(SOS_TF, "index", folder, index)
    yield "`index`, nothing changed", photos, process(SOS_TF, "index", folder, index)
    enlarge(file, photos * _INDEXED)
    search, like = (SOS_TF, "search", "--no_update"), f"--like={next(folder.iterdir())}"
    yield "`search`", photos * _INDEXED, process(*search, "two dogs", folder, index)
    yield "`search --like`", photos * _INDEXED, process(*search, "two", folder, index, like)
    yield "Building a data set", photos, _own("prepare", data)
    yield "Compositing", photos * _COMPOSITES, _own("composite", data, photos * _COMPOSITES)


def report(material: Material, photos: int) -> None:
    """Prints a row for each job, with `glance` wherever a model is needed."""
    columns = ("Job", "Photos", "Seconds", "Seconds, 10x the photos", "Peak MB", "Peak MB, 10x")
    table("Jobs at two sizes", *columns)
    pairs = zip(_jobs(material, photos), _jobs(material, 10 * photos), strict=True)
    for (name, size, usual), (_, _, large) in pairs:
        times = figure(usual.seconds), figure(large.seconds)
        row(name, f"{size:,}", *times, usual.megabytes, large.megabytes)


def _main(job: str, data: str, number: str = "0") -> None:
    need_tensorflow("This benchmark")
    from sos_tf.data.catalog import prepare
    from sos_tf.training.contact_sheet import composites
    from sos_tf.training.recipe import Recipe

    if job == "prepare":
        start = time.perf_counter()
        prepare(data)
    else:
        made = composites(Recipe(masks=data, backgrounds=f"{data}/images"), int(number))
        start = time.perf_counter()
        for _ in made.batch(32):
            pass
    print("took", time.perf_counter() - start)


if __name__ == "__main__":
    _main(*sys.argv[1:])
