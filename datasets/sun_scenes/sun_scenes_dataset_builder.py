"""The scenes of SUN397 that the recipes use."""

from sos_tf.data.archives import Contents, PublicBuilder
from sos_tf.labels.items import Item


class Builder(PublicBuilder):
    """See README.md."""

    homepage = "https://vision.princeton.edu/projects/2010/SUN/"
    archives = (("SUN397.tar.gz", f"{homepage}SUN397.tar.gz"),)

    def items(self, contents: Contents) -> list[Item]:
        photos = {photo.stem: photo for photo in contents.all("sun_*.jpg")}
        return [Item(photo.name, photo) for photo in self.listed(photos, "photos.txt")]
