"""Zhang et al.'s hand-made features, each with a one-against-all linear SVM.

The SVM is given the photos' inner products, since all Fisher vectors at once would not fit memory.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import fft, ndimage
from skimage import feature, filters
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold
from sklearn.svm import SVC

import sos_tf
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.data.records import Record
from sos_tf.evaluation.counts import mean_ap
from sos_tf.images import Photo

_COSTS = (0.01, 0.1, 1, 10, 100)
_GIST_SIDE, _GIST_MARGIN = 128, 16
_CODEBOOK, _SIFT_DIMENSIONS, _SIFT_GRID = 256, 80, 8
_FITTED_DESCRIPTORS = 40_000


def _grey(image: Path | bytes, side: int) -> np.ndarray:
    return np.asarray(Photo(image).rgb((side, side)).convert("L"), np.float32) / 255


def hog(image: Path | bytes) -> np.ndarray:
    """Gradient histograms of 16x16 cells."""
    return feature.hog(_grey(image, 128), pixels_per_cell=(8, 8), cells_per_block=(2, 2))


@functools.cache
def _gabor_bank() -> np.ndarray:
    """The spectra of filters of four scales and eight orientations, without their phase."""
    shape = (_GIST_SIDE + 2 * _GIST_MARGIN,) * 2
    kernels = [
        filters.gabor_kernel(0.3 / 1.85**scale, np.pi * turn / 8)
        for scale in range(4)
        for turn in range(8)
    ]
    return np.abs([fft.fft2(kernel, shape) for kernel in kernels]).astype(np.float32)


def gist(image: Path | bytes) -> np.ndarray:
    """The energy of 32 Gabor filters in 4x4 cells, after evening out brightness and contrast."""
    levels = np.log1p(255 * _grey(image, _GIST_SIDE))
    levels -= ndimage.gaussian_filter(levels, 6)
    levels /= 0.2 + np.sqrt(ndimage.gaussian_filter(levels**2, 6))
    responses = fft.ifft2(fft.fft2(np.pad(levels, _GIST_MARGIN, "symmetric")) * _gabor_bank())
    energy = np.abs(responses[:, _GIST_MARGIN:-_GIST_MARGIN, _GIST_MARGIN:-_GIST_MARGIN])
    return energy.reshape(-1, 4, _GIST_SIDE // 4, 4, _GIST_SIDE // 4).mean(axis=(2, 4)).ravel()


def pyramid(saliency: np.ndarray) -> np.ndarray:
    """A map's means in 8x8 and in 16x16 cells."""
    levels = [Image.fromarray(saliency).resize((n, n), Image.Resampling.BOX) for n in (8, 16)]
    return np.concatenate([np.asarray(level).ravel() for level in levels])


def dense_sift(image: Path | bytes) -> np.ndarray:
    """[8, 8, 128] descriptors of a 256x256 copy, with a step of 32 pixels and bins of 8."""
    down, across = np.gradient(ndimage.gaussian_filter(_grey(image, 256), 1))
    turns = np.arctan2(down, across) * (4 / np.pi) - np.arange(8, dtype=np.float32)[:, None, None]
    planes = np.hypot(down, across) * (1 - np.abs((turns + 4) % 8 - 4)).clip(0)
    tents = (1 - np.abs(np.arange(256) - np.arange(3.5, 256, 8)[:, None]) / 8).clip(0)
    bins = (tents @ planes @ tents.T).reshape(8, _SIFT_GRID, 4, _SIFT_GRID, 4)
    descriptors = bins.transpose(1, 3, 2, 4, 0).reshape(_SIFT_GRID, _SIFT_GRID, -1)
    return _unit(_unit(descriptors).clip(max=0.2)).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-8)


def fisher_blocks(descriptors: np.ndarray, training: int) -> Iterator[np.ndarray]:
    """Improved Fisher vectors of the whole, of three bands and of four quarters, one at a time.

    The projection and the codebook are fitted on the first `training` photos.
    """
    pool = descriptors[:training].reshape(-1, descriptors.shape[-1])
    sample = np.random.default_rng(0).permutation(pool)[:_FITTED_DESCRIPTORS].astype(float)
    projection = PCA(_SIFT_DIMENSIONS, random_state=0).fit(sample)
    words = min(_CODEBOOK, len(sample) // 20)
    codebook = GaussianMixture(
        words, covariance_type="diag", tol=0.05, reg_covar=1e-4, random_state=0
    )
    codebook.fit(projection.transform(sample))
    whole, halves = slice(None), (slice(4), slice(4, None))
    bands = [(rows, whole) for rows in (whole, slice(3), slice(3, 5), slice(5, None))]
    for rows, columns in [*bands, *((rows, columns) for rows in halves for columns in halves)]:
        region = descriptors[:, rows, columns].reshape(-1, descriptors.shape[-1])
        each = projection.transform(region).reshape(len(descriptors), -1, _SIFT_DIMENSIONS)
        vectors = (feature.fisher_vector(own, codebook, improved=True) for own in each)
        yield np.array([vector.astype(np.float32) for vector in vectors])


def _feature_blocks(
    name: str, images: Iterable[Path | bytes], training: int, map_model: Path | None
) -> Iterable[np.ndarray]:
    if name == "SIFT+IVF":
        return fisher_blocks(np.array(list(map(dense_sift, images))), training)
    if name == "SalPyr":
        model = sos_tf.load(str(map_model))
        model.require("saliency")
        return [np.array([pyramid(p.outputs["saliency"]) for p in model.predict_many(images)])]
    return [np.array(list(map({"HOG": hog, "GIST": gist}[name], images)))]


def _decisions(gram: np.ndarray, counts: np.ndarray, fit: np.ndarray, cost: float) -> np.ndarray:
    """Every photo's scores from SVMs that saw the photos `fit`."""
    scores = np.zeros((len(gram), len(COUNT_LABELS)))
    for count in np.unique(counts[fit]):
        svm = SVC(C=cost, kernel="precomputed").fit(gram[np.ix_(fit, fit)], counts[fit] == count)
        scores[:, count] = svm.decision_function(gram[:, fit])
    return scores


def svm_scores(
    name: str, train: Sequence[Record], test: Sequence[Record], map_model: Path | None = None
) -> np.ndarray:
    """The test photos' scores, with the cost chosen by five folds of the training photos."""
    images = (record.item().image for record in (*train, *test))
    known, counts = len(train), np.array([record.count for record in train])
    blocks = _feature_blocks(name, images, known, map_model)
    centred = (block - block[:known].mean(axis=0) for block in blocks)
    gram = np.asarray(sum(block @ block.T for block in centred), float)
    gram /= gram.diagonal()[:known].mean()
    folds = list(KFold(5, shuffle=True, random_state=0).split(counts))

    def merit(cost: float) -> float:
        return sum(mean_ap(_decisions(gram, counts, a, cost)[b], counts[b]) for a, b in folds)

    return _decisions(gram, counts, np.arange(known), max(_COSTS, key=merit))[known:]
