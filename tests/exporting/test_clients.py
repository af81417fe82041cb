import base64
import contextlib
import json
import runpy
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import sos_tf
from tests.exporting.stand_in import stand_in
from tests.support import CAT, GRASS, JAGUARS, PERSON, ROOT, decoded, difference, oriented

CLIENTS = ROOT / "export" / "clients"


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextlib.contextmanager
def real_server(version_folder):
    needs("tensorflow_model_server")
    rest, grpc = free_port(), free_port()
    flags = [f"--port={grpc}", f"--rest_api_port={rest}", "--model_name=sos", "--enable_batching"]
    flags += [f"--batching_parameters_file={ROOT / 'export/serving/batching.config'}"]
    process = subprocess.Popen(
        ["tensorflow_model_server", *flags, f"--model_base_path={version_folder.parent}"]
    )
    try:
        for _ in range(120):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", rest)):
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{rest}/v1/models/sos", f"127.0.0.1:{grpc}"
    finally:
        process.kill()


@pytest.fixture(
    scope="module", params=[stand_in, real_server], ids=["stand_in", "tensorflow_model_server"]
)
def server(request, glance_export):
    with request.param(glance_export) as addresses:
        yield addresses


def client(name, capsys, *arguments):
    runpy.run_path(str(CLIENTS / f"{name}_client.py"))["main"](*map(str, arguments))
    return json.loads(capsys.readouterr().out)


def test_curl_rest_and_grpc_clients(server, capsys):
    needs("curl")
    url, address = server
    rest, grpc = client("rest", capsys, CAT, url), client("grpc", capsys, CAT, address)
    (curl,) = json.loads(subprocess.check_output([CLIENTS / "curl.sh", CAT, url]))["predictions"]
    assert (rest["ok"], rest["count"], grpc["count"], curl["count"]) == (True, 1, 1, 1)
    assert rest["saliency_png_bytes"] == grpc["saliency_png_bytes"] > 0


def test_the_clients_get_the_cutout_that_python_makes(server, glance_export, capsys, tmp_path):
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(oriented(Image.open(JAGUARS).resize((800, 540)), 6))
    expected = sos_tf.load(glance_export).predict(photo)
    for name, address in zip(("rest", "grpc"), server, strict=True):
        assert client(name, capsys, photo, address, tmp_path / name)["count"] == 2
        assert difference(Image.open(tmp_path / name), expected.cutout()) < 2
    reply = json.loads(subprocess.check_output([CLIENTS / "curl.sh", photo, server[0], "cutout"]))
    ids = decoded(base64.b64decode(reply["predictions"][0]["object_ids_png_bytes"]["b64"]))
    assert np.mean(expected.object_ids != np.array(ids)) < 0.005
    with pytest.raises(SystemExit, match="no subject"):
        client("rest", capsys, GRASS, server[0], tmp_path / "none.png")


def test_a_url_is_a_model(server, glance_export, cli):
    photo = oriented(Image.open(PERSON).resize((900, 600)), 6, "HEIF")
    remote, local = (sos_tf.load(model).predict(photo) for model in (server[0], glance_export))
    assert remote.boxes[0][:4] == local.boxes[0][:4]
    assert difference(remote.saliency, local.saliency) < 0.002
    assert cli("predict", CAT, GRASS, f"--model={server[0]}", "--count=0")[1] == f"{GRASS}\n"
    status, _, error = cli("predict", CAT, f"--model={server[0]}x")
    assert (status, "Servable not found" in error) == (1, True)


def test_a_silent_server_times_out():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(sos_tf.SosError, match="timed out"),
    ):
        sos_tf.load(f"http://127.0.0.1:{silent.getsockname()[1]}/v1/models/sos", timeout=0.2)


def test_c_program(glance_export, tmp_path):
    needs("cc")
    folder = tf.sysconfig.get_lib()
    libraries = [f"{folder}/libtensorflow_{part}.so.2" for part in ("cc", "framework")]
    build = ["cc", "-Wall", f"-I{tf.sysconfig.get_include()}", CLIENTS / "count.c", *libraries]
    subprocess.run([*build, f"-Wl,-rpath,{folder}", "-o", tmp_path / "count"], check=True)
    for photo, count in [(CAT, b"1\n"), (GRASS, b"0\n")]:
        assert subprocess.check_output([tmp_path / "count", glance_export, photo]) == count
