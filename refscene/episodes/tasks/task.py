"""An episode's task: where it starts, what is asked, and the judge of it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from refscene.episodes.policies.policy import AnyPolicy
from refscene.episodes.simulation.world import Start, World
from refscene.episodes.stereotype import model_of
from refscene.episodes.tasks.goals import AnyGoal, Goal
from refscene.errors import ConfigError
from refscene.scene.pose import Pose
from refscene.scene.theta import Streams
from refscene.scene.values import Count, Duration, Frozen, NonNegative, Number, Range, tidy

_JUDGE_HZ = 20
_MOST_WITHOUT_SUCCESS = 99.0


class Variation(Frozen):
    """Each is the most by which a uniform draw changes the saved scene."""

    arm_rad: Annotated[NonNegative, Field(le=1)] = 0.03
    objects_m: Annotated[NonNegative, Field(le=1)] = 0.0
    """Of each free body, along x and along y."""
    objects_yaw_deg: Annotated[NonNegative, Field(le=180)] = 0.0
    stream: Count = 0
    """Another number gives other starts."""

    def start(self, world: World, episode: int) -> Start:
        """It depends on the episode's number, and not on θ, the seed, the engine or what ran before."""
        random = Streams(self.stream).named(f"episode {episode}")
        joints, poses, robot = dict[str, float](), {}, world.robot
        for name, placement in world.robots.items():
            arm = np.clip(
                placement.home + self.arm_rad * random.uniform(-1, 1, len(robot.arm)), robot.lower, robot.upper
            )
            joints |= dict(zip((f"{name}/{joint.name}" for joint in robot.arm), tidy(arm, 6), strict=True))
        for name in world.labelled.free_bodies:
            x, y, yaw = random.uniform(-1, 1, 3) * (self.objects_m, self.objects_m, self.objects_yaw_deg)
            saved = world.labelled.scene.body(world.labelled.names.get(name, name)).pose
            turned = Pose.at(np.add(saved.position, (x, y, 0)), yaw).matrix()
            poses[name] = Pose.from_matrix(turned @ Pose(orientation=saved.orientation).matrix())
        return Start(
            joints=joints if self.arm_rad else {}, poses=poses if self.objects_m or self.objects_yaw_deg else {}
        )


class Surface(Frozen):
    """The level top that the robots work on. It is public, as a cell's calibration is."""

    height: Number
    x: Range
    y: Range


class Task(Frozen):
    name: str = ""
    """It chooses the plugin that analyses its recordings."""
    instruction: str = ""
    goals: tuple[AnyGoal, ...] = ()
    hold_s: Annotated[NonNegative, Field(le=600)] = 0.5
    """How long all the goals must hold together."""
    variation: Variation = Variation()
    expert: AnyPolicy | None = None
    timeout_s: Duration = 20.0
    action_hz: Annotated[int, Field(strict=True, ge=1)] = 20
    surface: Surface | None = None


class Judge:
    """It looks at its own rate, so a verdict does not depend on how often a policy acts or a recorder samples."""

    def __init__(self, task: Task, world: World) -> None:
        self._world, self.period = world, max(1, world.steps_per_second // _JUDGE_HZ)
        self.hold_steps = round(task.hold_s * world.steps_per_second)
        names = [goal.name or f"{goal.stereotype}_{number}" for number, goal in enumerate(task.goals, start=1)]
        if len(set(names)) < len(names):
            raise ConfigError(f"Two goals have one name: {', '.join(names)}.")
        self.goals: dict[str, Goal] = {n: model_of(g)(g, world) for n, g in zip(names, task.goals, strict=True)}

    def begin(self) -> None:
        self._since: int | None = None
        for goal in self.goals.values():
            goal.begin()
        self.look()

    def look(self) -> None:
        self.held = {name: bool(goal.holds()) for name, goal in self.goals.items()}
        if not (self.held and all(self.held.values())):
            self._since = None
        elif self._since is None:
            self._since = self._world.steps
        self.success = self._since is not None and self._world.steps - self._since >= self.hold_steps

    @property
    def score(self) -> float:
        """The mean progress of the goals, from 0 to 100. Only success gives 100."""
        if self.success or not self.goals:
            return 100.0 * self.success
        parts = [1.0 if self.held[name] else min(max(goal.progress(), 0), 1) for name, goal in self.goals.items()]
        return min(round(100 * sum(parts) / len(parts), 1), _MOST_WITHOUT_SUCCESS)
