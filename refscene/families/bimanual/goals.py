"""The five tasks' goals. Each is judged by poses and contacts, and gives the process score."""

from itertools import pairwise

import numpy as np

from refscene.checks.bodies import tilt_deg
from refscene.episodes.simulation.world import World
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.goals import Goal, GoalConfig, OnTopGoal, OnTopGoalConfig
from refscene.scene.pose import apply, matrix_of
from refscene.scene.values import Array, Number, Positive, Size, Vec2

PEN_SCORES = (0, 10, 25, 40, 90)
"""The process score, in per cent, for each number of pens in the holder."""
LEAST_DEPTH_M = 0.04
"""How far below the holder's rim the lower end of an inserted pen must be."""
_AT_REST_M_S, _UPRIGHT_DEG, _AT_HOME_RAD = 0.01, 10.0, 0.1


class ObjectsConfig(GoalConfig):
    sizes: dict[str, Size]
    """The size of each object that the goal is about, by name. The order matters."""


class _Objects(Goal):
    def __init__(self, config: ObjectsConfig, world: World) -> None:
        super().__init__(config, world)
        self.names = [world.require("object", name) for name in config.sizes]

    def on_the_table(self, name: str) -> bool:
        """Say whether an object is at rest on the table, with no robot touching it."""
        touched = self.world.touching(name)
        free = "table" in touched and touched.isdisjoint(self.world.robots)
        return free and bool(np.linalg.norm(self.world.velocity(name)[:3]) < _AT_REST_M_S)


@register_config("lifted")
class LiftedConfig(ObjectsConfig):
    """The goal of lifting the first object by `height_m`, while no other ever moves by `others_m`."""

    height_m: Positive = 0.1
    others_m: Positive = 0.02


@register_model("lifted")
class Lifted(_Objects):
    config: LiftedConfig

    def begin(self) -> None:
        self._starts = [self.world.pose(name)[:3] for name in self.names]
        self._others_undisturbed = True

    def holds(self) -> bool:
        return self.progress() >= 1

    def progress(self) -> float:
        moved = np.array([self.world.pose(name)[:3] for name in self.names]) - self._starts
        self._others_undisturbed &= bool((np.linalg.norm(moved[1:], axis=1) < self.config.others_m).all())
        if self._others_undisturbed and self.world.gripping(self.names[0]):
            return float(moved[0, 2]) / self.config.height_m
        return 0.0


@register_config("in_area")
class InAreaConfig(ObjectsConfig):
    """The goal of having every object at rest on the table within a rectangle."""

    center: Vec2
    reach_m: tuple[Positive, Positive]
    """How far an object's centre may be from `center`, along x and along y."""
    heading_deg: Number = 0.0
    square_deg: Positive = 45.0
    """How far an object's sides may be turned from `heading_deg`."""

    def is_there(self, poses: Array) -> Array:
        """Say whether a pose, or each row of poses, is in the area and square to it. A cube may lie on any face."""
        w, x, y, z = np.moveaxis(poses[..., 3:], -1, 0)
        along = np.radians(self.heading_deg)
        rows = [
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        ]
        cosine = np.abs(np.cos(along) * np.array(rows[0]) + np.sin(along) * np.array(rows[1])).max(axis=0)
        near = (np.abs(poses[..., :2] - self.center) <= self.reach_m).all(axis=-1)
        return near & (cosine >= np.cos(np.radians(self.square_deg)) - 1e-6)


@register_model("in_area")
class InArea(_Objects):
    config: InAreaConfig

    def holds(self) -> bool:
        return self.progress() == 1

    def progress(self) -> float:
        there = self.config.is_there(np.array([self.world.pose(name) for name in self.names]))
        placed = [name for name, near in zip(self.names, there, strict=True) if near and self.on_the_table(name)]
        return len(placed) / len(self.names)


@register_config("stacked")
class StackedConfig(ObjectsConfig):
    """The goal of stacking the objects in order, with the first on the table."""


@register_model("stacked")
class Stacked(_Objects):
    def __init__(self, config: StackedConfig, world: World) -> None:
        super().__init__(config, world)
        pairs = (OnTopGoalConfig(object_A_name=upper, object_B_name=lower) for lower, upper in pairwise(self.names))
        self._levels = [OnTopGoal(pair, world) for pair in pairs]

    def holds(self) -> bool:
        return self.progress() == 1

    def progress(self) -> float:
        built = next((index for index, level in enumerate(self._levels) if not level.holds()), len(self._levels))
        return built / len(self._levels) if built and self.on_the_table(self.names[0]) else 0.0


@register_config("pens_in_holder")
class PensConfig(ObjectsConfig):
    """The goal of putting every pen into the holder, which is the last of the objects."""


@register_model("pens_in_holder")
class PensInHolder(_Objects):
    """A pen counts while it is in the holder, if the holder was off the table and in a hand when the pen went in."""

    def begin(self) -> None:
        self._went_in_fairly: dict[str, bool] = {}
        self._count = 0

    def _is_inside(self, pen: str) -> bool:
        world, holder = self.world, self.names[-1]
        frame = np.linalg.inv(matrix_of(world.pose(holder))) @ matrix_of(world.pose(pen))
        half, (low, high) = world.boxes[pen][1, 0], world.boxes[holder]
        ends = apply(frame, [(-half, 0, 0), (half, 0, 0)])
        lower, upper = ends[np.argsort(ends[:, 2])]
        deep = (low < lower).all() and (lower < high - (0, 0, LEAST_DEPTH_M)).all()
        return bool(deep and upper[2] > lower[2] + half)

    def holds(self) -> bool:
        world, (*pens, holder) = self.world, self.names
        inside = [pen for pen in pens if self._is_inside(pen)]
        in_hand = bool(world.gripping(holder)) and "table" not in world.touching(holder)
        self._went_in_fairly = {pen: self._went_in_fairly.get(pen, in_hand) for pen in inside}
        self._count = sum(fairly and not world.gripping(pen) for pen, fairly in self._went_in_fairly.items())
        if self._count < len(pens) or not self.on_the_table(holder) or tilt_deg(world.pose(holder)) > _UPRIGHT_DEG:
            return False
        joints = world.state.joint_positions
        return all(
            np.abs(joints[world.columns[name]][: len(arm.home)] - arm.home).max() < _AT_HOME_RAD
            for name, arm in world.robots.items()
        )

    def progress(self) -> float:
        return PEN_SCORES[min(self._count, len(PEN_SCORES) - 1)] / 100
