"""Dense optical flow between small frames, by Lucas and Kanade's method over a pyramid."""

import functools

import numpy as np
from PIL import Image
from scipy import ndimage

from sos_tf.core.geometry import Size

SIDE = 128  # The longer side of the grid on which motion is found.
_COARSEST = 12  # The pyramid stops before its longer side is shorter.
_WINDOW, _STEPS = 5, 2
_DAMPING = 0.02  # Keeps the flow of the coarser level where there is no texture.
_NOISE = 4.0  # Grey levels. Contrast below this is not amplified.


def grid_of(size: Size) -> Size:
    """The grid for frames of this size."""
    width, height = (max(round(SIDE * side / max(size)), 16) for side in size)
    return width, height


def size_of(planes: np.ndarray) -> Size:
    """The width and height of [..., rows, columns]."""
    return planes.shape[-1], planes.shape[-2]


def resampled(plane: np.ndarray, size: Size) -> np.ndarray:
    """A float32 plane at another size."""
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR))


def local_mean(planes: np.ndarray, side: int = _WINDOW) -> np.ndarray:
    """Over a square, in [..., rows, columns]."""
    return np.asarray(ndimage.uniform_filter(planes, side, axes=(-2, -1)))


@functools.lru_cache(maxsize=32)
def _places(shape: tuple[int, ...]) -> np.ndarray:
    return np.indices(shape, np.float32)


def warped(planes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """[..., rows, columns] planes, read where a [2, rows, columns] flow of down and across ends."""
    rows, columns = shape = flow.shape[1:]
    ends = _places(shape) + flow
    for line, side in zip(ends, shape, strict=True):
        line.clip(0, side - 1.001, out=line)
    corners = np.floor(ends)
    down, across = ends - corners
    first = (corners[0] * columns + corners[1]).astype(np.intp)
    flat = planes.reshape(*planes.shape[:-2], rows * columns)
    a, b, c, d = (flat.take(first + step, axis=-1) for step in (0, 1, columns, columns + 1))
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return np.asarray(upper + (lower - upper) * down)


def inside(flow: np.ndarray) -> np.ndarray:
    """bool [rows, columns]: where the flow ends within the frame."""
    down, across = _places(flow.shape[1:]) + flow
    return np.asarray((down > -1) & (down < len(down)) & (across > -1) & (across < down.shape[1]))


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    """A frame's texture, coarsest first. It has an even contrast, so exposure does not matter."""
    levels: list[np.ndarray] = []
    while max(grey.shape) >= _COARSEST:
        detail = grey - local_mean(grey, 7)
        levels.insert(0, detail / np.sqrt(local_mean(detail**2, 7) + _NOISE**2))
        grey = resampled(grey, (max(grey.shape[1] // 2, 2), max(len(grey) // 2, 2)))
    return levels


def shift_between(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """How far down and across most of one texture lies in another, by their correlation."""
    agreement = np.fft.irfft2(np.fft.rfft2(second) * np.fft.rfft2(first).conj(), first.shape)
    peak, half = np.unravel_index(agreement.argmax(), first.shape), np.array(first.shape) // 2
    down, across = ((peak + half) % first.shape - half).tolist()
    return down, across


def flow_between(
    first: list[np.ndarray], second: list[np.ndarray], shift: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """float32 [2, rows, columns]: how far down and across each cell of `first` lies in `second`.

    The search starts from `shift`.
    """
    flow = np.stack([np.full_like(first[-1], x) for x in shift])
    for here, there in zip(first, second, strict=True):
        flow = at_size(flow, size_of(here))
        down, across = np.gradient(here)
        dd, da, aa = local_mean(np.stack([down * down, down * across, across * across]))
        dd, aa = dd + _DAMPING, aa + _DAMPING
        for _ in range(_STEPS):
            error = (here - warped(there, flow)).clip(-1, 1)
            d, a = local_mean(np.stack([down * error, across * error]))
            flow += np.stack([aa * d - da * a, dd * a - da * d]) / (dd * aa - da**2)
            flow = local_mean(flow, 3)
    return flow


def at_size(flow: np.ndarray, size: Size) -> np.ndarray:
    """A flow on another grid, in that grid's cells."""
    scales = size[1] / flow.shape[1], size[0] / flow.shape[2]
    return np.stack([resampled(x * scale, size) for x, scale in zip(flow, scales, strict=True)])


def likeness(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """[rows, columns] in -1..1: how well two textures agree along a flow. Blank ones agree."""
    seen = warped(second, flow)
    error, energy = local_mean(np.stack([(first - seen) ** 2, first**2 + seen**2]))
    return np.asarray(1 - error / (energy + 0.1))


def own_motion(flow: np.ndarray, background: np.ndarray) -> np.ndarray:
    """[rows, columns]: the length of what is left of a flow without the camera's part.

    That is the affine motion that most of the cells share, each weighted by `background`.
    """
    places = _places(flow.shape[1:]) / SIDE
    terms = np.stack([np.ones_like(places[0]), *places])
    sampled = (x[:, ::4, ::4].reshape(len(x), -1) for x in (terms, flow, background[None]))
    some, moves, prior = sampled
    left = moves - np.median(moves, axis=1, keepdims=True)
    for _ in range(4):
        weighted = some * (prior + 0.01) / (0.05 + (left**2).sum(axis=0))
        camera = np.linalg.solve(weighted @ some.T, weighted @ moves.T)
        left = moves - camera.T @ some
    return np.asarray(np.hypot(*(flow - np.einsum("tk,trc->krc", camera, terms))))
