"""Makes large photos whose alpha is known exactly, for benchmarks.edge_quality.

python -m benchmarks.furry_composites FOLDER_WITH_IMAGES_AND_MASKS BACKGROUNDS OUT

Each is a real object, enlarged, on a real scene, every other one out of focus. Two in three get
drawn fur or long hair in the object's own colours. Both layers get fine texture, which enlarging
alone would leave out.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from sos_tf.core.files import walk_photos
from sos_tf.images import Photo, Size
from sos_tf.labels.folders import list_folder

_COATS = ((0, 0.0), (2500, 0.012), (500, 0.04))  # Strands, and their length over the longer side.
_GRAIN, _DEFOCUS = 3, 5


def _enlarged(image: Image.Image, size: Size) -> np.ndarray:
    detail = np.asarray(image, np.float32) - np.asarray(image.filter(ImageFilter.GaussianBlur(1)))
    rows, columns = np.arange(size[1]) % image.height, np.arange(size[0]) % image.width
    return image.resize(size, Image.Resampling.BICUBIC) + 0.5 * detail[rows][:, columns]


def _alpha(mask: np.ndarray, size: Size, coat: int, random: np.random.Generator) -> np.ndarray:
    """Drawn at twice the size, so that strands and the outline are antialiased."""
    smooth, twice = ndimage.gaussian_filter(np.float32(mask), 1), (2 * size[0], 2 * size[1])
    levels = Image.fromarray((smooth * 255).astype(np.uint8))
    image = levels.resize(twice, Image.Resampling.BICUBIC).point(lambda x: 255 * (x > 127))
    down, across = np.gradient(smooth)
    roots, (strands, length) = np.argwhere((smooth > 0.5) & (smooth < 0.8)), _COATS[coat]
    draw, scale = ImageDraw.Draw(image), twice[0] / mask.shape[1]
    for y, x in random.choice(roots, strands):
        outward = np.arctan2(-down[y, x], -across[y, x]) + random.normal(0, 0.5)
        angles = outward + np.arange(8) * random.normal(0, 0.12)
        steps = np.exp(1j * angles) * random.gamma(3, length / 3) * max(twice) / 8
        points = (x + random.random() + 1j * (y + random.random())) * scale + np.cumsum([0, *steps])
        draw.line([(p.real, p.imag) for p in points], 255, int(random.integers(1, 5)))
    return np.asarray(image.reduce(2).filter(ImageFilter.GaussianBlur(0.6)))


def main() -> None:
    """Writes OUT/images and OUT/masks."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "backgrounds", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--photos", type=int, default=30)
    parser.add_argument("--side", type=int, default=2000)
    chosen, random = parser.parse_args(), np.random.default_rng(0)
    items, scenes = list_folder(chosen.data), list(walk_photos(chosen.backgrounds))
    for part in ("images", "masks"):
        (chosen.out / part).mkdir(parents=True)
    for number, index in enumerate(random.choice(len(items), chosen.photos, replace=False)):
        photo = Photo(items[index].image)
        mask, scale = items[index].read_mask(photo.size), chosen.side / max(photo.size)
        size = round(photo.size[0] * scale), round(photo.size[1] * scale)
        inside = ndimage.binary_erosion(mask, iterations=2)
        nearest = ndimage.distance_transform_edt(~inside, return_indices=True)[1]
        front = _enlarged(Image.fromarray(np.asarray(photo.rgb())[tuple(nearest)]), size)
        scene = Photo(scenes[random.integers(len(scenes))]).rgb(photo.size)
        back = _enlarged(scene.filter(ImageFilter.GaussianBlur(_DEFOCUS * (number % 2))), size)
        alpha = _alpha(mask, size, number % len(_COATS), random)
        pixels = back + (front - back) * (alpha[..., None] / np.float32(255))
        pixels += _GRAIN * random.standard_normal((*alpha.shape, 1), np.float32)
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        image.save(chosen.out / "images" / f"{number:03}.jpg", quality=90)
        Image.fromarray(alpha).save(chosen.out / "masks" / f"{number:03}.png", compress_level=1)


if __name__ == "__main__":
    main()
