"""Runs an exported .tflite file. Needs ai-edge-litert and Pillow, and nothing of sos-tf.

python tflite_client.py MODEL.tflite PHOTO [MAP.png]
"""

import json
import sys
import zipfile

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image, ImageOps


def main(model: str, path: str, map_path: str | None = None) -> None:
    """Prints the count and boxes, and saves the map at the photo's size if asked."""
    info = json.loads(zipfile.ZipFile(model).read("sos_tf.json"))
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    scale = min(1, 500 / max(photo.size))
    size = info["input_size"] or [max(1, int(side * scale + 0.5)) for side in photo.size]
    image = np.asarray(photo.resize((size[0], size[1]), Image.Resampling.BILINEAR))

    interpreter = Interpreter(model, num_threads=2)
    outputs = interpreter.get_signature_runner("serving_default")(image=image[None])
    answer = {name: outputs[name][0].tolist() for name in ("count", "scores") if name in outputs}
    if "boxes" in outputs:
        boxes = outputs["boxes"][outputs["box_scores"] > 0] * np.tile(photo.size, 2)
        answer["boxes"] = boxes.round().tolist()
    print(json.dumps(answer))

    if map_path:
        shape = np.array([photo.height, photo.width], np.int32)
        resize = interpreter.get_signature_runner("resize_map")
        saliency = resize(saliency=outputs["saliency"], size=shape)["saliency"][0]
        Image.fromarray(np.rint(saliency * 255).astype(np.uint8)).save(map_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
