"""Read a recording's measurements, and check that they are whole and belong to its manifest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refscene import extras
from refscene.episodes.recordings.reader import TABLES, Recording, RecordingManifest, binding
from refscene.errors import RunError
from refscene.scene.values import Array

_READ = (
    "first_commands",
    *(f"states/{name}" for name in ("step", "joint_positions", "joint_velocities", "body_poses")),
    *(f"actions/{name}" for name in ("step", "robot", "dispatched")),
    *(f"frames/{name}" for name in ("step", "video_time_s")),
)


@dataclass(frozen=True)
class ArmTrace:
    """One arm's measurements and commands through an episode. Each array has a row for each sample.

    Examples:
        ```python
        arm = trace.arms["left"]
        squeezing = arm.opening - arm.commanded_opening > 0.001
        height_m = arm.tcp[:, 2]
        ```
    """

    joints: Array
    """The measured angles of the arm's joints, without the fingers, in radians."""
    speeds: Array
    """The measured velocities of the arm's joints, in rad/s."""
    commands: Array
    """The commanded angles of the arm's joints that are in force from each sample on, in radians."""
    tcp: Array
    """The position of the tool centre point in the world frame, in metres."""
    opening: Array
    """The measured gap between the fingers, in metres."""
    opening_speed: Array
    """The rate at which the gap between the fingers widens, in m/s."""
    commanded_opening: Array
    """The commanded gap between the fingers, in metres."""


@dataclass(frozen=True)
class Trace:
    """The measurements of one recorded episode, as a `Plugin` is given them.

    A trace has a sample at each frame and at each action, and `len(trace)` counts them. It holds no contacts, and its
    tables say nothing of injected faults.

    Examples:
        ```python
        def states(self, trace: Trace) -> States:
            height_m = trace.pose("cube")[:, 2]
            falling = np.gradient(height_m, trace.time_s) < -0.4
            return States(phase="move", progress=np.round(height_m / 0.05), adverse=falling)
        ```
    """

    manifest: RecordingManifest
    """The recording's manifest, with its task, its result, and the names of its bodies, joints and robots."""
    tables: dict[str, Array]
    """The arrays that were read from `record.h5`, by their paths there, such as `states/body_poses`."""

    def __len__(self) -> int:
        return len(self.tables["states/step"])

    @cached_property
    def time_s(self) -> Array:
        """The simulation time of each sample, in seconds."""
        return self.tables["states/step"] / self.manifest.steps_per_second

    @cached_property
    def actions(self) -> Array:
        """The number of actions before each sample. The commands to several arms at one step are one action."""
        return np.searchsorted(self.action_steps, self.tables["states/step"])

    @cached_property
    def action_steps(self) -> Array:
        """The physics step of each action."""
        return np.unique(self.tables["actions/step"])

    @property
    def goal(self) -> dict[str, Any]:
        """The config of the task's first goal, as plain data."""
        return self.manifest.task["goals"][0]

    def pose(self, body: str) -> Array:
        """Return a body's pose at each sample, as rows of (x, y, z, qw, qx, qy, qz) in metres in the world frame.

        Args:
            body: One of `manifest.body_names`.
        """
        return self.tables["states/body_poses"][:, self.manifest.body_names.index(body)]

    def joint(self, name: str) -> Array:
        """Return a joint's position at each sample, in radians or, for a sliding joint, in metres.

        Args:
            name: One of `manifest.joint_names`.
        """
        return self.tables["states/joint_positions"][:, self.manifest.joint_names.index(name)]

    @cached_property
    def commands(self) -> Array:
        """The joint commands that are in force from each sample on, shaped (samples, robots, joints)."""
        tables, found = self.tables, []
        for index, first in enumerate(tables["first_commands"]):
            of_robot = tables["actions/robot"] == index
            rows = np.searchsorted(tables["actions/step"][of_robot], tables["states/step"], side="right")
            found.append(np.vstack([first, tables["actions/dispatched"][of_robot]])[rows])
        return np.stack(found, axis=1) if found else np.zeros((len(self), 0, 0))

    @cached_property
    def arms(self) -> dict[str, ArmTrace]:
        """The measurements and commands of each arm, by the name of its robot."""
        manifest, found = self.manifest, {}
        count, arm = len(manifest.layout.joint_names), manifest.layout.arm_joints
        for index, name in enumerate(manifest.robots):
            columns, hand = slice(index * count, (index + 1) * count), self.pose(f"{name}/{manifest.hand}")
            positions, speeds = (
                self.tables[f"states/joint_{kind}"][:, columns] for kind in ("positions", "velocities")
            )
            commands, across = self.commands[:, index], np.cross(hand[:, 4:], manifest.tcp_offset_m)
            tcp = hand[:, :3] + manifest.tcp_offset_m + 2 * (hand[:, 3:4] * across + np.cross(hand[:, 4:], across))
            gaps = (values[:, arm:].sum(axis=1) for values in (positions, speeds, commands))
            found[name] = ArmTrace(positions[:, :arm], speeds[:, :arm], commands[:, :arm], tcp, *gaps)
        return found


