"""What several test files need."""

import contextlib
import io
import threading
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from scipy import ndimage

from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.images import encode

ROOT = Path(__file__).parent.parent
CAT, COFFEE, GRASS, PERSON = (
    EXAMPLE_PHOTOS / f"{name}.jpg" for name in ("cat", "coffee", "grass", "photographer")
)
JAGUARS, HENS = EXAMPLE_PHOTOS / "jaguars.jpg", EXAMPLE_PHOTOS / "hens.jpg"

_COMMON = ["--backbone=tiny", "--learning_rate=0.005", "--min_crop=1"]
TINY = {
    "inception_v1": [*_COMMON, "--input_size=64", "--batch_size=16", "--steps=300"],
    "vgg16_fcn": [*_COMMON, "--model=vgg16_fcn", "--batch_size=2", "--steps=120"],
    "glance": [*_COMMON, "--model=glance", "--input_size=48", "--batch_size=8", "--steps=200"],
}
FINE = [*_COMMON, "--model=glance_fine", "--backbone=tiny_two_sizes", "--input_size=96"]

# What undoes each EXIF orientation.
_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def oriented(image, orientation, format="JPEG", endian="<"):
    """A file that a viewer shows as `image`."""
    exif = Image.Exif()
    exif.endian = endian
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(_STORED[orientation]) if orientation > 1 else image
    return (
        encode(stored, format, exif=exif.tobytes(), quality=95)
        if format != "TIFF"
        else encode(stored, format, exif=exif)
    )


def modes(image):
    """Files in other modes, each with the 8-bit RGB picture that it should be read as."""
    grey, palette = image.convert("L"), image.quantize(64)
    half = np.array(image.convert("RGBA"))
    half[:, : image.width // 4, 3] = 0
    on_white = np.where(half[..., 3:], half[..., :3], 255).astype(np.uint8)
    keyed = np.where(np.asarray(palette)[..., None] == 0, 255, palette.convert("RGB"))
    return {
        "grey": (encode(grey, "PNG"), grey.convert("RGB")),
        "grey jpeg": (encode(grey, "JPEG", quality=98), grey.convert("RGB")),
        "grey alpha": (encode(grey.convert("LA"), "PNG"), grey.convert("RGB")),
        "palette": (encode(palette, "PNG"), palette.convert("RGB")),
        "keyed": (encode(palette, "PNG", transparency=0), Image.fromarray(keyed.astype(np.uint8))),
        "cmyk": (encode(image.convert("CMYK"), "JPEG", quality=98), image),
        "16-bit": (encode(Image.fromarray(np.uint16(grey) * 257), "PNG"), grey.convert("RGB")),
        "alpha": (encode(Image.fromarray(half), "PNG"), Image.fromarray(on_white)),
        "webp alpha": (
            encode(Image.fromarray(half), "WEBP", lossless=True),
            Image.fromarray(on_white),
        ),
    }


def png_claiming(width, height):
    """A tiny PNG whose header gives a huge size."""
    import struct
    import zlib

    content = encode(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def checkpoint(folder):
    with np.load(folder / "checkpoint.npz") as stored:
        return dict(stored)


def decoded(content):
    return Image.open(io.BytesIO(content))


def write_photo(path, size=(40, 30), colour="teal", mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path)
    return path


def save_untrained(path):
    """A tiny count network as a .keras file, with other weights each time."""
    from sos_tf.models.networks import Architecture

    network = Architecture.of("inception_v1", "tiny", 32).build()
    for weight in network.get_layer("heads").trainable_variables:
        weight.assign(np.random.default_rng().normal(0, 0.01, weight.shape))
    network.save(path)
    return path


@contextlib.contextmanager
def serving(server):
    """Runs an http.server on a thread, and yields its address."""
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def predicted(pixels, masks, count=None, strength=1.0):
    """What a model would give that found these bool masks, at any resolution, in a photo."""
    from sos_tf import Prediction
    from sos_tf.images import Photo

    masks = np.asarray(masks)
    boxes = [Image.fromarray(mask).getbbox() for mask in masks] / np.tile(masks.shape[:0:-1], 2)
    outputs = {
        "scores": np.eye(5)[len(masks) if count is None else count],
        "saliency": masks.any(axis=0) * strength,
        "proposals": np.column_stack([boxes, np.linspace(0.9, 0.8, len(masks))]),
        "object_logits": -np.dstack([ndimage.distance_transform_edt(~mask) for mask in masks]),
    }
    return Prediction(None, (Photo(pixels), {k: np.float32(x) for k, x in outputs.items()}))
