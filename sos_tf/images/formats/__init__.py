"""Parts each kind of file into what the decoder needs and what the file says about its pixels.

Pillow refuses a file whose metadata is large or broken, and passes over some that a viewer obeys.
So the decoder gets the pixels alone. The rest comes as a dictionary with the keys of a Pillow
image's `info`, and these of our own:

    animation       an animated PNG with all its frames
    clean_aperture  the part to show: left, top, right, bottom
    credits         author, copyright and dates, by EXIF tag
    levels          the values of black and of white, in grey of over 8 bits
    orientation     1 to 8, as in EXIF
    plays           how often an animated AVIF plays; 0 for ever
"""

import io
import re
from typing import IO, Any

from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.images.formats import avif, bmp, jpeg, png, tiff, webp
from sos_tf.images.limits import check_size

_FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"]
_READERS = {
    rb"\xff\xd8\xff": jpeg.split,
    rb"\x89PNG\r\n\x1a\n": png.split,
    rb"RIFF....WEBP": webp.split,
    rb"II[*+]\0|MM\0[*+]": tiff.split,
    rb"....ftyp(?:....)*?avi[fs]": avif.split,
    rb"BM": bmp.split,
}
_REFUSED = {
    rb"\xff\x0a|\0\0\0\x0cJXL ": "JPEG XL is not read; convert it to JPEG or PNG",
    rb"FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|....ftypcrx |II....HEAPCCDR": tiff.RAW,
}

try:
    import pillow_heif
except ModuleNotFoundError:  # Distributors may leave it out, since its wheels are under the GPL.
    _REFUSED[rb"....ftyp(?:....)*?he[iv][cxms]"] = "HEIC needs a decoder: pip install pillow-heif"
else:
    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")


def split(file: IO[bytes], max_pixels: int) -> tuple[bytes, dict[str, Any]]:
    """A file for the decoder, and its metadata. A huge or foreign file is refused unread."""
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below a phone's 200 MP.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, max_pixels)
    if not (start := file.read(48)):
        raise ImageError("empty file")
    file.seek(0)
    for signature, reader in _READERS.items():
        if re.match(signature, start, re.DOTALL):
            return reader(file, max_pixels)
    for signature, cause in _REFUSED.items():
        if re.match(signature, start, re.DOTALL):
            raise ImageError(cause)
    open_image(file, max_pixels)
    file.seek(0)
    return file.read(), {}


def open_image(file: IO[bytes] | bytes, max_pixels: int) -> Image.Image:
    """Reads the header only."""
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise ImageError(f"over the limit of {max_pixels:,} pixels") from None
    except Image.UnidentifiedImageError:
        file.seek(0)
        start = file.read(48)
        if any(re.match(signature, start, re.DOTALL) for signature in _READERS):
            raise ImageError("damaged or truncated, or in a rare form of its format") from None
        raise ImageError("not a JPEG, PNG, WebP, AVIF, TIFF, BMP, GIF or HEIC image") from None
    check_size(image.size, max_pixels)
    return image
