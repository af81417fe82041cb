"""tf.data pipelines: rows of a plan in, augmented and labelled examples out."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from sos_tf.core.outputs import MANY, MAX_BOXES
from sos_tf.data.labels import Sample
from sos_tf.data.resizing import network_shape, resize, to_uint8

# An example is `Objects` and the other labels as tensors of fixed size:
# image: uint8 [height, width, 3]      extent: its height and width before any padding
# counts: [5], 1 where a count is allowed
# mask: uint8 [height, width]          has_mask: 0 or 1
# boxes: [MAX_BOXES, 4] in 0..1        has_boxes: 1 if they are exactly the salient objects'
# ids: uint8 at a quarter of the size: the box, from 1, whose object shows there; 0 if none is known
Example = dict[str, tf.Tensor]

_PIXELS = {key: tf.io.FixedLenFeature([], tf.string, "") for key in ("image", "mask")}


@dataclasses.dataclass(frozen=True)
class View:
    """How an example is shown to the network."""

    size: int | None  # None: the photo's own, up to MAX_SIDE.
    crop: tuple[float, float] = (1.0, 1.0)
    flip: bool = False


Source = Callable[[tf.Tensor, tf.Tensor, View], Example]  # (index, seed, view)


def from_numpy(
    make: Callable[..., Mapping[str, np.ndarray]], spec: Mapping[str, tf.TensorSpec]
) -> Callable[..., Example]:
    """A NumPy function without side effects, as one that `tf.data` can map."""

    def flat(*arguments: np.ndarray) -> list[np.ndarray]:
        arrays = make(*arguments)
        return [arrays[name] for name in spec]

    def traced(*arguments: tf.Tensor) -> Example:
        values = tf.numpy_function(flat, arguments, [x.dtype for x in spec.values()], False)
        return {k: tf.ensure_shape(x, spec[k].shape) for k, x in zip(spec, values, strict=True)}

    return traced


def photos(samples: Sequence[Sample]) -> Source:
    """A source of real photos."""
    counts = np.zeros((len(samples), MANY + 1), np.float32)
    boxes = np.zeros((len(samples), MAX_BOXES, 4), np.float32)
    for index, sample in enumerate(samples):
        counts[index, sample.fewest : sample.most + 1] = 1
        boxes[index, : len(sample.objects)] = sample.objects.boxes[:MAX_BOXES]
    labels = {
        "counts": tf.constant(counts),
        "boxes": tf.constant(boxes),
        "has_boxes": tf.constant([float(s.salient) for s in samples]),
        "has_mask": tf.constant([float(sample.has_mask) for sample in samples]),
    }

    def read(index: int) -> tuple[bytes, bytes, np.ndarray]:
        sample = samples[index]
        return sample.record.read(), sample.map_png or b"", sample.objects[:MAX_BOXES].ids()

    def load(index: tf.Tensor, seed: tf.Tensor, view: View) -> Example:
        *files, ids = tf.numpy_function(read, [index], [tf.string, tf.string, tf.uint8], False)
        record, model_map = (tf.ensure_shape(x, []) for x in files)
        encoded = tf.io.parse_single_example(record, _PIXELS)
        image = tf.io.decode_jpeg(encoded["image"], 3, dct_method="INTEGER_ACCURATE")  # PNG too.
        png, shape = tf.where(model_map == "", encoded["mask"], model_map), tf.shape(image)[:2]
        mask = tf.cond(png == "", lambda: tf.zeros(shape, tf.uint8), lambda: _mask(png, shape))
        pictures = {"image": image, "mask": mask, "ids": tf.ensure_shape(ids, [None, None])}
        return show(pictures | {k: tf.gather(v, index) for k, v in labels.items()}, seed, view)

    return load


def _mask(png: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    mask = tf.io.decode_png(png, 1)
    fits = tf.reduce_all(tf.shape(mask)[:2] == shape)
    return tf.cond(fits, lambda: mask, lambda: to_uint8(tf.image.resize(mask, shape)))[..., 0]


def blank(index: tf.Tensor, seed: tf.Tensor, view: View) -> Example:
    """A source of pictures of nothing: black, white, flat colours and noise of any grain."""
    draw_seed, noise_seed = tf.unstack(tf.random.split(seed))
    draws = tf.random.stateless_uniform([7], draw_seed)
    side = 128 + tf.cast(draws[0] * 512, tf.int32)
    colour = 128 + (draws[1] - 0.5) * 600 + (draws[2:5] - 0.5) * tf.maximum(draws[5] - 0.5, 0) * 600
    noise = tf.random.stateless_uniform([side, side, 3], noise_seed, 0, 255)
    grain = tf.clip_by_value(4 * draws[6] - 2, 0, 1)
    example = {
        "image": to_uint8(grain * noise + (1 - grain) * tf.clip_by_value(colour, 0, 255)),
        "mask": tf.zeros([side, side], tf.uint8),
        "ids": tf.zeros([1, 1], tf.uint8),
        "counts": tf.one_hot(0, MANY + 1),
        "boxes": tf.zeros([MAX_BOXES, 4]),
        "has_boxes": tf.constant(1.0),
        "has_mask": tf.constant(1.0),
    }
    return show(example, seed, view)


def show(example: Example, seed: tf.Tensor, view: View) -> Example:
    """Crops, resizes and flips an example, labels and all."""
    draws = tf.random.stateless_uniform([5], tf.stack([seed[0], 1]))
    whole = tf.cast(tf.shape(example["image"])[:2], tf.float32)
    kept = tf.maximum(tf.round(whole * (view.crop[0] + draws[:2] * np.ptp(view.crop))), 1)
    start = tf.floor(draws[2:4] * (whole - kept + 1))
    size = network_shape(kept, (view.size, view.size) if view.size else None)
    (top, left), (bottom, right) = (tf.unstack(tf.cast(x, tf.int32)) for x in (start, start + kept))

    image = resize(example["image"][top:bottom, left:right], size)
    mask = tf.image.resize(example["mask"][top:bottom, left:right, None], size)
    ids = tf.image.resize(example["ids"][..., None], tf.cast(whole, tf.int32), "nearest")
    ids = tf.image.resize(ids[top:bottom, left:right], [(view.size or 4) // 4] * 2, "nearest")[
        ..., 0
    ]
    whole, start, kept = (tf.tile(x[::-1], [2]) for x in (whole, start, kept))
    boxes = tf.clip_by_value((example["boxes"] * whole - start) / kept, 0, 1)
    mask = to_uint8(mask)[..., 0]
    mirrored = tf.gather(boxes, [2, 1, 0, 3], axis=1) * [-1, 1, -1, 1] + [1, 0, 1, 0]
    pictures = {"image": image, "mask": mask, "ids": ids}
    shown = tf.cond(
        tf.logical_and(view.flip, draws[4] < 0.5),
        lambda: {name: tf.reverse(x, [1]) for name, x in pictures.items()} | {"boxes": mirrored},
        lambda: pictures | {"boxes": boxes},
    )
    return example | shown | {"extent": tf.shape(shown["mask"])}


def examples(sources: Sequence[Source], rows: np.ndarray, view: View) -> tf.data.Dataset:
    """One example for each row of a plan (see `sampling.plan`), in order."""

    def make(row: tf.Tensor) -> Example:
        seed = tf.stack([row[2], 0])
        return tf.switch_case(row[0], [functools.partial(x, row[1], seed, view) for x in sources])

    return tf.data.Dataset.from_tensor_slices(rows).map(make, num_parallel_calls=tf.data.AUTOTUNE)


def in_order(samples: Sequence[Sample], size: int | None) -> tf.data.Dataset:
    """Each photo once, unaugmented."""
    rows = np.zeros((len(samples), 3), np.int32)
    rows[:, 1] = np.arange(len(samples))
    return examples([photos(samples)], rows, View(size))


def batches(dataset: tf.data.Dataset, size: int, multiple: int = 1) -> tf.data.Dataset:
    """Batches examples. Images of free size are padded, to a `multiple` of pixels if asked."""
    if dataset.element_spec["mask"].shape.is_fully_defined():
        return dataset.batch(size)

    def pad(batch: Example) -> Example:
        rows, columns = tf.unstack(-tf.shape(batch["mask"])[1:] % multiple)
        margins = [[0, 0], [0, rows], [0, columns]]
        image, mask = tf.pad(batch["image"], [*margins, [0, 0]]), tf.pad(batch["mask"], margins)
        return batch | {"image": image, "mask": mask}

    return dataset.padded_batch(size).map(pad)
