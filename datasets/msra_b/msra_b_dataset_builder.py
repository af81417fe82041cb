"""MSRA-B."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://mmcheng.net/msra10k/"
    archives = (("MSRA-B.zip", "http://mftp.mmcheng.net/Data/MSRA-B.zip"),)
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        folder = contents.one("MSRA-B")
        return pair_masks(folder, folder, "test")