def read_trace(recording: Recording) -> Trace:
    """Read and check a recording's trace. A recording that is changed or damaged raises a `RunError` that says how."""
    extras.require("episodes", "Analysis")
    import h5py

    manifest = recording.manifest
    if TABLES not in manifest.files:
        raise RunError(f"Its manifest has no hash of {TABLES}.")
    if changed := recording.changed_files():
        raise RunError(f"{', '.join(changed)} was changed or lost after it was recorded.")
    try:
        with h5py.File(recording.folder / TABLES, locking=False) as file:
            bound, trace = file.attrs.get("binding"), Trace(manifest, {name: file[name][()] for name in _READ})
    except (OSError, KeyError, RuntimeError) as error:
        raise RunError(f"{TABLES} is damaged: {error}") from error
    if bound != (expected := binding(manifest.scene_id, manifest.split, manifest.result)):
        raise RunError(f"{TABLES} was recorded as '{bound}', and the manifest says '{expected}'.")
    for problem in _mismatches(trace):
        raise RunError(f"{TABLES} and the manifest do not match: {problem}.")
    return trace


def _mismatches(trace: Trace) -> Iterator[str]:
    """Describe each way in which the tables disagree with the manifest or with each other."""
    manifest, tables, result = trace.manifest, trace.tables, trace.manifest.result
    steps, joints = tables["states/step"], len(manifest.layout.joint_names)
    shapes = {
        "first_commands": (len(manifest.robots), joints),
        "states/joint_positions": (len(steps), len(manifest.joint_names)),
        "states/joint_velocities": (len(steps), len(manifest.joint_names)),
        "states/body_poses": (len(steps), len(manifest.body_names), 7),
        "actions/step": (result.actions,),
        "actions/robot": (result.actions,),
        "actions/dispatched": (result.actions, joints),
        "frames/video_time_s": tables["frames/step"].shape,
    }
    for name, shape in shapes.items():
        if tables[name].shape != shape:
            yield f"{name} has the shape {tables[name].shape}, not {shape}"
        if not np.isfinite(tables[name]).all():
            yield f"{name} is not finite"
    if not len(steps) or steps[0] or (np.diff(steps) <= 0).any() or steps[-1] != result.steps:
        yield f"its states do not run in order from step 0 to step {result.steps}"
    if (np.diff(tables["actions/step"]) < 0).any() or not np.isin(tables["actions/step"], steps).all():
        yield "its actions are out of order, or one has no state"
    frames, period = tables["frames/step"], manifest.steps_per_second / manifest.record_fps
    if (
        not np.isin(frames, steps).all()
        or (np.diff([*frames, result.steps]) > np.ceil(period)).any()
        or not len(frames)
    ):
        yield "frames are missing"
