"""MSRA10K (THUS10000)."""

import dataclasses

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.data.sampling import folds
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://mmcheng.net/msra10k/"
    archives = (("MSRA10K_Imgs_GT.zip", "http://mftp.mmcheng.net/Data/MSRA10K_Imgs_GT.zip"),)
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        folder = contents.one("Imgs")
        items = pair_masks(folder, folder)
        held_out = folds([item.name for item in items], [None] * len(items), 5) == 0
        return [
            dataclasses.replace(item, split="validation") if held else item
            for item, held in zip(items, held_out, strict=True)
        ]
