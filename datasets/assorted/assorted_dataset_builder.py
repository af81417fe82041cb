"""Photos and pictures of many kinds, with no labels."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item

_WHOLE = (
    "101_ObjectCategories/*/*.jpg",
    "art_painting/*/*.jpg",
    "cartoon/*/*.jpg",
    "photo/*/*.jpg",
    "imagenet-sample-images*/*.JPEG",
)
_LISTED = ("Flicker8k_Dataset/*.jpg", "imagen/*.jpg")


class Builder(PublicBuilder):
    """See README.md."""

    archives = (
        ("101_ObjectCategories.tar.gz", None),
        ("PACS.zip", None),
        ("Flickr8k_Dataset.zip", None),
        ("imagenet-sample-images-master.zip", None),
        ("imagen-master.zip", None),
    )

    def items(self, contents: Contents) -> list[Item]:
        offered = {photo.stem: photo for pattern in _LISTED for photo in contents.all(pattern)}
        whole = [
            Item("/".join(photo.parts[-len(pattern.split("/")) :]), photo)
            for pattern in _WHOLE
            for photo in contents.all(pattern)
        ]
        return whole + [Item(photo.name, photo) for photo in self.listed(offered, "photos.txt")]
