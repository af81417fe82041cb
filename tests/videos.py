"""Small videos that the ffmpeg command makes, and what ffprobe says about ours."""

import json
import shutil
import subprocess

import numpy as np
import pytest

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffprobe"), reason="ffmpeg is not on PATH")
PATTERN = "-f lavfi -i testsrc2=size=96x64:rate=10:duration=2"
# Silence, and a beep from 1 second on.
BEEP = "-f lavfi -i aevalsrc=gte(t\\,1)*sin(3000*t):duration=2"


def ffmpeg(*arguments, content=None):
    """Runs it with paths, and with texts that are split at spaces. Returns its output."""
    words = [word for x in arguments for word in (x.split() if isinstance(x, str) else [x])]
    command = ["ffmpeg", "-v", "error", "-y", *words]
    result = subprocess.run(command, input=content, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def made(path, *arguments):
    ffmpeg(*arguments, path)
    return path


def filmed(path, frames, options="", rate=10):
    """A video of uint8 RGB frames."""
    frames = np.stack(frames)
    given = f"-f rawvideo -pix_fmt rgb24 -s {frames.shape[2]}x{frames.shape[1]} -r {rate} -i -"
    ffmpeg(given, options, "-pix_fmt yuv420p -crf 12", path, content=frames.tobytes())
    return path


def probed(path, *sections):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", *sections]
    result = subprocess.run([*command, path], capture_output=True, check=True)
    assert result.stderr == b""
    return json.loads(result.stdout)


def times_of(path):
    frames = probed(path, "-show_frames", "-select_streams", "v")["frames"]
    return np.array([float(frame["best_effort_timestamp_time"]) for frame in frames])


def played(path, size, decoder=""):
    """uint8 [frames, height, width, 4], as ffmpeg shows them."""
    scale = f"-vf scale={size[0]}:{size[1]} -fps_mode passthrough"
    content = ffmpeg(decoder, "-i", path, scale, "-f rawvideo -pix_fmt rgba -")
    return np.frombuffer(content, np.uint8).reshape(-1, size[1], size[0], 4)


def beep_time(path):
    """When the sound starts, in seconds after the first frame."""
    track = "-map 0:a:0 -af aresample=8000:async=1:min_hard_comp=0.001:first_pts=0 -ac 1"
    levels = np.frombuffer(ffmpeg("-copyts -i", path, track, "-f s16le -"), np.int16)
    return np.argmax(np.abs(levels) > 8000) / 8000 - times_of(path)[0]
