"""Runs an exported .tflite file. Needs ai-edge-litert and Pillow, and nothing of sos-tf.

python tflite_client.py MODEL.tflite PHOTO [MAP.png]
"""

import json
import sys
import zipfile

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import ExifTags, Image, ImageOps

_STRIP = 8  # Rows of the full-size map that are made at a time.


class Model:
    """A loaded file."""

    def __init__(self, file: str, threads: int = 2) -> None:
        self._input_size = json.loads(zipfile.ZipFile(file).read("sos_tf.json"))["input_size"]
        self._run = Interpreter(file, num_threads=threads).get_signature_runner("serving_default")

    def __call__(self, path: str) -> tuple[dict[str, np.ndarray], tuple[int, int]]:
        """The outputs, as a batch of one, and the upright photo's width and height."""
        photo = Image.open(path)
        is_sideways = photo.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        width, height = photo.size[::-1] if is_sideways else photo.size
        scale = min(1, 500 / max(width, height))
        size = self._input_size or [max(1, int(side * scale + 0.5)) for side in (width, height)]
        least = [side * 3 // 2 for side in (size[::-1] if is_sideways else size)]
        photo.draft(None, (least[0], least[1]))  # A large JPEG is decoded at a reduced scale.
        upright = ImageOps.exif_transpose(photo).convert("RGB")
        image = np.asarray(upright.resize((size[0], size[1]), Image.Resampling.BILINEAR))
        return self._run(image=image[None]), (width, height)


def full_size(saliency: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A [rows, columns] map in 0..1 as uint8 [height, width], bicubic.

    The file's `resize_map` does the same, but takes several times as long for a large photo.
    """
    rows, (width, height) = len(saliency), size
    wide = np.asarray(Image.fromarray(saliency * 255 + 0.5).resize((width, rows)))
    weights = np.asarray(Image.fromarray(np.eye(rows, dtype=np.float32)).resize((rows, height)))
    levels = np.empty((height, width), np.uint8)
    for top in range(0, height, _STRIP):
        strip = weights[top : top + _STRIP]
        near = strip.any(axis=0)
        levels[top : top + _STRIP] = (strip[:, near] @ wide[near]).clip(0, 255)
    return levels


def main(model: str, path: str, map_path: str | None = None) -> None:
    """Prints the count and boxes, and saves the map at the photo's size if asked."""
    outputs, size = Model(model)(path)
    answer: dict[str, object]
    answer = {name: outputs[name][0].tolist() for name in ("count", "scores") if name in outputs}
    if "boxes" in outputs:
        boxes = outputs["boxes"][outputs["box_scores"] > 0] * np.tile(size, 2)
        answer["boxes"] = boxes.round().tolist()
    print(json.dumps(answer))
    if map_path:
        Image.fromarray(full_size(outputs["saliency"][0], size)).save(map_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
