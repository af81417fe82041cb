"""Weizmann two-object segmentation database (SED2)."""

from pathlib import Path

import numpy as np
from PIL import Image

from sos_tf.core.files import walk_photos
from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.images import Photo, encode
from sos_tf.labels.items import Item

_FOLDER = "https://www.wisdom.weizmann.ac.il/~vision/Seg_Evaluation_DB/download"
_RED, _BLUE = (255, 0, 0), (0, 0, 255)


def _majority(folder: Path) -> bytes:
    paintings = np.stack(
        [np.asarray(Photo(path).pixels())[..., :3] for path in walk_photos(folder)]
    )
    painted = (paintings == _RED).all(axis=-1) | (paintings == _BLUE).all(axis=-1)
    return encode(Image.fromarray(painted.mean(axis=0) > 0.5), "PNG")


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://www.wisdom.weizmann.ac.il/~vision/Seg_Evaluation_DB/"
    archives = (("Weizmann_Seg_DB_2obj.zip", f"{_FOLDER}/Weizmann_Seg_DB_2obj.zip"),)
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return [
            Item(photo.name, photo, "test", mask=_majority(folder.with_name("human_seg")))
            for folder in contents.all("src_color")
            for photo in walk_photos(folder)
        ]
