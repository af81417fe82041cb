"""HKU-IS."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import pair_masks


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://i.cs.hku.hk/~gbli/deep_saliency.html"
    archives = (("HKU-IS.rar", None),)
    labels = ("mask",)

    def items(self, contents: Contents) -> list[Item]:
        return pair_masks(contents.one("imgs"), contents.one("gt"), "test")
