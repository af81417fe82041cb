"""The names that splits go by."""

import dataclasses

from sos_tf.labels.items import Item

SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}


def split_by_name(items: list[Item]) -> list[Item]:
    """Gives the items their splits, if all lie in folders such as train/ or images/test/."""
    folders = [item.name.lower().removeprefix("images/").partition("/")[0] for item in items]
    if not set(folders) <= SPLITS.keys():
        return items
    return [dataclasses.replace(i, split=SPLITS[f]) for i, f in zip(items, folders, strict=True)]
