"""Synthetic photos of one to four objects (Zhang et al., section 4.1), in TensorFlow ops."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from sos_tf.outputs import MANY

SIDE = 256
_SKETCH = 24  # Layouts are tried at this resolution first, which makes rejection cheap.
_TRIES = 8  # Layouts sketched at once.
_MAX_ROUNDS = 1000


@dataclasses.dataclass(frozen=True)
class Style:
    """How copies are drawn. The defaults are the paper's."""

    reference_scale: tuple[float, float] = (0.4, 0.8)
    copy_scale: tuple[float, float] = (0.85, 1.15)
    degrees: float = 10.0
    cutouts: int = 1  # Different cut-outs in one picture.
    stretch: float = 1.0  # Largest change of aspect ratio, as when a photo is resized to a square.
    lighting: float = 0.0  # Largest relative change of a copy's brightness.


STYLES = {
    "paper": Style(),
    "varied": Style((0.16, 0.8), (0.7, 1.2), 12.0, cutouts=MANY, stretch=1.4, lighting=0.2),
}


class Layout(NamedTuple):
    """Where the copies go, in fractions of the canvas. A negative width is a flip."""

    size: tf.Tensor  # [..., copies, 2]: width, height
    centre: tf.Tensor  # [..., copies, 2]: x, y
    angle: tf.Tensor  # [..., copies], in radians


class Composite(NamedTuple):
    """A synthetic photo with its labels."""

    image: tf.Tensor  # float32 [SIDE, SIDE, 3] in 0..255
    mask: tf.Tensor  # float32 [SIDE, SIDE] in 0..1
    boxes: tf.Tensor  # [count, 4] in 0..1, around what is visible of each copy
    ids: tf.Tensor  # uint8 [SIDE, SIDE]: the copy, from 1, that shows at each pixel; 0 for none
    visible: tf.Tensor  # [count], the share of each copy that is neither covered nor off the canvas


def extent(mask: tf.Tensor) -> tf.Tensor:
    """The int32 xmin, ymin, xmax, ymax around the true pixels of [..., height, width] masks."""
    lines = tf.reduce_any(mask, -2), tf.reduce_any(mask, -1)
    starts = [tf.argmax(line, -1, tf.int32) for line in lines]
    ends = [tf.shape(x)[-1] - tf.argmax(tf.reverse(x, [-1]), -1, tf.int32) for x in lines]
    return tf.stack(starts + ends, -1)


def cut_out(image: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The uint8 RGBA rectangle around the mask's object."""
    left, top, right, bottom = tf.unstack(extent(mask > 127))
    return tf.concat([image[top:bottom, left:right], mask[top:bottom, left:right, None]], -1)


def draw_layouts(shapes: tf.Tensor, seed: tf.Tensor, style: Style, tries: int) -> Layout:
    """`tries` random layouts for copies whose [copies, 2] `shapes` have a long side of 1."""
    copies = tf.shape(shapes)[0]
    seeds = iter(tf.unstack(tf.random.split(seed, 6)))

    def uniform(shape: list[int | tf.Tensor], low: float, high: float) -> tf.Tensor:
        return tf.random.stateless_uniform([tries, *shape], next(seeds), low, high)

    scale = uniform([1, 1], *style.reference_scale) * uniform([copies, 1], *style.copy_scale)
    size = shapes * scale * style.stretch ** (uniform([1, 1], -0.5, 0.5) * [1.0, -1.0])
    # A copy may overhang the edge by a quarter; what is off the canvas counts as hidden.
    centre = 0.5 + uniform([copies, 2], -0.5, 0.5) * (1 - size / 2)
    flipped = tf.logical_and(uniform([copies, 1], 0, 1) < 0.5, [True, False])
    angle = uniform([copies], -1, 1) * math.radians(style.degrees)
    return Layout(tf.where(flipped, -size, size), centre, angle)


def _warp(
    patches: tf.Tensor, layout: Layout, side: int, corner: tf.Tensor, shape: tf.Tensor
) -> tf.Tensor:
    """Draws each patch where its layout says, in a window of a canvas of `side` pixels."""
    pixels = tf.cast(tf.shape(patches)[2:0:-1], tf.float32)
    step = pixels / (layout.size * side)
    cos, sin = tf.cos(layout.angle), tf.sin(layout.angle)
    along_x, along_y = step * tf.stack([cos, -sin], -1), step * tf.stack([sin, cos], -1)
    start = tf.cast(corner, tf.float32) + 0.5 - layout.centre * side
    origin = along_x * start[:, :1] + along_y * start[:, 1:] + pixels / 2 - 0.5
    affine = tf.reshape(tf.stack([along_x, along_y, origin], -1), [-1, 6])
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=patches,
        transforms=tf.pad(affine, [[0, 0], [0, 2]]),
        output_shape=shape,
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="CONSTANT",
    )


def _uncovered(alphas: tf.Tensor) -> tf.Tensor:
    """What the later copies leave of each of [..., copies, height, width] alphas."""
    return alphas * tf.math.cumprod(1 - alphas, axis=-3, exclusive=True, reverse=True)


