"""Draws what users bring and photo sets lack: signatures, logos, pages, packs and open frames.

Each function gives an RGBA picture of one subject, about 700 px across.
"""

import functools
import itertools
import string
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy import ndimage

from sos_tf.data.matting.strands import log_uniform

Pictures = Callable[[], Image.Image]  # Gives another at each call.
Rng = np.random.Generator
_FONTS = (
    *(f"DejaVu{x}" for x in ("Sans", "Sans-Bold", "Serif", "Serif-Bold", "Sans-BoldOblique")),
    *("DejaVuSansMono-Bold", "STIXGeneral", "STIXGeneralBolIta", "cmss10", "cmb10"),
)


def colour(rng: Rng, low: int = 0, high: int = 256) -> tuple[int, ...]:
    """Any RGB colour with levels in this range."""
    return tuple(rng.integers(low, high, 3).tolist())


def _ink(rng: Rng) -> tuple[int, ...]:
    return colour(rng, 0, int(rng.choice([40, 140, 230])))


@functools.cache
def _font_file(name: str) -> str:
    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"))


def _font(rng: Rng, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(rng.choice(_FONTS)), size)


def _words(rng: Rng, number: int) -> str:
    letters = list(string.ascii_lowercase + "aaeeoodbpg")
    text = " ".join("".join(rng.choice(letters, rng.integers(2, 8))) for _ in range(number))
    return (str.title, str.upper, str.lower)[rng.integers(3)](text)


def _filled(shape: Image.Image, fill: tuple[int, ...] | Image.Image) -> Image.Image:
    is_picture = isinstance(fill, Image.Image)
    picture = ImageOps.fit(fill, shape.size) if is_picture else Image.new("RGB", shape.size, fill)  # type: ignore[arg-type]
    picture.putalpha(shape)
    return picture


def _outline(rng: Rng, size: tuple[int, int], width: int = 0) -> Image.Image:
    """A disc, a polygon or a rounded box: solid, or as a line of this width."""
    shape, kind = Image.new("L", size), rng.integers(3)
    draw, box = ImageDraw.Draw(shape), (0, 0, size[0] - 1, size[1] - 1)
    style = {"outline": 255, "width": width} if width else {"fill": 255}
    if kind == 0:
        draw.ellipse(box, **style)
    elif kind == 1:
        circle = size[0] / 2, size[1] / 2, min(size) / 2
        draw.regular_polygon(circle, int(rng.integers(3, 9)), rng.uniform(0, 90), **style)
    else:
        draw.rounded_rectangle(box, rng.uniform(0, 0.4) * min(size), **style, corners=None)
    return shape


