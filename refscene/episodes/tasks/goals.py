"""Goals: the conditions that must hold for an episode to succeed."""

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
"""How far below its support's top an object may reach and still count as on top of it."""


class GoalConfig(Stereotyped):
    """The base class of a goal's config, which is one entry of a task's or a benchmark's `goals`.

    Add your own fields in a subclass, and register it under the same stereotype as its `Goal`.

    Examples:
        ```python
        from refscene.episodes import GoalConfig, stereotype


        @stereotype.register_config("lifted")
        class LiftedConfig(GoalConfig):
            object_name: str
            rise_m: float = 0.1
        ```
    """

    kind = "goal"
    name: str = ""
    """The goal's key in results. By default it is the stereotype and the goal's position, such as `joint_1`."""
    description: str = ""
    """The goal in words. A benchmark that has its own goals and no instruction joins their descriptions into one."""


AnyGoal = Annotated[SerializeAsAny[GoalConfig], by_stereotype("goal")]
"""The type of a config field that holds any registered goal's config."""


class Goal(ABC):
    """The base class of a goal: a condition on the world that must hold for an episode to succeed.

    Implement `holds`, and register the class under the same stereotype as its `GoalConfig`. One instance serves every
    episode. It is made before anything is simulated, so read the world's starting state in `begin`.

    Args:
        config: The goal's config, which is kept as `self.config`.
        world: The simulated scene, which is kept as `self.world`.

    Examples:
        ```python
        from refscene.episodes import Goal, GoalConfig, stereotype


        @stereotype.register_config("lifted")
        class LiftedConfig(GoalConfig):
            object_name: str
            rise_m: float = 0.1


        @stereotype.register_model("lifted")
        class Lifted(Goal):
            def begin(self):
                self.start_m = self.world.pose(self.config.object_name)[2]

            def holds(self):
                return self.progress() >= 1

            def progress(self):
                return (self.world.pose(self.config.object_name)[2] - self.start_m) / self.config.rise_m
        ```
    """

    kind: ClassVar[str] = "goal"
    """The registry that the class belongs to. Subclasses leave it as it is."""

    def __init__(self, config: Any, world: World) -> None:
        self.config, self.world = config, world

    def begin(self) -> None:  # noqa: B027
        """Prepare for an episode. This is called at time zero, after the world has been reset."""

    def watch(self) -> None:  # noqa: B027
        """Take note of what must not be missed, such as a brief touch. This is called after every physics step."""

    @abstractmethod
    def holds(self) -> bool:
        """Return whether the goal holds at this moment. This is called about 20 times in a simulated second."""

    def progress(self) -> float:
        """Return how near the goal is, from 0 to 1, for the score of an episode in which it does not hold."""
        return 0.0


def _fraction_closed(gap: float, first_gap: float) -> float:
    """Return the fraction of the gap at time zero that has been closed since, and 0 if the gap has grown."""
    return max(0.0, 1 - gap / first_gap) if first_gap > 0 else 0.0


PoseSource = Literal["ee", "spawnable", "start", "fixed"]
"""Where a pose comes from: a tool centre point, a robot or an object, the same at time zero, or the config."""


class PoseParams(Frozen):
    """One pose of a `pose` goal. Its source decides which of `robot_name`, `spawnable_name` and `position` is set."""

    robot_name: str | None = None
    spawnable_name: str | None = None
    position: Vec3 | None = None
    orientation: tuple[Number, Number, Number, Number] = (1.0, 0.0, 0.0, 0.0)
    offset: Vec3 = (0.0, 0.0, 0.0)
    """A shift that is added to the position, in metres along the world's axes."""


