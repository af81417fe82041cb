"""The peers, from files that the user names: U2-Netp as a .tflite, ADMNet as an .onnx.

As a program, it saves a peer's maps for `sos-tf evaluate --maps=MAPS`:
python -m benchmarks.peer FILE PHOTOS MAPS
"""

import abc
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from sos_tf.core.files import walk_photos
from sos_tf.runtimes.base import default_threads

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Peer(abc.ABC):
    """Runs a network as its authors do: a square in, and the map stretched to full range."""

    side: int

    @abc.abstractmethod
    def network(self, pixels: np.ndarray) -> np.ndarray:
        """The [side, side] map of uint8 [side, side, 3] pixels."""

    def __call__(self, path: Path) -> np.ndarray:
        """The uint8 [height, width] map at the photo's size."""
        photo = Image.open(path).convert("RGB")
        square = photo.resize((self.side, self.side), Image.Resampling.BILINEAR)
        small = self.network(np.asarray(square))
        levels = (255 * (small - small.min()) / max(np.ptp(small), 1e-8)).astype(np.uint8)
        return np.asarray(Image.fromarray(levels).resize(photo.size, Image.Resampling.BILINEAR))


def _normalized(pixels: np.ndarray) -> np.ndarray:
    """float32 [3, side, side]: over the highest level, then by ImageNet's mean and deviation."""
    planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= (1 / max(int(pixels.max()), 1) / _DEVIATION)[:, None, None]
    planes -= (_MEAN / _DEVIATION)[:, None, None]
    return planes


class U2Netp(Peer):
    """Qin et al.'s small U2-Net, on LiteRT."""

    side = 320

    def __init__(self, file: Path, threads: int) -> None:
        self._interpreter = interpreter = Interpreter(str(file), num_threads=threads)
        interpreter.allocate_tensors()
        self._input = interpreter.get_input_details()[0]["index"]
        outputs = interpreter.get_output_details()
        self._output = next(x["index"] for x in outputs if x["name"] == "Identity")

    def network(self, pixels: np.ndarray) -> np.ndarray:
        self._interpreter.set_tensor(self._input, _normalized(pixels).transpose(1, 2, 0)[None])
        self._interpreter.invoke()
        return np.asarray(self._interpreter.get_tensor(self._output).squeeze())


class ADMNet(Peer):
    """Zhou et al.'s network on ONNX Runtime: [1, 3, 368, 368] in, and its finest map out first."""

    side = 368

    def __init__(self, file: Path, threads: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(file, options)
        self._input = self._session.get_inputs()[0].name

    def network(self, pixels: np.ndarray) -> np.ndarray:
        maps = self._session.run(None, {self._input: _normalized(pixels)[None]})
        return np.asarray(maps[0].squeeze())


def load_peer(file: Path) -> Peer:
    """The peer that a file holds, on as many threads as the models have."""
    return (ADMNet if file.suffix == ".onnx" else U2Netp)(file, default_threads())


def _save_maps(file: Path, photos: Path, maps: Path) -> None:
    peer = load_peer(file)
    maps.mkdir(parents=True)
    for photo in walk_photos(photos):
        Image.fromarray(peer(photo)).save(maps / f"{photo.stem}.png", compress_level=1)


if __name__ == "__main__":
    _save_maps(*map(Path, sys.argv[1:]))
