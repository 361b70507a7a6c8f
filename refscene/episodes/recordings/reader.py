"""A recorded episode, and how to read one. docs/recordings.md describes its files."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from refscene import extras
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.world import Start
from refscene.episodes.tasks.results import EpisodeResult, Split
from refscene.errors import RunError
from refscene.scene.camera import Camera
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Array, Vec3
from refscene.storage.files import user_path
from refscene.storage.hashing import changed_files, hash_data

MANIFEST, TABLES, HIDDEN = "episode.json", "record.h5", "hidden.json"
UNFINISHED = ".unfinished"
"""Ends the name of a folder that is still being written, or whose process was killed."""
_BOUND = {"success", "score", "end_reason", "identity", "injected"}
IMAGES = {"rgb": "rgb.jpeg", "depth": "depth.npy", "mask": "mask.png"}


class RecordingManifest(Stored):
    scene_id: str
    family: str
    engine: str
    policy: str | None
    steps_per_second: int
    record_fps: int
    task: dict[str, Any]
    """Its name, its instruction, its goals and how long they must hold."""
    start: Start
    robots: tuple[str, ...]
    layout: JointLayout
    joint_names: tuple[str, ...]
    body_names: tuple[str, ...]
    observers: dict[str, dict[str, dict[str, Any]]]
    """What never changes, by group and name."""
    wrist_camera: Camera | None
    cameras: dict[str, Camera]
    """Those that were added to the scene's."""
    images: dict[str, list[str]]
    """The kinds that each camera has."""
    split: Split | None = None
    hand: str | None = None
    tcp_offset_m: Vec3 = (0.0, 0.0, 0.0)
    result: EpisodeResult
    files: Hashes
    """All but the frames' folders."""


class Hidden(Stored):
    seed: int
    theta: dict[str, float]


def binding(scene_id: str, split: str | None, result: EpisodeResult) -> str:
    """An attribute of record.h5, by which it cannot pass for another episode's, or take another's verdict."""
    verdict = hash_data(result.model_dump(mode="json", include=_BOUND))[:16]
    return f"{scene_id} {result.episode} {split or 'unassigned'} {verdict}"


def frame_folder(number: int, camera: str | None = None, cameras: tuple[str, ...] = ()) -> Path:
    """The first camera's images lie in the frame's folder, and each other's in a folder of its own."""
    return Path(f"{number:06d}", camera if camera and camera != cameras[0] else "")


@dataclass(frozen=True)
class Recording:
    folder: Path

    @cached_property
    def manifest(self) -> RecordingManifest:
        return RecordingManifest.read(self.folder / MANIFEST)

    @property
    def hidden(self) -> Hidden | None:
        """Only if the recorder was asked for θ."""
        return Hidden.read(self.folder / HIDDEN) if HIDDEN in self.manifest.files else None

    def changed_files(self) -> list[str]:
        return changed_files(self.folder, self.manifest.files)

    @cached_property
    def tables(self) -> dict[str, Array]:
        """All of record.h5 but its images, by path."""
        extras.require("episodes", "A recording")
        import h5py

        found: dict[str, Array] = {}

        def read(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and not (name.startswith("observations/sensor/") and _is_image(name)):
                found[name] = item[()]

        try:
            with h5py.File(self.folder / TABLES, locking=False) as file:
                file.visititems(read)
        except (OSError, RuntimeError) as error:
            raise RunError(f"{self.folder / TABLES} is missing or damaged: {error}") from error
        if absent := [name for name in _ALWAYS if name not in found]:
            raise RunError(f"{self.folder / TABLES} is damaged: it has no {absent[0]}.")
        return found

    def images(self, camera: str, kind: str = "rgb", frames: list[int] | None = None) -> Iterator[Array]:
        """Of some frames or all: from record.h5 if they are there, which is exact, or else from their folders."""
        numbers, cameras = self.tables["frames/number"].tolist(), self.manifest.images
        rows = range(len(numbers)) if frames is None else frames
        import h5py

        if kind not in cameras.get(camera, ()):
            raise RunError(f"{self.folder} has no {kind} of '{camera}'. It has: {cameras}.")
        try:
            with h5py.File(self.folder / TABLES, locking=False) as file:
                if (name := f"observations/sensor/{camera}/{kind}") in file:
                    yield from map(file[name].__getitem__, rows)
                    return
            for number in map(numbers.__getitem__, rows):
                path = self.folder / frame_folder(number, camera, tuple(cameras)) / IMAGES[kind]
                yield np.load(path) if kind == "depth" else np.asarray(Image.open(io.BytesIO(path.read_bytes())))
        except (OSError, ValueError, EOFError) as error:
            raise RunError(f"{self.folder} lacks some {kind} of {camera}: {error}") from error

    def at_frames(self, name: str) -> Array:
        """A table of `states/`, with a row for each frame."""
        return self.tables[f"states/{name}"][np.searchsorted(self.tables["states/step"], self.tables["frames/step"])]

    def commands_at_frames(self, robot: str) -> Array:
        """The command that is in force from each frame on, which is what a policy made of that frame."""
        tables, index = self.tables, self.manifest.robots.index(robot)
        own = tables["actions/robot"] == index
        commands = np.vstack([tables["first_commands"][index], tables["actions/dispatched"][own]])
        return commands[np.searchsorted(tables["actions/step"][own], tables["frames/step"], side="right")]


_ALWAYS = (
    "first_commands",
    *(f"frames/{name}" for name in ("number", "step", "time_s", "video_time_s", "video_offset_s")),
    *(f"states/{name}" for name in ("step", "joint_positions", "joint_velocities", "body_poses")),
    *(f"actions/{name}" for name in ("step", "robot", "requested", "requested_ee_pose", "dispatched", "measured")),
)


def _is_image(name: str) -> bool:
    return name.rpartition("/")[2] in IMAGES


def load_recording(path: str | Path) -> Recording:
    """From its folder, or its record.h5."""
    folder = user_path(path)
    folder = folder.parent if folder.name in (TABLES, MANIFEST) else folder
    if folder.name.endswith(UNFINISHED):
        raise RunError(f"{folder} is an episode that never finished. Only its frames' folders are whole.")
    if not (folder / MANIFEST).is_file():
        below = find_recordings(folder) if folder.is_dir() else []
        hint = f" It holds {len(below)}, such as {below[0].folder}." if below else ""
        raise RunError(f"{path} is not a recorded episode: it has no {MANIFEST}.{hint}")
    return Recording(folder)


def find_recordings(path: str | Path) -> list[Recording]:
    """The finished episodes at or under a path, in order."""
    folder = user_path(path)
    if not folder.exists():
        raise RunError(f"{path} does not exist.")
    if (folder / MANIFEST).is_file() or not folder.is_dir():
        return [load_recording(folder)]
    below = (child for child in sorted(folder.iterdir()) if child.is_dir() and not child.name.endswith(UNFINISHED))
    return [recording for child in below for recording in find_recordings(child)]
