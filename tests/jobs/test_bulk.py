import json
import os
import re
import shutil

import pytest

from sos_tf.core.locations import EXAMPLE_PHOTOS
from tests.support import CAT


def rows(folder, kind):
    lines = [line for file in folder.glob(f"{kind}-*") for line in file.read_text().splitlines()]
    return sorted(map(json.loads, lines), key=lambda row: row["path"])


def test_two_worker_processes_write_predicts_rows(cli, tmp_path, caplog):
    caplog.set_level("INFO")  # Beam passes its workers' logs on.
    photos, out = tmp_path / "été [1]", tmp_path / "out"
    for part in ("a", "b", "c", ".thumbnails"):
        shutil.copytree(EXAMPLE_PHOTOS, photos / part)
    (photos / "cut.jpg").write_bytes(CAT.read_bytes()[:3000])
    patterns = [photos, f"{tmp_path}/*/a/c*.jpg", tmp_path / "*.png"]

    workers = ["--direct_running_mode=multi_processing", "--direct_num_workers=2"]
    status, _, _ = cli("bulk", *patterns, f"--output_dir={out}", "--", *workers)
    printed = cli("predict", photos, "--format=jsonl", "--threads=1")[1]
    expected = [json.loads(line) for line in printed.splitlines()]
    assert status == 1
    assert len(expected) == 25
    assert rows(out, "rows") == [row for row in expected if "error" not in row]
    unmatched, *damaged = rows(out, "errors")
    assert unmatched["path"].endswith("*.png")
    assert damaged == [row for row in expected if "error" in row]
    loads = re.findall(r"Loaded glance in process (\d+)", caplog.text)
    assert len(loads) == len(set(loads)) == 2


def test_by_default_it_stays_in_this_process(cli, tmp_path):
    status, _, error = cli("bulk", EXAMPLE_PHOTOS, f"--output_dir={tmp_path}")
    assert (status, len(rows(tmp_path, "rows")), rows(tmp_path, "errors")) == (0, 8, [])
    assert re.findall(r"in process (\d+)", error) == [str(os.getpid())]


@pytest.mark.parametrize("flag", ["--model=nothing", "--modle=glance"])
def test_a_wrong_call_starts_no_worker(flag, cli, tmp_path):
    assert cli("bulk", CAT, flag, f"--output_dir={tmp_path}")[0] == 2
    assert not list(tmp_path.iterdir())
