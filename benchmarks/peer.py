"""U2-Netp, the peer, from a .tflite file that the user names."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class U2Netp:
    """Runs it as its users do: 320x320 in, and the map stretched to full range."""

    def __init__(self, file: Path, threads: int) -> None:
        self._interpreter = interpreter = Interpreter(str(file), num_threads=threads)
        interpreter.allocate_tensors()
        self._input = interpreter.get_input_details()[0]["index"]
        outputs = interpreter.get_output_details()
        self._output = next(x["index"] for x in outputs if x["name"] == "Identity")

    def __call__(self, path: Path) -> np.ndarray:
        """The uint8 map at the photo's size."""
        photo = Image.open(path).convert("RGB")
        pixels = np.asarray(photo.resize((320, 320), Image.Resampling.BILINEAR), np.float32)
        scaled = (pixels / max(pixels.max(), 1) - _MEAN) / _DEVIATION
        self._interpreter.set_tensor(self._input, scaled[None])
        self._interpreter.invoke()
        small = self._interpreter.get_tensor(self._output).squeeze()
        levels = (255 * (small - small.min()) / max(np.ptp(small), 1e-8)).astype(np.uint8)
        return np.asarray(Image.fromarray(levels).resize(photo.size, Image.Resampling.BILINEAR))
