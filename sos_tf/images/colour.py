"""Colour management: which space a picture is in, and the way from there to sRGB."""

import functools
import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from sos_tf.images import profiles
from sos_tf.images.exif import Info

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}
_MAX_CARRIED = 2**20  # Pillow, for one, refuses a PNG with a larger profile.


class Space:
    """The colour space that a picture declares. A broken or unfitting declaration means sRGB."""

    def __init__(self, info: Info, mode: str) -> None:
        embedded = info.get("icc_profile")
        embedded = embedded if isinstance(embedded, bytes) and _fits(embedded, mode) else None
        codes = profiles.code_points(embedded) if embedded else None
        self._profile = embedded or _implied_profile(info, mode)
        if codes and profiles.TRANSFERS.get(codes[1]) in ("pq", "hlg"):
            self._profile, embedded = _from_code_points(*codes), None
        self._embedded = embedded

    @property
    def is_srgb(self) -> bool:
        """Whether the levels can be shown as they are."""
        return not self._profile or _transform(self._profile) is None

    @property
    def carried(self) -> bytes | None:
        """The file's own RGB profile, under which an output can keep the levels and their gamut."""
        profile = self._embedded
        usable = profile and _mode(profile) == "RGB" and len(profile) <= _MAX_CARRIED
        return profile if usable else None

    def to_srgb(self, image: Image.Image) -> Image.Image:
        """An RGB image of one in mode L, RGB or CMYK."""
        if transform := self._profile and _transform(self._profile):
            return transform.apply(in_mode(image, transform.input_mode))
        return in_mode(image, "RGB")


def in_mode(image: Image.Image, mode: str) -> Image.Image:
    """`convert`, without the copy where there is nothing to do."""
    return image if image.mode == mode else image.convert(mode)


def _mode(profile: bytes) -> str | None:
    return _MODES.get(profile[16:20])


def _fits(profile: bytes, mode: str) -> bool:
    if mode in ("CMYK", "LAB"):
        fitting = [mode]
    else:
        fitting = ["RGB", "L"] if Image.getmodebase(mode) == "L" and mode != "PA" else ["RGB"]
    return _mode(profile) in fitting and _is_valid(profile)


def _implied_profile(info: Info, mode: str) -> bytes | None:
    if mode in ("CMYK", "LAB") or "srgb" in info:
        return None
    if codes := info.get("nclx_profile"):
        return _from_code_points(codes["color_primaries"], codes["transfer_characteristics"])
    if info.get("adobe_rgb"):
        return profiles.matrix_profile(profiles.ADOBE_RGB, 563 / 256)
    gamma, primaries = info.get("gamma", 0.0), info.get("chromaticity", profiles.SRGB)
    # Writers put 1/2.2 on what is sRGB, and viewers take it so.
    plain = not isinstance(gamma, float) or not 0.1 < gamma < 10 or abs(gamma * 2.2 - 1) < 0.02
    if primaries != profiles.SRGB and not _is_other_gamut(primaries):
        primaries = profiles.SRGB
    return _from_chromaticities(primaries, "srgb" if plain else 1 / gamma)


def _is_other_gamut(chromaticities: object) -> bool:
    if not isinstance(chromaticities, tuple) or np.allclose(chromaticities, profiles.SRGB, 0, 2e-3):
        return False
    xy = np.reshape(chromaticities, (4, 2))
    sides = xy[1:] - xy[0]  # White must lie within the triangle.
    areas = np.linalg.det(np.stack([sides, np.roll(sides, -1, axis=0)], axis=1))
    return bool(xy.max() <= 1 and areas.min() > 1e-3)


def _from_code_points(primaries: int, transfer: int) -> bytes | None:
    chromaticities = profiles.PRIMARIES.get(primaries, profiles.SRGB)
    return _from_chromaticities(chromaticities, profiles.TRANSFERS.get(transfer, "srgb"))


def _from_chromaticities(
    chromaticities: profiles.Chromaticities, transfer: profiles.Transfer
) -> bytes | None:
    is_srgb = (chromaticities, transfer) == (profiles.SRGB, "srgb")
    return None if is_srgb else profiles.matrix_profile(chromaticities, transfer)


@functools.lru_cache(16)
def _is_valid(profile: bytes) -> bool:
    from PIL import ImageCms

    try:
        _transform(profile)
    except ImageCms.PyCMSError:
        return False
    return True


@functools.lru_cache(16)
def _transform(profile: bytes) -> ImageCmsTransform | None:
    """To sRGB; None if that would change nothing."""
    from PIL import ImageCms  # Most photos never need it.

    mode = _mode(profile) or "RGB"
    srgb = ImageCms.createProfile("sRGB")
    transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    grid = np.indices((8, 8, 8)).reshape(3, 8, 64).T * 255 // 7
    probe = Image.fromarray(np.ascontiguousarray(grid, np.uint8)).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).mean() > 0.5 else None
