import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from sos_tf.cli import main
from sos_tf.training.recipe import Recipe
from tests.support import ROOT, checkpoint

STEPS = 24
RECIPE = [
    *("--backbone=tiny", "--input_size=32", "--batch_size=8", "--validation_size=5"),
    *(f"--steps={STEPS}", "--accumulate=2", "--checkpoint_seconds=0"),
    *("--learning_rate=0.003", "--weight_decay=0.1", "--backbone_rate=0.5"),
]
TWO_DEVICES = """import sys, tensorflow as tf, sos_tf.cli
halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
sys.exit(sos_tf.cli.main())"""


def alone(folder, *flags):
    assert main(["train", *RECIPE, *flags, f"--workdir={folder}"]) == 0
    return checkpoint(folder)


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=2e-4, err_msg=name)


@pytest.fixture
def start_workers(tmp_path):
    """Starts two workers on loopback, each with a run folder of its own."""
    started = []

    def start():
        sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in sockets]}
        for taken in sockets:
            taken.close()
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            command = [ROOT / "train_main.py", *RECIPE, f"--workdir={tmp_path / f'worker{index}'}"]
            started.append(
                subprocess.Popen(
                    [sys.executable, *command],
                    env=os.environ | {"TF_CONFIG": config},
                    stderr=subprocess.PIPE,
                    text=True,
                )
            )
        return started[-2:]

    yield start
    for process in started:
        process.kill()


def test_two_workers_resume_after_a_kill_and_match_one(start_workers, tmp_path):
    expected = alone(tmp_path / "alone")
    chief, other = start_workers()
    while not (tmp_path / "worker0" / "checkpoint.npz").exists():
        assert chief.poll() is None, chief.stderr.read()
        time.sleep(0.005)
    other.kill()
    assert "Start all workers again" in chief.communicate(timeout=120)[1]
    assert chief.returncode == 1
    kept = checkpoint(tmp_path / "worker0")["step"]
    assert 0 < kept < STEPS

    for worker in start_workers():
        assert f"Resuming after step {kept}" in worker.communicate(timeout=300)[1]
        assert worker.returncode == 0
    assert_same(checkpoint(tmp_path / "worker0"), expected)
    assert (tmp_path / "worker0" / "model.keras").exists()
    assert not (tmp_path / "worker1").exists()


def test_two_devices_match_one(tmp_path):
    flags = ["--optimizer=muon", "--steps=6"]
    command = [sys.executable, "-c", TWO_DEVICES, "train", *RECIPE, *flags]
    result = subprocess.run([*command, f"--workdir={tmp_path / 'two'}"], capture_output=True)
    assert (result.returncode, b"on 2 x CPU" in result.stderr) == (0, True), result.stderr.decode()
    assert_same(checkpoint(tmp_path / "two"), alone(tmp_path / "one", *flags))


def test_workers_may_differ_in_paths_alone():
    chief = Recipe(dataset="/a", init="/a/run", workdir="a").portable()
    assert Recipe(dataset="/b", init="/b/run", workdir="b").portable() == chief
    assert Recipe(dataset="/a", init="/a/run", optimizer="sgd").portable() != chief
    assert Recipe(dataset="/a").portable() != chief


@pytest.mark.parametrize(
    "config",
    [
        "worker 0",
        '{"cluster": {"worker": ["a:1"]}, "task": {"type": "worker", "index": 1}}',
        '{"cluster": {"worker": ["a:1"], "ps": ["b:1"]}, "task": {"type": "worker", "index": 0}}',
    ],
)
def test_a_wrong_tf_config_is_named(config, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    status, _, error = cli("train", *RECIPE, f"--workdir={tmp_path}")
    assert (status, "TF_CONFIG" in error) == (2, True)
