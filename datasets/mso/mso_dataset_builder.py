"""Multi-Salient-Object (MSO)."""

from sos_tf.core.outputs import MANY
from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.data.matlab import read_index
from sos_tf.labels.items import Item, objects_in


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://www.cs.bu.edu/groups/ivc/Subitizing/"
    archives = (("MSO.zip", "http://www.cs.bu.edu/groups/ivc/data/SOS/MSO.zip"),)
    labels = ("count", "objects")

    def items(self, contents: Contents) -> list[Item]:
        index, items = contents.one("imgIdx.mat"), []
        for row in read_index(index):
            corners = row["anno"].tolist() if row["anno"].ndim == 2 else []  # Empty is [0, 0].
            boxes = tuple((x1 - 1, y1 - 1, x2, y2) for x1, y1, x2, y2 in corners)
            name, count = row["name"], min(int(row["label"].item()), MANY)
            photo = index.parent / "img" / name
            items.append(Item(name, photo, "test", count, objects=objects_in(photo, boxes)))
        return items
