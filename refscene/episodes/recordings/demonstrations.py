"""Recordings as learners want them: for each frame, what was observed and the command that followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refscene.episodes.recordings.reader import Recording
from refscene.errors import SetError
from refscene.scene.values import Array


@dataclass(frozen=True)
class Demonstration:
    recording: Recording

    def __len__(self) -> int:
        return len(self.recording.tables["frames/step"])

    @property
    def cameras(self) -> list[str]:
        return [name for name, kinds in self.recording.manifest.images.items() if "rgb" in kinds]

    @property
    def names(self) -> list[str]:
        """Of the entries of a state or an action."""
        robots, names = self.recording.manifest.robots, self.recording.manifest.layout.names
        return [f"{robot}/{name}" if len(robots) > 1 else name for robot in robots for name in names]

    @cached_property
    def states(self) -> Array:
        """Shaped (frames, robots, entries), as the actions are."""
        manifest, positions = self.recording.manifest, self.recording.at_frames("joint_positions")
        robots, joints = len(manifest.robots), len(manifest.layout.joint_names)
        return manifest.layout.vector(positions[:, : robots * joints].reshape(len(self), robots, joints))

    @cached_property
    def actions(self) -> Array:
        manifest = self.recording.manifest
        return manifest.layout.vector(np.stack(list(map(self.recording.commands_at_frames, manifest.robots)), axis=1))

    @property
    def rewards(self) -> Array:
        return np.append(np.zeros(len(self) - 1), float(self.recording.manifest.result.success))

    @property
    def extras(self) -> dict[str, Array]:
        """What the observers of robots and objects recorded, by `name_field`. Each row is flat."""
        tables = ((path.split("/"), table) for path, table in self.recording.tables.items())
        return {
            f"{parts[2]}_{parts[3]}": table.reshape(len(self), -1)
            for parts, table in tables
            if parts[:2] in (["observations", "robot"], ["observations", "object"]) and table.size
        }

    @property
    def shapes(self) -> dict[str, Any]:
        """What must be alike throughout a dataset."""
        manifest = self.recording.manifest
        return {
            "record_fps": manifest.record_fps,
            "robots": (manifest.robots, manifest.layout),
            "cameras": {camera: next(self.recording.images(camera)).shape for camera in self.cameras},
            "observers": {name: table.shape[1] for name, table in self.extras.items()},
        }

    def provenance(self, with_theta: bool) -> dict[str, Any]:
        manifest, hidden = self.recording.manifest, self.recording.hidden if with_theta else None
        result = manifest.result.model_dump(include={"episode", "success", "score", "end_reason"})
        secrets = hidden.model_dump(include={"seed", "theta"}) if hidden else {}
        return {
            "scene_id": manifest.scene_id,
            "engine": manifest.engine,
            "policy": manifest.policy,
            **result,
            **secrets,
        }


def require_exportable(recordings: Sequence[Recording], with_theta: bool) -> None:
    first = None
    for recording in (Recording(own.folder) for own in recordings):  # copies, which keep no tables afterwards
        folder = recording.folder
        if changed := recording.changed_files():
            raise SetError(f"{folder / changed[0]} was changed or lost after it was recorded.")
        if not recording.manifest.robots:
            raise SetError(f"{folder} has no robot, and so no actions.")
        if with_theta and not recording.hidden:
            raise SetError(f"{folder} has no θ. Record with record_theta=true, or leave out --with-theta.")
        shapes = Demonstration(recording).shapes
        first = first or shapes
        if other := [name for name in shapes if shapes[name] != first[name]]:
            raise SetError(
                f"{folder} and {recordings[0].folder} differ in their {other[0]}: {shapes[other[0]]}, and "
                f"{first[other[0]]}. Export them apart."
            )
