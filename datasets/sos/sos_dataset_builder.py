"""Salient Object Subitizing (SOS)."""

from pathlib import Path
from typing import ClassVar

import tensorflow_datasets as tfds

from sos_tf.core.outputs import MANY
from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.data.matlab import read_index
from sos_tf.labels.items import Item, photo_key

_FOLDER = "http://www.cs.bu.edu/groups/ivc/data/SOS"


def _subset() -> dict[str, str]:
    """The split of each of the subset's photos, by key."""
    return {
        photo_key(name): split
        for split in ("train", "test")
        for name in Path(__file__).with_name(f"subset_{split}.txt").read_text().splitlines()
    }


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://www.cs.bu.edu/groups/ivc/Subitizing/"
    labels = ("count",)
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name="extended", description="The journal paper's 13,707 photos."),
        tfds.core.BuilderConfig(name="v2015", description="The first release."),
        tfds.core.BuilderConfig(name="subset", description="This project's part of v2015."),
    ]

    @property
    def archives(self) -> tuple[tuple[str, str]]:  # type: ignore[override]
        """The configuration's archive."""
        name = "ESOS.zip" if self.builder_config.name == "extended" else "SOS.zip"
        return ((name, f"{_FOLDER}/{name}"),)

    def items(self, contents: Contents) -> list[Item]:
        index = contents.one("imgIdx.mat")
        subset = _subset() if self.builder_config.name == "subset" else None
        items = []
        for row in read_index(index):
            name, split = row["name"], "test" if row["istest"].item() else "train"
            if subset is None or (split := subset.get(photo_key(name), "")):
                count = min(int(row["label"].item()), MANY)
                items.append(Item(name, index.parent / "img" / name, split, count))
        return items