def _visible(seen: tf.Tensor, layout: Layout, fills: tf.Tensor) -> tf.Tensor:
    whole = fills * tf.abs(tf.reduce_prod(layout.size, -1))
    return (tf.reduce_mean(seen, [-2, -1]) + 1e-6) / (whole + 1e-6)


def _find_layout(thumbnails: tf.Tensor, shapes: tf.Tensor, seed: tf.Tensor, style: Style) -> Layout:
    """The first layout in whose sketch every copy is at least half visible."""
    fills = tf.reduce_mean(thumbnails, [1, 2, 3])
    tiled = tf.tile(thumbnails, [_TRIES, 1, 1, 1])

    def sketch(number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, Layout]:
        layouts = draw_layouts(shapes, tf.random.fold_in(seed, number), style, _TRIES)
        flat = tf.nest.map_structure(lambda x: tf.reshape(x, [-1, *x.shape[2:]]), layouts)
        alphas = _warp(tiled, flat, _SKETCH, tf.zeros(2), tf.fill([2], _SKETCH))
        seen = _uncovered(tf.reshape(alphas, [_TRIES, -1, _SKETCH, _SKETCH]))
        good = tf.reduce_min(_visible(seen, layouts, fills), -1) >= 0.5
        first = tf.nest.map_structure(lambda x: x[tf.argmax(good)], layouts)
        return number + 1, tf.reduce_any(good), first

    return tf.while_loop(
        lambda number, found, _: ~found & (number < _MAX_ROUNDS),
        lambda number, *_: sketch(number),
        sketch(tf.constant(0)),
    )[2]


def _paste(
    image: tf.Tensor, cutout: tf.Tensor, layout: Layout, gain: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Pastes one copy. Returns the image, the copy's alpha and how much of its box it fills."""
    size = tf.abs(layout.size[0]) * SIDE
    patch = tf.image.resize(cutout, tf.cast(size[::-1], tf.int32) + 1)
    half = (size + size[::-1] * tf.abs(tf.sin(layout.angle[0]))) / 2 + 1
    centre = layout.centre[0] * SIDE
    start = tf.cast(tf.maximum(centre - half, 0), tf.int32)
    end = tf.cast(tf.minimum(centre + half + 1, SIDE), tf.int32)
    window = _warp(patch[None], layout, SIDE, start, (end - start)[::-1])[0]
    margins = tf.stack([start, SIDE - end], -1)[::-1]
    alpha = window[..., 3] / 255
    under = image[start[1] : end[1], start[0] : end[0]]
    change = (tf.minimum(window[..., :3] * gain, 255) - under) * tf.stack([alpha] * 3, -1)
    image += tf.pad(change, tf.concat([margins, [[0, 0]]], 0))
    return image, tf.pad(alpha, margins), tf.reduce_mean(patch, [0, 1])[3] / 255


def composite(
    background: tf.Tensor, cutouts: Sequence[tf.Tensor], count: int, seed: tf.Tensor, style: Style
) -> Composite:
    """Pastes `count` copies, taken from `cutouts` in turn, on a background.

    A layout that hides more than half of a copy is drawn again with the same count, so rejection
    does not skew the mix of counts.
    """
    canvas = tf.image.resize(background, (SIDE, SIDE))
    copies = [cutouts[number % len(cutouts)] for number in range(count)]
    shapes = tf.cast(tf.stack([tf.shape(copy)[1::-1] for copy in copies]), tf.float32)
    shapes /= tf.reduce_max(shapes, -1, keepdims=True)
    thumbnails = tf.stack([tf.image.resize(copy, (_SKETCH, _SKETCH))[..., 3:] for copy in copies])
    layout_seed, light_seed = tf.unstack(tf.random.split(seed))
    gains = 1 + style.lighting * tf.random.stateless_uniform([count], light_seed, -1, 1)

    def render(number: tf.Tensor, _: Composite) -> tuple[tf.Tensor, Composite]:
        round_seed = tf.random.fold_in(layout_seed, number)
        layout = _find_layout(thumbnails / 255, shapes, round_seed, style)
        image, alphas, fills = canvas, [], []
        for i, copy in enumerate(copies):
            own = Layout(*(field[i : i + 1] for field in layout))
            image, alpha, fill = _paste(image, copy, own, gains[i])
            alphas.append(tf.ensure_shape(alpha, (SIDE, SIDE)))
            fills.append(fill)
        seen = _uncovered(tf.stack(alphas))
        return number + 1, Composite(
            tf.ensure_shape(image, canvas.shape),
            tf.reduce_sum(seen, 0),
            tf.cast(extent(seen > 0.5), tf.float32) / SIDE,
            tf.add_n([tf.cast(seen[i] > 0.5, tf.uint8) * (i + 1) for i in range(count)]),
            _visible(seen, layout, tf.stack(fills)),
        )

    empty = tf.zeros((SIDE, SIDE))
    blank = Composite(
        canvas, empty, tf.zeros((count, 4)), tf.cast(empty, tf.uint8), tf.zeros(count)
    )
    return tf.while_loop(
        lambda number, result: (tf.reduce_min(result.visible) < 0.5) & (number < _MAX_ROUNDS),
        render,
        (tf.constant(0), blank),
    )[1]
