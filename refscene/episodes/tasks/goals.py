"""What must hold for an episode to succeed."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import SerializeAsAny, model_validator

from refscene.episodes.simulation.world import World
from refscene.episodes.stereotype import Stereotyped, by_stereotype, register_config, register_model
from refscene.errors import ConfigError
from refscene.scene.pose import apply, matrix_of, turn_deg
from refscene.scene.values import Array, Frozen, Number, Positive, Vec3

_SUNK_M = 0.01
"""How far below the other's top an object may reach and still be on it."""


class GoalConfig(Stereotyped):
    kind = "goal"
    name: str = ""
    description: str = ""


AnyGoal = Annotated[SerializeAsAny[GoalConfig], by_stereotype("goal")]


class Goal(ABC):
    kind: ClassVar[str] = "goal"

    def __init__(self, config: Any, world: World) -> None:
        self.config, self.world = config, world

    def begin(self) -> None:  # noqa: B027
        """At time zero of each episode."""

    @abstractmethod
    def holds(self) -> bool: ...

    def progress(self) -> float:
        """From 0 to 1, while it does not hold."""
        return 0.0


def _closed(left: float, at_start: float) -> float:
    return max(0.0, 1 - left / at_start) if at_start > 0 else 0.0


PoseSource = Literal["ee", "spawnable", "start", "fixed"]


class PoseParams(Frozen):
    robot_name: str | None = None
    spawnable_name: str | None = None
    position: Vec3 | None = None
    orientation: tuple[Number, Number, Number, Number] = (1.0, 0.0, 0.0, 0.0)
    offset: Vec3 = (0.0, 0.0, 0.0)
    """Along the world's axes."""


@register_config("pose")
class PoseGoalConfig(GoalConfig):
    pose_A_source: PoseSource
    pose_A_params: PoseParams
    pose_B_source: PoseSource
    pose_B_params: PoseParams
    position_tolerance: Positive
    orientation_tolerance_deg: Positive | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for side, (source, params) in zip("AB", self.sides, strict=True):
            wanted = {"ee": "robot_name", "fixed": "position"}.get(source, "spawnable_name")
            if [key for key in ("robot_name", "spawnable_name", "position") if getattr(params, key)] != [wanted]:
                raise ValueError(f"for the source {source}, pose_{side}_params names its pose by {wanted} alone")
            if not any(params.orientation):
                raise ValueError(f"pose_{side}_params.orientation cannot be zero")
        return self

    @property
    def sides(self) -> list[tuple[PoseSource, PoseParams]]:
        return [(self.pose_A_source, self.pose_A_params), (self.pose_B_source, self.pose_B_params)]


@register_model("pose")
class PoseGoal(Goal):
    config: PoseGoalConfig

    def __init__(self, config: PoseGoalConfig, world: World) -> None:
        super().__init__(config, world)
        for _, params in config.sides:
            for kind, name in (("robot", params.robot_name), ("spawnable", params.spawnable_name)):
                if name:
                    world.require(kind, name)

    def begin(self) -> None:
        self._starts = [self._read(params) for _, params in self.config.sides]
        self._first_gap_m = self._gaps()[0]

    def _read(self, params: PoseParams) -> Array:
        if params.position:
            pose = np.array([*params.position, *params.orientation])
        else:
            pose = (
                self.world.tcp(params.robot_name) if params.robot_name else self.world.pose(params.spawnable_name or "")
            )
        pose[:3] += params.offset
        return pose

    def _gaps(self) -> tuple[float, float]:
        """Beyond the tolerances, in metres and in degrees."""
        config = self.config
        a, b = (
            start if source == "start" else self._read(params)
            for start, (source, params) in zip(self._starts, config.sides, strict=True)
        )
        most_deg = config.orientation_tolerance_deg
        turn = float(turn_deg(a[3:], b[3:])) - most_deg if most_deg else 0.0
        return float(np.linalg.norm(a[:3] - b[:3])) - config.position_tolerance, turn

    def holds(self) -> bool:
        return all(gap <= 0 for gap in self._gaps())

    def progress(self) -> float:
        return _closed(max(self._gaps()[0], 0), self._first_gap_m)


@register_config("joint")
class JointGoalConfig(GoalConfig):
    joint_name: str
    at_least: Number | None = None
    at_most: Number | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most")
        return self


@register_model("joint")
class JointGoal(Goal):
    config: JointGoalConfig

    def __init__(self, config: JointGoalConfig, world: World) -> None:
        super().__init__(config, world)
        self._column = world.joint_names.index(world.require("joint", config.joint_name))

    def begin(self) -> None:
        self._first_gap = self._gap()

    def _gap(self) -> float:
        position, low, high = float(self.world.state.joint_positions[self._column]), *self._bounds
        return max(low - position, position - high)

    @property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.config.at_least, self.config.at_most
        return -np.inf if low is None else low, np.inf if high is None else high

    def holds(self) -> bool:
        return self._gap() <= 0

    def progress(self) -> float:
        return _closed(self._gap(), self._first_gap)


class _PlacedConfig(GoalConfig):
    object_A_name: str
    object_B_name: str
    rest_speed: Positive = 0.01
    """In m/s, of A against B."""


@register_config("on_top")
class OnTopGoalConfig(_PlacedConfig):
    pass


@register_config("inside")
class InsideGoalConfig(_PlacedConfig):
    pass


class _Placed(Goal):
    """A has been put down: it rests on B, and no robot touches it."""

    config: _PlacedConfig

    def __init__(self, config: _PlacedConfig, world: World) -> None:
        super().__init__(config, world)
        self._a, self._b = (world.require("object", name) for name in (config.object_A_name, config.object_B_name))
        if not world.objects[self._a].mass or self._a == self._b:
            raise ConfigError(f"The goal {config.stereotype} needs an object_A_name that moves, and another for B.")

    @abstractmethod
    def _is_there(self, center: Array, touched: set[str]) -> bool: ...

    def holds(self) -> bool:
        world, touched = self.world, self.world.touching(self._a)
        if not touched or not touched.isdisjoint(world.robots):
            return False
        center = apply(matrix_of(world.pose(self._a)), world.boxes[self._a].mean(axis=0))
        if not self._is_there(center, touched):
            return False
        return bool(np.linalg.norm((world.velocity(self._a) - world.velocity(self._b))[:3]) < self.config.rest_speed)


@register_model("on_top")
class OnTopGoal(_Placed):
    def _is_there(self, center: Array, touched: set[str]) -> bool:
        (lowest, _), (low, high) = (self.world.bounding_box(name) for name in (self._a, self._b))
        over = (low[:2] <= center[:2]).all() and (center[:2] <= high[:2]).all()
        return bool(self._b in touched and over and lowest[2] > high[2] - _SUNK_M)


@register_model("inside")
class InsideGoal(_Placed):
    """It may lie on other things that are in B."""

    def _is_there(self, center: Array, touched: set[str]) -> bool:
        within, (low, high) = (
            apply(np.linalg.inv(matrix_of(self.world.pose(self._b))), center),
            self.world.boxes[self._b],
        )
        supports = (name == self._b or self.world.objects[name].mass for name in touched)
        return bool((low < within).all() and (within < high).all() and any(supports))