@register_config("pose")
class PoseGoalConfig(GoalConfig):
    """The two poses of a `pose` goal, and how near they must be, in metres and optionally in degrees."""

    pose_A_source: PoseSource
    pose_A_params: PoseParams
    pose_B_source: PoseSource
    pose_B_params: PoseParams
    position_tolerance: Positive
    orientation_tolerance_deg: Positive | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for letter, (source, params) in zip("AB", self.pose_sources, strict=True):
            wanted = {"ee": "robot_name", "fixed": "position"}.get(source, "spawnable_name")
            if [key for key in ("robot_name", "spawnable_name", "position") if getattr(params, key)] != [wanted]:
                raise ValueError(f"for the source {source}, pose_{letter}_params names its pose by {wanted} alone")
            if not any(params.orientation):
                raise ValueError(f"pose_{letter}_params.orientation cannot be zero")
        return self

    @property
    def pose_sources(self) -> list[tuple[PoseSource, PoseParams]]:
        """The source and the parameters of pose A, and those of pose B."""
        return [(self.pose_A_source, self.pose_A_params), (self.pose_B_source, self.pose_B_params)]


@register_model("pose")
class PoseGoal(Goal):
    """A goal that holds while two poses are within the tolerances of each other."""

    config: PoseGoalConfig

    def __init__(self, config: PoseGoalConfig, world: World) -> None:
        super().__init__(config, world)
        for _, params in config.pose_sources:
            for kind, name in (("robot", params.robot_name), ("spawnable", params.spawnable_name)):
                if name:
                    world.require(kind, name)

    def begin(self) -> None:
        self._starts = [self._read(params) for _, params in self.config.pose_sources]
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
        """Return by how much the two poses exceed the tolerances, in metres and in degrees."""
        config = self.config
        a, b = (
            start if source == "start" else self._read(params)
            for start, (source, params) in zip(self._starts, config.pose_sources, strict=True)
        )
        tolerance_deg = config.orientation_tolerance_deg
        turn = float(turn_deg(a[3:], b[3:])) - tolerance_deg if tolerance_deg else 0.0
        return float(np.linalg.norm(a[:3] - b[:3])) - config.position_tolerance, turn

    def holds(self) -> bool:
        return all(gap <= 0 for gap in self._gaps())

    def progress(self) -> float:
        return _fraction_closed(max(self._gaps()[0], 0), self._first_gap_m)


@register_config("joint")
class JointGoalConfig(GoalConfig):
    """The joint of a `joint` goal, and its range in radians or metres."""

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
    """A goal that holds while a joint's position is in a range."""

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
        return _fraction_closed(self._gap(), self._first_gap)


class _PlacedConfig(GoalConfig):
    object_A_name: str
    object_B_name: str
    rest_speed: Positive = 0.01
    """The speed of object A relative to object B below which A is at rest, in m/s."""


@register_config("on_top")
class OnTopGoalConfig(_PlacedConfig):
    """The objects of an `on_top` goal: A must rest on top of B."""


@register_config("inside")
class InsideGoalConfig(_PlacedConfig):
    """The objects of an `inside` goal: A must rest inside B."""


class _Placed(Goal):
    """A goal that holds once object A has been put down at object B: A is at rest there, and no robot touches it."""

    config: _PlacedConfig

    def __init__(self, config: _PlacedConfig, world: World) -> None:
        super().__init__(config, world)
        self._a, self._b = (world.require("object", name) for name in (config.object_A_name, config.object_B_name))
        if not world.objects[self._a].mass or self._a == self._b:
            raise ConfigError(f"The goal {config.stereotype} needs an object_A_name that moves, and another for B.")

    @abstractmethod
    def _is_there(self, center: Array, touched: set[str]) -> bool:
        """Return whether A is in place, given its centre in the world frame and what it touches."""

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
    """A goal that holds while object A rests on object B, with its centre over B."""

    def _is_there(self, center: Array, touched: set[str]) -> bool:
        (lowest, _), (low, high) = (self.world.bounding_box(name) for name in (self._a, self._b))
        over = (low[:2] <= center[:2]).all() and (center[:2] <= high[:2]).all()
        return bool(self._b in touched and over and lowest[2] > high[2] - _SUNK_M)


@register_model("inside")
class InsideGoal(_Placed):
    """A goal that holds while object A rests with its centre in the box round B. A may lie on other things in B."""

    def _is_there(self, center: Array, touched: set[str]) -> bool:
        center_in_b = apply(np.linalg.inv(matrix_of(self.world.pose(self._b))), center)
        low, high = self.world.boxes[self._b]
        supports = (name == self._b or self.world.objects[name].mass for name in touched)
        return bool((low < center_in_b).all() and (center_in_b < high).all() and any(supports))
