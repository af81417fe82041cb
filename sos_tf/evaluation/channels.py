"""Finds and draws the channels that fine-tuning made new: Figure 10 of Zhang et al."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

from sos_tf.evaluation.plots import save
from sos_tf.images import Photo
from sos_tf.saving.output import Output

NEW = 0.3  # A channel is new if no original one ranks the photos with this correlation.
_PATCH, _TILE = 0.6, 72  # A patch's share of its photo's sides, and its pixels when drawn.
_ROWS, _COLUMNS, _BATCH = 2, 4, 32


def peaks(network: keras.Model, images: Sequence[Path | bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Each last channel's highest activation in each photo, and its x and y in 0..1."""
    backbone = network.get_layer("backbone")
    grids = keras.Model(backbone.input, backbone.layers[-1].input)  # What the pooling reads.
    size = backbone.input_shape[2:0:-1]
    highest, places = [], []
    for first in range(0, len(images), _BATCH):
        batch = [Photo(image).rgb(size) for image in images[first : first + _BATCH]]
        grid = grids.predict_on_batch(np.array(batch, np.float32))
        photos, rows, columns, width = grid.shape
        y, x = np.divmod(grid.reshape(photos, -1, width).argmax(axis=1), columns)
        highest.append(grid.max(axis=(1, 2)))
        places.append(np.stack([(x + 0.5) / columns, (y + 0.5) / rows], axis=-1))
    return np.concatenate(highest), np.concatenate(places)


def similarities(tuned: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Each tuned channel's highest Spearman correlation with an original; NaN if it is constant."""

    def standardised(activations: np.ndarray) -> np.ndarray:
        ranks = stats.rankdata(activations, axis=0) - (len(activations) + 1) / 2
        return ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)

    best = (standardised(tuned).T @ standardised(original)).max(axis=1)
    return np.where(np.ptp(tuned, axis=0) > 0, best, np.nan)


def _patch(image: Path | bytes, centre: np.ndarray) -> Image.Image:
    side = round(_TILE / _PATCH)
    left, top = np.clip(np.rint(centre * side - _TILE / 2), 0, side - _TILE).tolist()
    return Photo(image).rgb((side, side)).crop((left, top, left + _TILE, top + _TILE))


def draw_new_channels(
    tuned: keras.Model, original: keras.Model, images: Sequence[Path | bytes], file: Output
) -> np.ndarray:
    """Draws the similarities' histogram, and the top nine patches of the least similar channels.

    Channels that fire on fewer than nine photos are not drawn. Returns the similarities.
    """
    highest, places = peaks(tuned, images)
    similarity = similarities(highest, peaks(original, images)[0])
    figure = Figure(figsize=(3 * _COLUMNS, 3 * _ROWS + 2.5), dpi=100, layout="constrained")
    grid = figure.add_gridspec(_ROWS + 1, _COLUMNS, height_ratios=[2, *[3] * _ROWS])
    axes = figure.add_subplot(grid[0, :], xlabel="Highest rank correlation, S", ylabel="Channels")
    axes.hist(similarity[~np.isnan(similarity)], bins=50, range=(0, 1))
    axes.axvline(NEW, color="red")
    active = [c for c in np.argsort(similarity) if np.count_nonzero(highest[:, c]) >= 9]
    for place, channel in enumerate(active[: _ROWS * _COLUMNS]):
        sheet = Image.new("RGB", (3 * _TILE, 3 * _TILE))
        for rank, photo in enumerate(np.argsort(-highest[:, channel])[:9]):
            corner = (rank % 3 * _TILE, rank // 3 * _TILE)
            sheet.paste(_patch(images[photo], places[photo, channel]), corner)
        verdict = "new" if similarity[channel] < NEW else "not new"
        title = f"Channel {channel}: S = {similarity[channel]:.2f}, {verdict}"
        axes = figure.add_subplot(grid[_COLUMNS + place], title=title, xticks=[], yticks=[])
        axes.imshow(sheet)
    save(figure, file)
    return similarity
