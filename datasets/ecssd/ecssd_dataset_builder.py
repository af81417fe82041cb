"""Extended Complex Scene Saliency Dataset (ECSSD)."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks

_FOLDER = "https://www.cse.cuhk.edu.hk/leojia/projects/hsaliency/data/ECSSD"


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://www.cse.cuhk.edu.hk/leojia/projects/hsaliency/dataset.html"
    archives = (
        ("images.zip", f"{_FOLDER}/images.zip"),
        ("ground_truth_mask.zip", f"{_FOLDER}/ground_truth_mask.zip"),
    )
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return pair_masks(contents.one("images"), contents.one("ground_truth_mask"), "test")
