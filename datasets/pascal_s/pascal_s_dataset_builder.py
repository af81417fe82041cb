"""PASCAL-S."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "http://cbs.ic.gatech.edu/salobj/"
    archives = (("salObj.zip", None),)
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return pair_masks(contents.one("imgs/pascal"), contents.one("masks/pascal"), "test")
