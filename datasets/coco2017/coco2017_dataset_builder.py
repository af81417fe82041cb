"""The photos of COCO 2017 that the recipes use."""

import collections
import json
from collections.abc import Iterator
from typing import ClassVar

import tensorflow_datasets as tfds

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.annotations import annotated
from sos_tf.labels.coco.shapes import annotation_of, key
from sos_tf.labels.items import Item

_FOLDER = "http://images.cocodataset.org"


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://cocodataset.org/"
    archives = (
        ("train2017.zip", f"{_FOLDER}/zips/train2017.zip"),
        ("val2017.zip", f"{_FOLDER}/zips/val2017.zip"),
        ("annotations_trainval2017.zip", f"{_FOLDER}/annotations/annotations_trainval2017.zip"),
    )
    labels = ("count", "mask", "objects", "segments")
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name="glance", description="The glance models' photos."),
        tfds.core.BuilderConfig(name="outline", description="The outline model's photos."),
    ]

    def items(self, contents: Contents) -> Iterator[Item]:
        photos = {x.name: x for x in contents.all("*2017/*.jpg")}
        images, kinds = dict[str, dict](), dict[str, str]()
        entries = collections.defaultdict(list)
        for file in contents.all("instances_*2017.json"):
            coco = json.loads(file.read_bytes())
            images |= {key(x["id"]): x for x in coco["images"] if x["file_name"] in photos}
            kinds |= {key(each["id"]): each["name"] for each in coco["categories"]}
            for entry in coco["annotations"]:
                entries[entry["image_id"]].append(entry)
        for image in self.listed(images, f"{self.builder_config.name}.txt"):
            name, size = image["file_name"], (image["width"], image["height"])
            own = (annotation_of(entry, size, kinds) for entry in entries[image["id"]])
            yield annotated(Item(name, photos[name]), own)
