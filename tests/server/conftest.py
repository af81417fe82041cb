import pytest
from PIL import Image

from benchmarks.server_process import running
from tests.server.material import QUICK, SHOP
from tests.support import CAT, COFFEE, JAGUARS


@pytest.fixture(scope="session")
def server():
    limits = "--max_upload=1", "--max_pixels=1000000", "--threads=1"
    with running("serve", QUICK, f"--allow_origin={SHOP}/", *limits) as server:
        yield server


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Small copies of three example photos, each 240 pixels wide."""
    folder = tmp_path_factory.mktemp("photos")
    for path in (CAT, COFFEE, JAGUARS):
        with Image.open(path) as image:
            image.resize((240, 240 * image.height // image.width)).save(folder / path.name)
    return folder


@pytest.fixture
def post(server, photos):
    """Posts a photo, by its name or as bytes. A field that is bytes goes as a file."""

    def send(route, photo="coffee.jpg", **fields):
        content = photo if isinstance(photo, bytes) else (photos / photo).read_bytes()
        files = {name: x for name, x in fields.items() if isinstance(x, bytes)}
        texts = {name: x for name, x in fields.items() if name not in files}
        return server.client.post(f"/api/{route}", data=texts, files=files | {"file": content})

    return send