def signature(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """Looping strokes of a pen, or a line drawing."""
    size = 1000, int(rng.integers(250, 600))
    shape, width = Image.new("L", size), round(log_uniform(rng, 3, 13))
    cuts = np.sort([0, 1, *rng.random(rng.integers(3))])
    for start, end in itertools.pairwise(cuts):
        t = np.linspace(start, end, 900)
        wander = ndimage.gaussian_filter1d(rng.normal(0, 12, (3, len(t))), rng.uniform(20, 60))
        turn = rng.uniform(20, 80) * t + wander[0]
        reach = (0.55 + 0.3 * wander[1]).clip(0.1, 1) * size[1] * 0.4
        y = size[1] / 2 + reach * np.cos(turn) + 0.04 * size[1] * wander[2]
        x = (
            130
            + 740 * t
            + rng.uniform(15, 70) * np.sin(turn)
            - rng.uniform(0, 0.3) * (y - y.mean())
        )
        ImageDraw.Draw(shape).line(list(zip(x, y, strict=True)), 255, width, "curve")
    return _filled(shape, _ink(rng))


def logo(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """Lettering, most often beside or under a mark."""
    font, text = _font(rng, rng.uniform(80, 190)), _words(rng, int(rng.integers(1, 3)))
    stroke = int(rng.choice([0, 0, 2, 4]))
    left, top, right, bottom = map(int, font.getbbox(text, stroke_width=stroke))
    letters = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(letters).text((-left, -top), text, 255, font, stroke_width=stroke)
    words = _filled(letters, _ink(rng))
    if rng.random() < 0.2:
        return words
    side, gap = int(rng.integers(150, 400)), int(rng.integers(15, 80))
    drawn = _filled(_outline(rng, (side, side), int(rng.choice([0, 0, side // 7]))), _ink(rng))
    mark = artwork().resize((side, side)) if rng.random() < 0.35 else drawn
    if rng.random() < 0.55:
        picture = Image.new("RGBA", (side + gap + words.width, max(side, words.height)))
        places = (
            (0, (picture.height - side) // 2),
            (side + gap, (picture.height - words.height) // 2),
        )
    else:
        picture = Image.new("RGBA", (max(side, words.width), side + gap + words.height))
        places = ((picture.width - side) // 2, 0), ((picture.width - words.width) // 2, side + gap)
    for part, place in zip((mark, words), places, strict=True):
        picture.alpha_composite(part, place)
    return picture


def page(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """A sheet, a card or a receipt with print on it."""
    size = int(rng.integers(300, 760)), int(rng.integers(400, 800))
    sheet = Image.new("RGB", size, colour(rng, 235) if rng.random() < 0.8 else colour(rng, 150))
    font, margin = _font(rng, rng.uniform(11, 26)), int(rng.integers(20, 70))
    text = Image.new("L", (size[0] - 2 * margin, size[1] - 2 * margin))
    for top in range(0, text.height - 26, int(font.size * 1.6)):
        if rng.random() < 0.8:
            ImageDraw.Draw(text).text((0, top), _words(rng, int(rng.integers(2, 16))), 255, font)
    sheet.paste(colour(rng, 0, 60), (margin, margin), text)
    if rng.random() < 0.4:
        sheet.paste(ImageOps.fit(photos(), (text.width, size[1] // 3)), (margin, margin))
    return sheet.convert("RGBA")


def pack(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """A case, a box, a book or a can with a picture and a title on it."""
    size = int(rng.integers(330, 720)), int(rng.integers(420, 760))
    cover = Image.new("RGB", size, colour(rng, int(rng.choice([0, 0, 225]))))
    margin = (rng.uniform(0, 0.16, 2) * rng.choice([0, 0.3, 1]) * size).astype(int)
    head = int(rng.choice([0, 60, 130]))
    inner = size[0] - 2 * margin[0], size[1] - 2 * margin[1] - head
    picture = ImageOps.fit(photos() if rng.random() < 0.8 else artwork(), inner).convert("RGBA")
    cover.paste(picture, (int(margin[0]), int(margin[1]) + head), picture)
    title, font = _words(rng, 2), _font(rng, rng.uniform(26, 70))
    ImageDraw.Draw(cover).text((size[0] / 2, 45), title, colour(rng), font, "mm")
    shape = Image.new("L", size)
    ImageDraw.Draw(shape).rounded_rectangle((0, 0, *size), int(rng.choice([0, 0, 14, 50])), 255)
    if rng.random() < 0.4:  # A side in the shade, or a can's curve.
        x = np.linspace(-1, 1, size[0])
        light = 1 - 0.5 * x**4 if rng.random() < 0.5 else 1 - 0.35 * (x > rng.uniform(0.5, 0.9))
        cover = Image.fromarray((np.asarray(cover) * light[:, None]).astype(np.uint8))
    return _filled(shape, cover)


def frame(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """A thing with openings: a ring, a rack, a wheel, or a body with a handle."""
    size = int(rng.integers(400, 720)), int(rng.integers(400, 720))
    width = round(log_uniform(rng, 12, 90))
    shape, kind = _outline(rng, size, width), rng.random()
    draw = ImageDraw.Draw(shape)
    if kind < 0.35:
        draw.rounded_rectangle((0, size[1] * rng.uniform(0.3, 0.5), *size), rng.uniform(0, 90), 255)
    elif kind < 0.7:
        solid = Image.fromarray(ndimage.binary_fill_holes(np.asarray(shape)) * np.uint8(255))
        is_wheel = rng.random() < 0.5
        for share in np.linspace(0, 1, rng.integers(3, 8), endpoint=False):
            spoke = np.multiply(size, [np.cos(np.pi * share), np.sin(np.pi * share)])
            ends = [np.divide(size, 2) + spoke, np.divide(size, 2) - spoke]
            bar = [(share * size[0], 0), (share * size[0], size[1])]
            draw.line([*map(tuple, ends)] if is_wheel else bar, 255, max(width // 3, 6))
        shape = ImageChops.darker(shape, solid)
    shape = shape.rotate(int(rng.choice([0, 90, 270])), expand=True)
    texture = photos().resize((int(log_uniform(rng, 2, 60)),) * 2).resize(shape.size)
    surface = Image.blend(Image.new("RGB", shape.size, colour(rng)), texture, rng.uniform(0.2, 0.9))
    rounded = ImageOps.expand(shape, 20).filter(ImageFilter.GaussianBlur(width / 5))
    light = ImageOps.crop(rounded, 20).point(lambda level: 110 + level * 0.57).convert("RGB")
    return _filled(shape, ImageChops.multiply(surface, light))


def cartoon(rng: Rng, photos: Pictures, artwork: Pictures) -> Image.Image:
    """Flat colours within an ink line. One of them may be as white as the paper."""
    art = ImageOps.expand(artwork().resize((640, 640)), 16, 0)
    solid = ndimage.binary_fill_holes(np.asarray(art.getchannel("A")) > 127)
    regions = art.convert("RGB").quantize(int(rng.integers(3, 7)), Image.Quantize.FASTOCTREE)
    labels = np.where(solid, np.asarray(regions), 255)
    pixels = np.array(regions.convert("RGB"))
    pixels[labels == rng.choice(labels[solid])] = 255
    line = int(rng.integers(4, 13))
    is_line = ndimage.maximum_filter(labels, line) != ndimage.minimum_filter(labels, line)
    pixels[is_line] = colour(rng, 0, 50)
    return _filled(Image.fromarray((solid | is_line) * np.uint8(255)), Image.fromarray(pixels))


# How to draw each kind, its chance, and whether it lies on paper rather than in a room.
KINDS = (
    (signature, 0.19, True),
    (logo, 0.23, True),
    (cartoon, 0.12, True),
    (page, 0.1, False),
    (pack, 0.22, False),
    (frame, 0.14, False),
)
