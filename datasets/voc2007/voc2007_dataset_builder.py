"""PASCAL VOC 2007 trainval."""

from pathlib import Path

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item
from sos_tf.labels.voc import read_voc

_ARCHIVE = "VOCtrainval_06-Nov-2007.tar"


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "http://host.robots.ox.ac.uk/pascal/VOC/voc2007/"
    archives = ((_ARCHIVE, homepage + _ARCHIVE),)
    labels = ("objects", "heads")

    def items(self, contents: Contents) -> list[Item]:
        root = contents.one("VOC2007").absolute()
        items = read_voc(root / "JPEGImages", root / "Annotations")
        # The test archive unpacks into the same folder.
        names = root / "ImageSets" / "Main" / "trainval.txt"
        return self.listed({Path(item.name).stem: item for item in items}, names)
