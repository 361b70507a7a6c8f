"""Write H.264 video, a frame at a time."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from refscene.scene.values import Array


class Video:
    """An MP4 file that is being written. The first frame sets its size.

    A `bare` file does not name the libraries that wrote it, and has its index first, so that it plays as it loads.
    """

    def __init__(self, path: Path, fps: int, keyframe_every: int | None = None, *, bare: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = {"fflags": "+bitexact", "movflags": "+faststart"} if bare else {}
        self._file = av.open(str(path), "w", format="mp4", container_options=flags)
        self._bare = bare
        options = {"preset": "veryfast", "crf": "22" if bare else "18", "g": str(keyframe_every or fps)}
        self._stream: Any = self._file.add_stream("libx264", rate=Fraction(fps), options=options)
        self._stream.pix_fmt, self._stream.thread_count = "yuv420p", 1
        self._started = False

    def add(self, rgb: Array) -> None:
        rgb = even(rgb)
        if not self._started:
            (self._stream.height, self._stream.width, _), self._started = rgb.shape, True
        self._write(av.VideoFrame.from_ndarray(rgb, format="rgb24"))

    def close(self) -> None:
        if self._started:
            self._write(None)
        self._file.close()

    def _write(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            if self._bare:  # units of type 6 hold the encoder's name and settings
                self._file.mux(av.BitStreamFilterContext("filter_units=remove_types=6", self._stream).filter(packet))
            else:
                self._file.mux(packet)


def even(rgb: Array) -> Array:
    """Pad an image to the even sides that H.264 needs, by repeating its last row or column."""
    height, width, _ = rgb.shape
    return np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), "edge") if height % 2 or width % 2 else rgb
