import numpy as np
from PIL import Image, ImageSequence

from tests.support import PERSON


def test_an_animated_png_stays_one(cli, tmp_path):
    first = Image.open(PERSON).resize((160, 160))
    source, mirrored = tmp_path / "a.png", first.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    first.save(source, save_all=True, append_images=[mirrored], duration=[50, 100], loop=1)
    status, path, _ = cli("cutout", "--model=glance_mobile", source, f"{tmp_path}/out/")
    result = Image.open(path.strip())
    assert (status, result.format, result.info["loop"]) == (0, "PNG", 1)
    seen = [(np.array(x)[..., 3] > 127, x.info["duration"]) for x in ImageSequence.Iterator(result)]
    (left, right), durations = zip(*seen, strict=True)
    assert durations == (50, 100)
    assert np.mean(left != right[:, ::-1]) < np.mean(left != right) / 2
