"""Find and read recorded episodes. The guide to recordings describes their files."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from refscene import extras
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.world import Start
from refscene.episodes.tasks.results import EpisodeResult, Split
from refscene.errors import RunError
from refscene.render.frames import CameraRenderer
from refscene.render.settings import LookVariation
from refscene.scene.camera import Camera
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Array, Vec3
from refscene.storage.files import read_json, user_path
from refscene.storage.hashing import changed_files, hash_data

MANIFEST, TABLES, HIDDEN = "episode.json", "record.h5", "hidden.json"
FRAME_HASHES = "frames.json"
"""The file with the hash of each file in the frames' folders. A recording of version 0.1 has none."""
UNFINISHED = ".unfinished"
"""The suffix of an episode's folder while it is being written, which stays if its process is killed."""
_VERDICT_FIELDS = {"success", "score", "end_reason", "identity", "injected"}
IMAGES = {"rgb": "rgb.jpeg", "depth": "depth.npy", "mask": "mask.png"}
"""The file name of each kind of image in a frame's folder."""


class RecordingManifest(Stored):
    """The description of a recorded episode, which is stored in its `episode.json`."""

    scene_id: str
    family: str
    engine: str
    policy: str | None
    """The stereotype of the policy that played the episode, if one did."""
    steps_per_second: int
    record_fps: int
    task: dict[str, Any]
    """The task's name, instruction and goals, how long the goals must hold, its time limit and its variation."""
    start: Start
    robots: tuple[str, ...]
    layout: JointLayout
    joint_names: tuple[str, ...]
    body_names: tuple[str, ...]
    observers: dict[str, dict[str, dict[str, Any]]]
    """The observers' constant data, such as joint limits, by group and name."""
    wrist_camera: Camera | None
    cameras: dict[str, Camera]
    """The fixed cameras that the config added to the scene's."""
    camera_renderer: CameraRenderer = "flat"
    """What drew the frames. Version 0.1 did not say, and had only the flat look."""
    look_variation: LookVariation = LookVariation()
    limits_grip: bool = False
    """Whether the fingers' drives were kept below their force limit. Version 0.1 never did that."""
    images: dict[str, list[str]]
    """The kinds of image that were recorded, by camera."""
    split: Split | None = None
    hand: str | None = None
    """The name of the robot's hand link."""
    tcp_offset_m: Vec3 = (0.0, 0.0, 0.0)
    """The position of the tool centre point in the hand's frame."""
    result: EpisodeResult
    files: Hashes
    """The hashes of the recording's other files, of which `frames.json` has those of the frames' folders."""


class Hidden(Stored):
    """The scene's seed and θ, which are stored in `hidden.json` only if the recorder is asked for them."""

    seed: int
    theta: dict[str, float]


def binding(scene_id: str, split: str | None, result: EpisodeResult) -> str:
    """Return the text that ties a `record.h5` to its scene, episode, split and verdict.

    It is stored as an attribute of the file, which therefore cannot pass for another episode's or take its verdict.
    """
    verdict = hash_data(result.model_dump(mode="json", include=_VERDICT_FIELDS))[:16]
    return f"{scene_id} {result.episode} {split or 'unassigned'} {verdict}"


def frame_folder(number: int, camera: str | None = None, cameras: tuple[str, ...] = ()) -> Path:
    """Return the relative folder of a frame, or of one camera's images in that frame.

    The first of `cameras` keeps its images in the frame's folder, and each other camera in a subfolder.
    """
    return Path(f"{number:06d}", camera if camera and camera != cameras[0] else "")


