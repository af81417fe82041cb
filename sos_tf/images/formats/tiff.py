"""TIFF's pages, and the camera RAW files that pass for TIFF."""

from typing import IO, Any

from PIL.ExifTags import Base

from sos_tf.core.errors import ImageError
from sos_tf.images import exif
from sos_tf.images.limits import check_size
from sos_tf.images.tags import Directory

RAW = "a camera RAW file is not read; export it as JPEG or TIFF"

_SENSOR_DATA = (32803, 34892)  # Photometric interpretations: a colour filter array, linear raw.
_MAKERS_CODINGS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_MAX_PAGES = 32
# The tags that say how the pixels are stored.
_LAYOUT = frozenset(
    {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 322, 323, 324, 325}
    | {332, 338, 339, 347, 512, 513, 514, 515, 517, 518, 519, 520, 521, 529, 530, 531, 532}
)


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """The first page that is no thumbnail, as a file without metadata, and that metadata."""
    is_canon_raw = file.read(11)[8:] == b"CR\2"
    pages = _pages(Directory(file))
    if is_canon_raw or any(map(_is_raw, pages)):
        raise ImageError(RAW)
    page = next((page for page in pages if not _is_thumbnail(page)), pages[0])
    if Base.ImageWidth not in page:
        raise ImageError("damaged or truncated (it has no page)")
    if _is_thumbnail(page) and Base.SubIFDs in page:
        raise ImageError("damaged or truncated (only its thumbnail is left)")
    check_size((page.number(Base.ImageWidth), page.number(Base.ImageLength)), max_pixels)
    info = {
        "orientation": exif.orientation(page, {"xmp": page.data(Base.XMLPacket)}),
        "credits": exif.credits(page),
        "dpi": exif.resolution(page, {}),
        "icc_profile": page.data(Base.InterColorProfile),
    }
    if (bits := page.number(Base.BitsPerSample)) in (12, 16):
        inverted = page.number(Base.PhotometricInterpretation, 1) == 0
        info["levels"] = (2**bits - 1, 0) if inverted else (0, 2**bits - 1)
    return bytes(page.as_only_page(_LAYOUT)), info


def _pages(first: Directory) -> list[Directory]:
    pages = [first]
    for page in pages:
        offsets = [*page.numbers(Base.SubIFDs), page.next]
        pages += map(page.at, list(filter(None, offsets))[: _MAX_PAGES - len(pages)])
    return [first, *(page for page in pages[1:] if Base.ImageWidth in page)]


def _is_thumbnail(page: Directory) -> bool:
    return page.number(Base.NewSubfileType) % 2 == 1 or page.number(Base.SubfileType) == 2


def _is_raw(page: Directory) -> bool:
    return (
        Base.DNGVersion in page
        or page.number(Base.PhotometricInterpretation) in _SENSOR_DATA
        or page.number(Base.Compression) in _MAKERS_CODINGS
    )
