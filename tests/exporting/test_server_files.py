import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import ROOT

SERVING = ROOT / "export" / "serving"


def test_the_queue_has_room_for_the_largest_request():
    text = (SERVING / "batching.config").read_text()
    given = {name: int(x) for name, x in re.findall(r"(\w+) \{ value: (\d+) \}", text)}
    room = given["max_enqueued_batches"] * given["max_execution_batch_size"]
    assert 4096 <= given["max_batch_size"] <= room


def test_the_service_asks_for_the_only_platform_of_its_image():
    service = yaml.safe_load((SERVING / "service.yaml").read_text())["services"]["sos"]
    assert service["platform"] == "linux/amd64"


@pytest.mark.parametrize("folder", ["", "exports/sos", "./other", "/srv/sos"])
def test_compose_mounts_a_folder_as_typed_at_the_root(folder):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not on PATH")
    command = ["docker-compose", "-f", SERVING / "compose.yaml", "config", "--format=json"]
    config = json.loads(subprocess.check_output(command, env=os.environ | {"SOS_EXPORT": folder}))
    sources = [volume["source"] for volume in config["services"]["sos"]["volumes"]]
    assert sources == [str(ROOT / (folder or "exports/sos")), str(SERVING)]
