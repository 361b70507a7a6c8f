"""Stored motion, with a row for each step of the physics."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refscene.episodes.recordings.reader import Recording
from refscene.observe.labelled import LabelledScene
from refscene.scene.values import Array


@dataclass(frozen=True)
class Track:
    """A stored motion that the viewer can play: joint positions, free bodies' poses and a phase for each step."""

    title: str
    joint_names: list[str]
    positions: Array
    free_bodies: list[str]
    poses: Array
    phases: list[str]

    @classmethod
    def of_rollout(cls, path: Path) -> "Track":
        """Read a rollout that a run stored as `rollout_<engine>.npz`."""
        title = f"the rollout that {path.stem.removeprefix('rollout_')} stored"
        with np.load(path) as stored:
            joints, bodies, phases = (stored[name].tolist() for name in ("joint_names", "free_bodies", "phase"))
            return cls(title, joints, stored["q"], bodies, stored["free_poses"], phases)

    @classmethod
    def of_recording(cls, recording: Recording, labelled: LabelledScene) -> "Track":
        """Make the track of a recorded episode, in which each recorded state is held until the next."""
        manifest, tables, result = recording.manifest, recording.tables, recording.manifest.result
        rows = np.searchsorted(tables["states/step"], np.arange(result.steps + 1), side="right") - 1
        free = [manifest.body_names.index(name) for name in labelled.free_bodies]
        return cls(
            f"episode {result.episode}, which ended by {result.end_reason}",
            [labelled.names.get(name, name) for name in manifest.joint_names],
            tables["states/joint_positions"][rows],
            [labelled.names.get(name, name) for name in labelled.free_bodies],
            tables["states/body_poses"][:, free][rows],
            [""] * len(rows),
        )
