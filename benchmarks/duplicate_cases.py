"""Copies of a picture, and drawn pairs of pictures that are alike but not the same."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sos_tf.images import encode

Pair = tuple[Image.Image, Image.Image]


def jpeg(image: Image.Image, quality: int = 90) -> Image.Image:
    """The picture after being saved."""
    return Image.open(io.BytesIO(encode(image, "JPEG", quality=quality))).convert("RGB")


def cropped(
    image: Image.Image, left: float, top: float, right: float, bottom: float
) -> Image.Image:
    """The picture less these shares of its sides."""
    box = np.multiply((left, top, 1 - right, 1 - bottom), image.size * 2)
    return image.crop(box.astype(int).tolist())


def resized(image: Image.Image, factor: float) -> Image.Image:
    """The picture at another size."""
    return image.resize((int(image.width * factor), int(image.height * factor)))


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "half the size": lambda x: jpeg(resized(x, 0.5), 75),
    "a third of the size": lambda x: jpeg(x.reduce(3), 85),
    "enlarged": lambda x: jpeg(resized(x, 1.3)),
    "JPEG quality 60": lambda x: jpeg(x, 60),
    "JPEG quality 30": lambda x: jpeg(x, 30),
    "turned": lambda x: jpeg(x.rotate(90, expand=True)),
    "mirrored": lambda x: jpeg(ImageOps.mirror(x)),
    "a tenth off two sides": lambda x: jpeg(cropped(x, 0.1, 0.1, 0, 0)),
    "a tenth off every side": lambda x: jpeg(cropped(x, 0.1, 0.1, 0.1, 0.1)),
    "cropped, turned and resized": lambda x: jpeg(
        resized(cropped(x, 0.03, 0, 0.07, 0.06), 0.7).rotate(270, expand=True), 80
    ),
}


def written(
    lines: list[str], size: tuple[int, int], points: int, ink: str = "black"
) -> Image.Image:
    """Lines of text on white."""
    image, font = Image.new("RGB", size, "white"), ImageFont.load_default(points)
    ImageDraw.Draw(image).multiline_text((3 * points, 3 * points), "\n".join(lines), ink, font)
    return image


def prose(seed: int, lines: int, words: int = 11) -> list[str]:
    """Made-up lines."""
    random, letters = np.random.default_rng(seed), list("eeetaaoinshrdlucmwfgypb")
    return [
        " ".join("".join(random.choice(letters, random.integers(2, 9))) for _ in range(words))
        for _ in range(lines)
    ]


def page(seed: int, last: str = "") -> Image.Image:
    """A page of small text."""
    return written([*prose(seed, 38), last], (620, 877), 14)


def code(modules: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """A QR code or a barcode of these modules, which are true where it is white."""
    image = Image.fromarray(modules).convert("RGB").resize(size, Image.Resampling.NEAREST)
    return ImageOps.expand(image, 24, "white")


def _noted(image: Image.Image, word: str) -> Image.Image:
    ImageDraw.Draw(image).text((400, 820), word, (215, 215, 215), ImageFont.load_default(24))
    return image


def _codes(seed: int, shape: tuple[int, int], size: tuple[int, int]) -> Pair:
    """Two that differ in one module."""
    modules = np.random.default_rng(seed).random(shape) < 0.5
    other = modules.copy()
    other[shape[0] // 2, shape[1] // 3] ^= True
    return code(modules, size), code(other, size)


def _receipts(seed: int) -> Pair:
    items = [f"{line}  {n + 1}.50" for n, line in enumerate(prose(seed, 14, 2))]
    first, second = (written([*items, f"TOTAL 4{digit}.00"], (300, 420), 13) for digit in "68")
    return first, second


def _screens(seed: int, photo: Image.Image) -> Pair:
    screens = [written([f"9:4{n}", *prose(seed, 6, 5)], (720, 1280), 20, "grey") for n in (3, 5)]
    for screen in screens:
        screen.paste(ImageOps.fit(photo, (720, 700)), (0, 400))
    return screens[0], screens[1]


def _moved(photo: Image.Image, share: float, by: float) -> Pair:
    """A patch of this share of the width is in two places."""
    side, shots = int(photo.width * share), (photo.copy(), photo.copy())
    patch = ImageOps.invert(photo).resize((side, side))
    for step, shot in enumerate(shots):
        shot.paste(patch, (photo.width // 2 + int(step * by * side), photo.height // 2))
    return shots


def _blank(seed: int, level: int) -> Image.Image:
    grain = np.random.default_rng(seed).normal(level, 2, (240, 320, 3))
    return Image.fromarray(grain.clip(0, 255).astype(np.uint8))


# Each takes a seed and a photo.
LOOKALIKES: dict[str, Callable[[int, Image.Image], Pair]] = {
    "pages": lambda n, _: (page(n), page(n + 1000)),
    "pages, one digit apart": lambda n, _: (page(n, "Page 3"), page(n, "Page 8")),
    "pages, a faint word apart": lambda n, _: (_noted(page(n), "paid"), _noted(page(n), "void")),
    "receipts, one digit apart": lambda n, _: _receipts(n),
    "screenshots, a minute apart": _screens,
    "slides, one line apart": lambda n, _: (
        written(prose(n, 5, 4), (960, 540), 32),
        written([*prose(n, 5, 4), "end"], (960, 540), 32),
    ),
    "QR codes, one module apart": lambda n, _: _codes(n, (37, 37), (222, 222)),
    "barcodes, one bar apart": lambda n, _: _codes(n, (1, 95), (285, 120)),
    "a pan by a twentieth": lambda _, x: (cropped(x, 0, 0, 0.05, 0), cropped(x, 0.05, 0, 0, 0)),
    "a small thing moved": lambda _, x: _moved(x, 0.04, 0.5),
    "other colours": lambda _, x: (x, Image.blend(x, Image.new("RGB", x.size, "red"), 0.2)),
    "blank frames": lambda n, _: (_blank(n, 20 * n % 256), _blank(n + 1000, 20 * n % 256)),
}
