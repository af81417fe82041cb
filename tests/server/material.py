import io
import zipfile

import numpy as np

from tests.support import decoded

QUICK = "--model=glance_mobile"
SHOP = "https://shop.example"


def pixels(source):
    return np.asarray(decoded(source if isinstance(source, bytes) else source.read_bytes()))


def same_pixels(first, second):
    return np.array_equal(pixels(first), pixels(second))


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def refused(response):
    return response.status_code, response.json()["detail"]
