"""DUTS."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks

_FOLDER = "http://saliencydetection.net/duts/download"


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "http://saliencydetection.net/duts/"
    archives = (
        ("DUTS-TR.zip", f"{_FOLDER}/DUTS-TR.zip"),
        ("DUTS-TE.zip", f"{_FOLDER}/DUTS-TE.zip"),
    )
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return [
            item
            for part, split in (("DUTS-TR", "train"), ("DUTS-TE", "test"))
            if contents.all(f"{part}-Image")
            for item in pair_masks(
                contents.one(f"{part}-Image"), contents.one(f"{part}-Mask"), split
            )
        ]
