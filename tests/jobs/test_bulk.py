import json
import os
import re
import shutil
import threading
from types import SimpleNamespace

import pytest

from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.model import Model
from tests.support import CAT, write_photo

QUICK = "--model=glance_mobile"


def rows(folder, kind):
    lines = [line for file in folder.glob(f"{kind}-*") for line in file.read_text().splitlines()]
    return sorted(map(json.loads, lines), key=lambda row: row["path"])


@pytest.mark.parametrize(
    "cores", ["--threads=2", "-- --direct_running_mode=multi_processing --direct_num_workers=2"]
)
def test_two_cores_write_predicts_rows_and_open_no_port(cores, cli, tmp_path, monkeypatch):
    threads, predict = set(), Model.predict

    def noting(*arguments, **options):
        threads.add(threading.get_ident())
        return predict(*arguments, **options)

    monkeypatch.setattr("grpc.server", lambda *_, **__: pytest.fail("A server was started."))
    monkeypatch.setattr(Model, "predict", noting)
    photos, out = tmp_path / "été [1]", tmp_path / "out"
    for part in ("a", ".thumbnails"):
        shutil.copytree(EXAMPLE_PHOTOS, photos / part)
    (photos / "cut.jpg").write_bytes(CAT.read_bytes()[:3000])
    patterns = [photos, f"{tmp_path}/*/a/c*.jpg", tmp_path / "*.png"]

    status, _, error = cli("bulk", QUICK, *patterns, f"--output_dir={out}", *cores.split())
    assert (len(threads), error.count("Loaded glance")) == (2, 1)
    printed = cli("predict", QUICK, photos, "--format=jsonl", "--threads=1")[1]
    expected = [json.loads(line) for line in printed.splitlines()]
    assert status == 1
    assert len(expected) == 9
    assert rows(out, "rows") == [row for row in expected if "error" not in row]
    unmatched, *damaged = rows(out, "errors")
    assert unmatched["path"].endswith("*.png")
    assert damaged == [row for row in expected if "error" in row]


def test_by_default_it_stays_in_this_process(cli, tmp_path):
    status, _, error = cli("bulk", EXAMPLE_PHOTOS, f"--output_dir={tmp_path}")
    assert (status, len(rows(tmp_path, "rows")), rows(tmp_path, "errors")) == (0, 8, [])
    assert re.findall(r"in process (\d+)", error) == [str(os.getpid())]


@pytest.mark.parametrize("flags", ["--model=nothing", "--modle=glance", "-- --runner=Nothing"])
def test_a_wrong_call_starts_no_worker(flags, cli, tmp_path):
    assert cli("bulk", CAT, f"--output_dir={tmp_path}", *flags.split())[0] == 2
    assert not list(tmp_path.iterdir())


def test_a_failed_dataflow_job_ends_in_one_line(cli, tmp_path, monkeypatch):
    from apache_beam.runners.dataflow.dataflow_runner import DataflowRuntimeException

    def fail():
        raise DataflowRuntimeException("Dataflow pipeline failed. Error:\nOut of quota", None)

    monkeypatch.setattr(
        "apache_beam.Pipeline.run", lambda _: SimpleNamespace(wait_until_finish=fail)
    )
    status, _, error = cli("bulk", CAT, QUICK, f"--output_dir={tmp_path}")
    assert (status, error) == (1, "sos-tf: The pipeline failed: Out of quota\n")


def test_a_pattern_may_have_the_separators_of_windows(tmp_path, monkeypatch):
    from sos_tf.jobs import bulk

    photo, _ = (write_photo(tmp_path / "photos" / x / "a.jpg") for x in ("2024", "old"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bulk, "os", SimpleNamespace(sep="\\"))
    assert bulk._photos(r"photos\20*\*.jpg") == [photo.relative_to(tmp_path).as_posix()]


def test_the_transform_keeps_its_first_name():
    from sos_tf.inference.bulk import PredictFiles
    from sos_tf.jobs import bulk

    assert PredictFiles is bulk.PredictFiles
