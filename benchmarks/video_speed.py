"""The frames a second and the peak memory of whole commands on video, beside U2-Netp's.

python -m benchmarks.video_speed FOLDER_OF_FRAMES --peer=u2netp.tflite [--seconds=5] [--longer]

The photos, such as a DAVIS clip's, are played to and fro at 30 a second and encoded as H.264. The
peer does the least that a cut-out needs: it runs on each frame, and its map is the alpha.
"""

import argparse
import itertools
import resource
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.peer import load_peer
from benchmarks.timing import SOS_TF, figure, process, row, table
from sos_tf.core.files import walk_photos
from sos_tf.images import Photo, Size
from sos_tf.images.clips import Picture, open_clip
from sos_tf.saving.video import write_video

_RATE, _BITS = 30, 8  # Frames a second, and a phone's bits a second for each pixel: 17 M at 1080p.
_PEER = "import sys, benchmarks.video_speed as x; x.peer_cutout(*sys.argv[1:])"


def _film(path: Path, folder: Path, size: Size, frames: int) -> Path:
    files = list(walk_photos(folder))
    shown = itertools.islice(itertools.cycle(files + files[-2:0:-1]), frames)
    options = {"preset": "veryfast", "b": str(_BITS * size[0] * size[1])}
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", _RATE, options, width=size[0], height=size[1])
        for photo in shown:
            file.mux(stream.encode(av.VideoFrame.from_image(Photo(photo).rgb())))
        file.mux(stream.encode(None))
    return path


def peer_cutout(file: str, source: str, target: str) -> None:
    """With the same decoder and encoder as ours."""
    peer = load_peer(Path(file))

    def cut(photo: Photo) -> Image.Image:
        image, small = photo.pixels(), peer.network(np.asarray(photo.rgb((peer.side,) * 2)))
        alpha = Image.fromarray((255 * small).astype(np.uint8))
        image.putalpha(alpha.resize(image.size, Image.Resampling.BILINEAR))
        return image

    pictures = (Picture(cut(photo), *times) for photo, *times in open_clip(source).frames())
    write_video(Path(target), Path(target).suffix, pictures)


def _measured(name: str, frames: int, *command: object) -> None:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = process(*command)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    row(name, frames, figure(frames / run.seconds), figure(1000 * cpu / frames), run.megabytes)


def main() -> None:
    """Prints a row for each job, from the start of its process to the end."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("frames", type=Path)
    add("--peer", type=Path, help="U2-Netp as a .tflite file")
    add("--seconds", type=float, default=5, help="the clips' length")
    add("--model", action="append", default=[], help="to time beside the default")
    add("--longer", action="store_true", help="compare the memory at ten times the length")
    chosen = parser.parse_args()
    table("File to file", "Job", "Frames", "Frames a second", "CPU ms a frame", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10)[: 1 + chosen.longer]:
            out, frames = Path(scratch, str(times)), round(times * chosen.seconds * _RATE)
            out.mkdir()
            large = _film(out / "1080.mp4", chosen.frames, (1920, 1080), frames)
            small = _film(out / "720.mp4", chosen.frames, (1280, 720), frames)
            crop = SOS_TF, "crop", large, "--aspect=9:16", f"--output={out}/crop.mp4"
            _measured("1080p to 9:16", frames, *crop)
            _measured("720p to WebM", frames, SOS_TF, "cutout", small, out / "a.webm")
            if times > 1:
                break
            for number, name in enumerate(chosen.model):
                cutout = SOS_TF, "cutout", small, out / f"{number}.webm", f"--model={name}"
                _measured(f"720p to WebM, `{name}`", frames, *cutout)
            if chosen.peer:
                peer = sys.executable, "-c", _PEER, chosen.peer, small, out / "peer.webm"
                _measured("720p to WebM, U2-Netp", frames, *peer)


if __name__ == "__main__":
    main()
