"""ICC profiles for the colour spaces that files declare by code points, gamma or a flag."""

import functools
import struct

import numpy as np

# The x and y of white, red, green and blue, in the order of PNG's cHRM.
Chromaticities = tuple[float, ...]
Transfer = float | str  # An exponent, "srgb", "pq" or "hlg".

_D65, _ILLUMINANT_C, _P3 = (0.3127, 0.329), (0.31, 0.316), (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
SRGB = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
# By their code points in ITU-T H.273. Viewers show BT.709's curve as sRGB's.
PRIMARIES = {
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
TRANSFERS: dict[int, Transfer] = {4: 2.2, 5: 2.8, 8: 1.0, 16: "pq", 17: 2.6, 18: "hlg"}

_D50 = (0.9642, 1.0, 0.8249)
_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))
_PAPER_WHITE = 203  # In cd/m², by ITU-R BT.2408.
_KNEE = 0.75  # Of paper white. HDR's brighter light is squeezed into what is left above this.


@functools.lru_cache(16)
def matrix_profile(chromaticities: Chromaticities, transfer: Transfer) -> bytes:
    """A profile with only the tags that a transform needs. HDR's curve includes tone mapping."""
    xy = np.reshape(chromaticities, (4, 2))
    white, *primaries = np.column_stack([xy, 1 - xy.sum(axis=1)])
    white, inks, cones = white / white[1], np.transpose(primaries), np.array(_BRADFORD)
    to_d50 = np.linalg.solve(cones, ((cones @ _D50) / (cones @ white))[:, None] * cones)
    colorants = (to_d50 @ (inks * np.linalg.solve(inks, white))).T
    curve = np.rint(_to_linear(np.linspace(0, 1, 256), transfer) * 65535).astype(">u2")
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _s15_fixed16(_D50)}
    for channel, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _s15_fixed16(colorant)
        tags[channel + b"TRC"] = struct.pack(">4s4xI", b"curv", len(curve)) + curve.tobytes()
    table, at = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, data in tags.items():
        table += struct.pack(">4sII", name, at, len(data))
        at += len(data)
    layout = ">I4xB3x12s12x4s28x12s48x"
    header = struct.pack(layout, at, 2, b"mntrRGB XYZ ", b"acsp", _s15_fixed16(_D50))
    return header + table + b"".join(tags.values())


def code_points(profile: bytes) -> tuple[int, int] | None:
    """The primaries and transfer in a profile's cicp tag, which is how one declares HDR."""
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    for name, at, _ in struct.iter_unpack(">4sII", table[: len(table) // 12 * 12]):
        if name == b"cicp" and at + 12 <= len(profile):
            return profile[at + 8], profile[at + 9]
    return None


def _s15_fixed16(values: np.ndarray | tuple[float, ...]) -> bytes:
    return np.rint(np.multiply(values, 65536)).astype(">i4").tobytes()


def _to_linear(signal: np.ndarray, transfer: Transfer) -> np.ndarray:
    """The linear light, in 0..1, to show for a signal in 0..1."""
    if not isinstance(transfer, str):
        return signal**transfer
    if transfer == "srgb":
        return np.where(signal > 0.04045, ((signal + 0.055) / 1.055) ** 2.4, signal / 12.92)
    if transfer == "pq":  # These two are from ITU-R BT.2100, HLG on a display of 1,000 cd/m².
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        nits = 10000 * ratio ** (8192 / 1305)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal > 0.5, bright, signal**2 / 3) ** 1.2
    light = nits / _PAPER_WHITE
    excess = np.maximum(light - _KNEE, 0)
    return np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (excess + 1 - _KNEE)