@dataclass(frozen=True)
class Recording:
    """One recorded episode. Its files are read when they are first needed.

    `load_recording` and `find_recordings` return these.

    Examples:
        ```python
        from refscene.episodes import find_recordings

        recording = find_recordings("outputs/recordings")[0]
        print(recording.manifest.result.success)
        joint_positions = recording.at_frames("joint_positions")
        commands = recording.commands_at_frames("robot")
        first_image = next(recording.images("wrist_cam"))
        ```
    """

    folder: Path
    """The episode's folder, which holds `episode.json` and `record.h5`."""

    @cached_property
    def manifest(self) -> RecordingManifest:
        """The episode's description: its scene, task, start, names of joints and bodies, cameras and result."""
        return RecordingManifest.read(self.folder / MANIFEST)

    @property
    def hidden(self) -> Hidden | None:
        """The scene's `seed` and `theta`, or None unless the episode was recorded with `record_theta`."""
        return Hidden.read(self.folder / HIDDEN) if HIDDEN in self.manifest.files else None

    def changed_files(self) -> list[str]:
        """List the files that are missing or do not match their hashes. A frame is checked when it is read."""
        return changed_files(self.folder, self.manifest.files)

    @cached_property
    def tables(self) -> dict[str, Array]:
        """Every table of `record.h5` except the images, by its path, such as `actions/dispatched`.

        Raises:
            RunError: The file is missing or damaged.
        """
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
        if absent := [name for name in _REQUIRED_TABLES if name not in found]:
            raise RunError(f"{self.folder / TABLES} is damaged: it has no {absent[0]}.")
        return found

    @property
    def grip_forces(self) -> Array:
        """The grip force that each row of `actions/` asked for, in newtons, or NaN where it asked for none."""
        return self.tables.get("actions/requested_grip_force", np.full(len(self.tables["actions/step"]), np.nan))

    def images(self, camera: str, kind: str = "rgb", frames: list[int] | None = None) -> Iterator[Array]:
        """Yield a camera's images, one frame at a time.

        They come from `record.h5` if they are there, which is lossless, and otherwise from the frames' folders.

        Args:
            camera: The camera's name.
            kind: "rgb" for sRGB bytes, "depth" for metres along the camera's axis, or "mask" for a segmentation.
            frames: The indices of the frames to read, from 0. By default all are read.

        Raises:
            RunError: The camera has no images of that kind, or some cannot be read or were changed.
        """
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
            shapes = set()
            for number in map(numbers.__getitem__, rows):
                name = (frame_folder(number, camera, tuple(cameras)) / IMAGES[kind]).as_posix()
                data = (self.folder / name).read_bytes()
                image = np.load(io.BytesIO(data)) if kind == "depth" else np.asarray(Image.open(io.BytesIO(data)))
                shapes.add(image.shape)
                if len(shapes) > 1 or (self._frame_hashes and self._frame_hashes.get(name) != sha256(data).hexdigest()):
                    raise RunError(f"{self.folder / name}, or a frame before it, was changed after it was recorded.")
                yield image
        except (OSError, ValueError, EOFError) as error:
            raise RunError(f"{self.folder} lacks some {kind} of {camera}: {error}") from error

    @cached_property
    def _frame_hashes(self) -> Hashes:
        if (pinned := self.manifest.files.get(FRAME_HASHES)) and changed_files(self.folder, {FRAME_HASHES: pinned}):
            raise RunError(f"{self.folder / FRAME_HASHES} was changed or lost after it was recorded.")
        return read_json(self.folder / FRAME_HASHES) if pinned else {}

    def at_frames(self, name: str) -> Array:
        """Return a table of the simulation's state, with one row for each frame.

        Args:
            name: The table's name under `states/`: "joint_positions", "joint_velocities", "body_poses" or "step".
        """
        return self.tables[f"states/{name}"][np.searchsorted(self.tables["states/step"], self.tables["frames/step"])]

    def commands_at_frames(self, robot: str) -> Array:
        """Return the joint targets in force from each frame on, which are the policy's response to that frame.

        Args:
            robot: The robot's name.

        Returns:
            An array shaped (frames, joints), in radians or metres, in the order of `manifest.layout.joint_names`.
        """
        tables, index = self.tables, self.manifest.robots.index(robot)
        robot_rows = tables["actions/robot"] == index
        commands = np.vstack([tables["first_commands"][index], tables["actions/dispatched"][robot_rows]])
        return commands[np.searchsorted(tables["actions/step"][robot_rows], tables["frames/step"], side="right")]

    def grip_forces_at_frames(self, robot: str) -> Array:
        """Return the grip force in force from each frame on, in newtons. It is 0 while the fingers follow targets.

        Args:
            robot: The robot's name.
        """
        tables, fingers = self.tables, self.tables["actions/requested"][:, self.manifest.layout.arm_joints :]
        rows = (tables["actions/robot"] == self.manifest.robots.index(robot)) & ~np.isnan(fingers).all(axis=1)
        forces = np.append(0.0, np.nan_to_num(self.grip_forces[rows]))
        return forces[np.searchsorted(tables["actions/step"][rows], tables["frames/step"], side="right")]


_REQUIRED_TABLES = (
    "first_commands",
    *(f"frames/{name}" for name in ("number", "step", "time_s", "video_time_s", "video_offset_s")),
    *(f"states/{name}" for name in ("step", "joint_positions", "joint_velocities", "body_poses")),
    *(f"actions/{name}" for name in ("step", "robot", "requested", "requested_ee_pose", "dispatched", "measured")),
)


def _is_image(name: str) -> bool:
    return name.rpartition("/")[2] in IMAGES


def load_recording(path: str | Path) -> Recording:
    """Open one recorded episode.

    Args:
        path: The episode's folder, or its `record.h5` or `episode.json`.

    Raises:
        RunError: The path is not a recorded episode, or the episode never finished.

    Examples:
        ```python
        import refscene
        from refscene.episodes import load_recording

        take = refscene.run_episodes(refscene.load_config("seed=7", "extension=record"))
        recording = load_recording(take.recording_folders[0] / "episode_000000")
        print(recording.tables["frames/time_s"])
        ```
    """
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
    """List the finished episodes at or under a path, in the order of their folders' names.

    Args:
        path: A folder to search at any depth, or one episode.

    Raises:
        RunError: The path does not exist, or is a file that is not a recorded episode's.

    Examples:
        ```python
        from refscene.episodes import find_recordings

        recordings = find_recordings("outputs/recordings")
        successes = [recording for recording in recordings if recording.manifest.result.success]
        ```
    """
    folder = user_path(path)
    if not folder.exists():
        raise RunError(f"{path} does not exist.")
    if (folder / MANIFEST).is_file() or not folder.is_dir():
        return [load_recording(folder)]
    below = (child for child in sorted(folder.iterdir()) if child.is_dir() and not child.name.endswith(UNFINISHED))
    return [recording for child in below for recording in find_recordings(child)]
