"""Recordings as training data: for each frame, what was observed and the command that followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from refscene.episodes.config import CAMERA_FIELDS
from refscene.episodes.recordings.reader import Hidden, Recording
from refscene.episodes.simulation.action_spaces import ActionKind, ActionSpace
from refscene.errors import SetError
from refscene.robot.model import Robot
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array
from refscene.storage.hashing import hash_data

Arms = tuple[Robot, dict[str, RobotPlacement]]


@dataclass(frozen=True)
class Demonstration:
    """A recording seen as a sequence of states, actions and rewards, with one row for each frame."""

    recording: Recording
    output_root: Path | None = None
    """The folder under which the run of the episode's scene was found, if it was."""
    kind: ActionKind = "joint"
    with_force: bool = False
    arms: Arms | None = None
    """The robot's model and where each robot stands, which poses and forces need."""

    def __len__(self) -> int:
        return len(self.recording.tables["frames/step"])

    @property
    def cameras(self) -> list[str]:
        """The names of the cameras that recorded colour images."""
        return [name for name, kinds in self.recording.manifest.images.items() if "rgb" in kinds]

    @property
    def names(self) -> list[str]:
        """The names of the entries of a flattened state."""
        return self._of_each_robot(self.recording.manifest.layout.names)

    @property
    def action_names(self) -> list[str]:
        """The names of the entries of a flattened action."""
        return self._of_each_robot(self._spaces[0].names)

    def _of_each_robot(self, names: list[str]) -> list[str]:
        robots = self.recording.manifest.robots
        return [f"{robot}/{name}" if len(robots) > 1 else name for robot in robots for name in names]

    @cached_property
    def _spaces(self) -> list[ActionSpace]:
        manifest, (robot, placements) = self.recording.manifest, self.arms or (None, {})
        return [
            ActionSpace(self.kind, self.with_force, manifest.layout, robot, placements.get(name))
            for name in manifest.robots
        ]

    @cached_property
    def states(self) -> Array:
        """The measured arm joints and gripper openings, shaped (frames, robots, entries)."""
        manifest, positions = self.recording.manifest, self.recording.at_frames("joint_positions")
        robots, joints = len(manifest.robots), len(manifest.layout.joint_names)
        return manifest.layout.vector(positions[:, : robots * joints].reshape(len(self), robots, joints))

    @cached_property
    def actions(self) -> Array:
        """The commands in force from each frame on, in SI units, shaped (frames, robots, entries)."""
        recording, firsts = self.recording, self.recording.tables["first_commands"]
        encoded = [
            space.encode(np.vstack([first, recording.commands_at_frames(name)]), recording.grip_forces_at_frames(name))
            for name, space, first in zip(recording.manifest.robots, self._spaces, firsts, strict=True)
        ]
        return np.stack(encoded, axis=1)

    @property
    def unit_actions(self) -> Array:
        """The actions as Gymnasium takes them: flat rows in [-1, 1]. A delta that is too large for that is refused."""
        units = np.hstack([space.to_unit(self.actions[:, index]) for index, space in enumerate(self._spaces)])
        for name, largest in zip(self.action_names, np.abs(units).max(axis=0), strict=True):
            if "delta_" in name and largest > 1 + 1e-6:
                raise SetError(
                    f"{self.recording.folder} has a {name} of {largest:.2g} times the most that an action can hold. "
                    "Record more frames a second, or export absolute actions."
                )
        return units.clip(-1, 1)

    @property
    def rewards(self) -> Array:
        """The reward of each frame: 1 at the last frame of a successful episode, and otherwise 0."""
        return np.append(np.zeros(len(self) - 1), float(self.recording.manifest.result.success))

    @property
    def extras(self) -> dict[str, Array]:
        """The tables that the observers of robots and objects recorded, by `<name>_<field>`, with flat rows."""
        tables = ((path.split("/"), table) for path, table in self.recording.tables.items())
        return {
            f"{parts[2]}_{parts[3]}": table.reshape(len(self), -1)
            for parts, table in tables
            if parts[:2] in (["observations", "robot"], ["observations", "object"]) and table.size
        }

    @property
    def shapes(self) -> dict[str, Any]:
        """The frame rate, robots and array shapes, which must be the same throughout a dataset."""
        manifest = self.recording.manifest
        return {
            "record_fps": manifest.record_fps,
            "robots": (manifest.robots, manifest.layout),
            "cameras": {camera: next(self.recording.images(camera)).shape for camera in self.cameras},
            "observers": {name: table.shape[1] for name, table in self.extras.items()},
        }

    @property
    def fingerprint(self) -> str:
        """A hash of the scene, the task, the cameras and the motion. Two recordings of the same episode share it."""
        manifest, tables = self.recording.manifest, self.recording.tables
        setting = manifest.model_dump(mode="json", include={"scene_id", *CAMERA_FIELDS})
        motion = (
            tables[name].tobytes() for name in ("states/joint_positions", "states/body_poses", "actions/dispatched")
        )
        return hash_data([setting, manifest.task["instruction"], [sha256(table).hexdigest() for table in motion]])

    @property
    def world_states(self) -> dict[str, Array]:
        """The whole simulation's state at each frame, by part, with flat rows."""
        recording = self.recording
        tables = {name: recording.at_frames(name) for name in ("joint_positions", "joint_velocities", "body_poses")}
        return {
            name: rows.reshape(len(self), -1)
            for name, rows in ({"time_s": recording.tables["frames/time_s"]} | tables).items()
        }

    def provenance(self, hidden: Hidden | None) -> dict[str, Any]:
        """Describe the episode's scene, policy and result for a dataset's index, with θ and the seed if given."""
        manifest = self.recording.manifest
        result = manifest.result.model_dump(include={"episode", "success", "score", "end_reason"})
        secrets = hidden.model_dump(include={"seed", "theta"}) if hidden else {}
        return {
            "scene_id": manifest.scene_id,
            "engine": manifest.engine,
            "policy": manifest.policy,
            "camera_renderer": manifest.camera_renderer,
            **result,
            **secrets,
        }


def require_exportable(recordings: Sequence[Recording]) -> None:
    """Raise a `SetError` unless the recordings are intact, have robots and agree in shape."""
    first = None
    for recording in (Recording(given.folder) for given in recordings):  # copies, so that no tables stay cached
        folder = recording.folder
        if changed := recording.changed_files():
            raise SetError(f"{folder / changed[0]} was changed or lost after it was recorded.")
        if not recording.manifest.robots:
            raise SetError(f"{folder} has no robot, and so no actions.")
        shapes = Demonstration(recording).shapes
        first = first or shapes
        if differing := [name for name in shapes if shapes[name] != first[name]]:
            raise SetError(
                f"{folder} and {recordings[0].folder} differ in their {differing[0]}: {shapes[differing[0]]}, and "
                f"{first[differing[0]]}. Export them apart."
            )
