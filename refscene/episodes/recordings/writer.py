"""Write one episode's files from another thread."""

import json
import queue
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from refscene.episodes.recordings.reader import IMAGES, TABLES, frame_folder
from refscene.episodes.recordings.tables import Tables
from refscene.episodes.simulation.observer_configs import Observation
from refscene.render.video import Video
from refscene.scene.values import Array

_PREVIEW_HEIGHT = 240
_JPEG_QUALITY = 95
_MOST_DEPTH_MM = 2**16 - 1


class Backlog:
    """A queue of calls that one background thread makes in order.

    When the queue is full the caller waits, so nothing is dropped and memory is bounded.
    """

    def __init__(self, size: int) -> None:
        self._queue: queue.Queue[Callable[[], None] | None] = queue.Queue(size)
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while work := self._queue.get():
            try:
                if not self._error:
                    work()
            except Exception as error:
                self._error = error

    def put(self, work: Callable[[], None]) -> None:
        """Queue a call, or raise the error of an earlier one."""
        if self._error:
            raise self._error
        self._queue.put(work)

    def close(self) -> None:
        """Wait for the queued calls to finish, and raise the first error among them."""
        self._queue.put(None)
        self._thread.join()
        if self._error:
            raise self._error


class Files:
    """The open files of an episode that is being recorded.

    Args:
        folder: The episode's folder, which must not exist yet.
        fps: The videos' frame rate.
        products: The optional outputs, as in the recorder's `postprocess_list`.
        cameras: The names of the cameras that record images.
    """

    def __init__(self, folder: Path, fps: int, products: Collection[str], cameras: tuple[str, ...]) -> None:
        folder.mkdir()
        self._folder, self._fps, self._products, self._cameras = folder, fps, products, cameras
        self._open, self._videos = ExitStack(), dict[str, Video]()
        self.tables = self._open.enter_context(closing(Tables(folder / TABLES)))

    def frame(self, clock: Mapping[str, Any], observation: Observation) -> None:
        """Write one frame: its folder, its rows in the tables and its images in the videos. `clock` has its times."""
        folder = self._folder / frame_folder(clock["number"])
        folder.mkdir()
        self.tables.add("frames", clock)
        state, pictures = dict(clock), []
        for group, members in observation.items():
            for name, fields in members.items():
                images = {kind: value for kind, value in fields.items() if group == "sensor" and kind in IMAGES}
                small = {key: value for key, value in fields.items() if key not in images}
                self.tables.add(f"observations/{group}/{name}", small)
                state.setdefault(group, {})[name] = {key: np.asarray(value).tolist() for key, value in small.items()}
                if images:
                    self._images(clock["number"], name, images)
                if "rgb" in images:
                    pictures.append(images["rgb"])
        (folder / "state.json").write_text(json.dumps(state))
        if "preview_video" in self._products:
            self._video("preview.mp4").add(np.hstack(list(map(_thumbnail, pictures))))

    def _images(self, number: int, camera: str, images: Mapping[str, Array]) -> None:
        folder = self._folder / frame_folder(number, camera, self._cameras)
        folder.mkdir(exist_ok=True)
        for kind, image in images.items():
            if kind == "depth":
                np.save(folder / IMAGES[kind], image)
            else:
                Image.fromarray(image).save(folder / IMAGES[kind], quality=_JPEG_QUALITY, compress_level=1)
            if "hdf5" in self._products:
                self.tables.add_image(f"observations/sensor/{camera}/{kind}", image)
        if "png_depth" in self._products and "depth" in images:
            millimetres = np.round(1000 * images["depth"])
            millimetres[millimetres > _MOST_DEPTH_MM] = 0
            Image.fromarray(millimetres.astype(np.uint16)).save(folder / "depth.png", compress_level=1)
        if "video" in self._products and "rgb" in images:
            self._video(f"videos/{camera}.mp4").add(images["rgb"])

    def _video(self, name: str) -> Video:
        if name not in self._videos:
            self._videos[name] = self._open.enter_context(closing(Video(self._folder / name, self._fps)))
        return self._videos[name]

    def close(self) -> None:
        self._open.close()


def _thumbnail(rgb: Array) -> Array:
    width = max(1, round(rgb.shape[1] * _PREVIEW_HEIGHT / rgb.shape[0]))
    return np.asarray(Image.fromarray(rgb).resize((width, _PREVIEW_HEIGHT), Image.Resampling.BILINEAR))
