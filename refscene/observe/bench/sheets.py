"""What an agent is told about the bench: `videos.json` and `lab.json`. Nothing in them depends on θ."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from refscene.observe.bench.experiments import Experiment
from refscene.observe.pinhole import Pinhole
from refscene.observe.probes import Gauge
from refscene.scene.pose import Pose, axes_of_rpy, rotation, transform
from refscene.scene.stored import Stored
from refscene.scene.values import Array, Frozen, Name, Vec3

DOT_PX = 3.5
"""The radius of the dot that marks a point in a clip."""


class BenchBody(Frozen):
    """A free body, as it rests on the bench."""

    surface: Name
    """The label of what the body stands on in the scene, whose friction and restitution the bench has."""
    position: Vec3
    orientation: tuple[float, float, float, float]

    def matrix(self) -> Array:
        return Pose(position=self.position, orientation=self.orientation).matrix()

    def start(self, experiment: Experiment) -> Array:
        """Return the body's pose as an experiment begins, as a 4×4 matrix."""
        if experiment.kind == "toss":
            return transform(
                experiment.start, axes_of_rpy(0, 0, np.radians(experiment.yaw_deg)) @ self.matrix()[:3, :3]
            )
        return transform((0, 0, getattr(experiment, "height", 0.0))) @ self.matrix()


class BenchJoint(Frozen):
    """A joint, with a point on its axis and that axis's direction in the text's frame."""

    kind: Literal["prismatic", "revolute"]
    moves: Name
    origin: Vec3
    axis: Vec3
    is_alone: bool
    """Whether the joint hangs from something fixed, and carries only the body that it `moves`."""

    def carrying(self, points: Array, positions: Array) -> Array:
        """Return where points of the moving body are at each position, shaped (positions, points, 3)."""
        points, along = np.atleast_2d(points), np.outer(positions, self.axis)
        if self.kind == "prismatic":
            return points + along[:, None]
        halves = np.asarray(positions)[:, None] / 2
        turns = rotation(np.hstack([np.cos(halves), np.sin(halves) * self.axis])).as_matrix()
        return (points - self.origin) @ turns.mT + self.origin


class BenchSheet(Stored):
    """What the two sheets share."""

    about: str
    methods: dict[str, str]
    engine: Name
    steps_per_second: int
    gravity: float
    bodies: dict[Name, BenchBody]
    joints: dict[Name, BenchJoint]


class Clip(Frozen):
    """One filmed experiment."""

    experiment: Experiment
    camera: Pinhole
    """The camera, whose `image` is the path of the MP4 file."""
    fps: int
    marker: Vec3
    """The point that the dot marks: in a free body's own frame, or in the text's frame with a joint at zero."""
    frames: str
    """The path of the picture that shows some of the frames with their times."""

    @property
    def count(self) -> int:
        """The number of frames."""
        return len(self.experiment.times(self.fps))


class VideoSheet(BenchSheet):
    """The contents of `videos.json`."""

    clips: dict[str, Clip]


@dataclass(frozen=True)
class Videos:
    """A scene's clips before they are written: their sheet, and the contents of their files by path."""

    sheet: VideoSheet
    files: dict[str, bytes]
    is_finite: bool


class BodyBounds(Frozen):
    """How a free body may be pushed."""

    low: Vec3
    high: Vec3
    """The corners of the box in the body's own frame within which a pushed point must lie."""
    max_force: float


class LabSheet(BenchSheet):
    """The contents of `lab.json`."""

    budget: int
    """The number of experiments that may be made."""
    gauge: Gauge
    width_px: int
    """The width of a frame."""
    bounds: dict[Name, BodyBounds]
    max_effort: dict[Name, float]
    """The largest force or torque that may drive each joint."""
