"""The photos and folders that are timed, all made from one set of photos with masks."""

import functools
from pathlib import Path

import numpy as np
from PIL import Image

from sos_tf.images import Photo, Size, encode
from sos_tf.labels.folders import list_folder

SIZES = {"400 px": (400, 300), "12 MP": (4000, 3000)}
_GRAIN = 8  # With it a 12 MP JPEG has a camera's 3 MB. An enlarged one alone decodes too easily.


def camera_jpeg(photo: Path, size: Size) -> bytes:
    """A photo at another size, with a sensor's grain if it is enlarged much."""
    image = Photo(photo).rgb(size)
    if size[0] > 1000:
        grain = np.random.default_rng(0).integers(-_GRAIN, _GRAIN + 1, (*size[::-1], 1), np.int16)
        image = Image.fromarray((image + grain).clip(0, 255).astype(np.uint8))
    return encode(image, "JPEG", quality=85)


class Material:
    """Makes each folder under `root` when it is first asked for."""

    def __init__(self, data: Path, root: Path) -> None:
        self.root = root
        pairs = [(item.image, item.mask) for item in list_folder(data) if item.mask]
        self._pairs = [(Path(str(image)), Path(str(mask))) for image, mask in pairs]
        self._jpeg = functools.cache(camera_jpeg)

    def _first(self, number: int) -> list[tuple[Path, Path]]:
        if number > len(self._pairs):
            raise SystemExit(f"This needs {number} photos with masks. Lower --photos.")
        return self._pairs[:number]

    def resized(self, size: str, number: int) -> Path:
        """A folder of JPEGs at one of SIZES."""
        folder = self.root / f"{size} {number}"
        folder.mkdir(exist_ok=True)
        for index, (photo, _) in enumerate(self._first(number)):
            (folder / f"{index}.jpg").write_bytes(self._jpeg(photo, SIZES[size]))
        return folder

    def dataset(self, number: int) -> Path:
        """A folder of images/ and masks/."""
        return self._linked(
            f"masks {number}",
            {
                f"{part}/{index}{file.suffix}": file
                for index, pair in enumerate(self._first(number))
                for part, file in zip(("images", "masks"), pair, strict=True)
            },
        )

    def counted(self, number: int) -> Path:
        """A folder of counts. They are made up, which costs no less time than true ones."""
        photos = enumerate(photo for photo, _ in self._first(number))
        return self._linked(f"counts {number}", {f"{i % 5}/c{i}{p.suffix}": p for i, p in photos})

    def _linked(self, name: str, files: dict[str, Path]) -> Path:
        if not (folder := self.root / name).exists():
            for place, file in files.items():
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                (folder / place).symlink_to(file.resolve())
        return folder
