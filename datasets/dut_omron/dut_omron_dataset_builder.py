"""DUT-OMRON."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks

_FOLDER = "http://saliencydetection.net/dut-omron/download"


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "http://saliencydetection.net/dut-omron/"
    archives = (
        ("DUT-OMRON-image.zip", f"{_FOLDER}/DUT-OMRON-image.zip"),
        ("DUT-OMRON-gt-pixelwise.zip.zip", f"{_FOLDER}/DUT-OMRON-gt-pixelwise.zip.zip"),
    )
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return pair_masks(
            contents.one("DUT-OMRON-image"), contents.one("pixelwiseGT-new-PNG"), "test"
        )
