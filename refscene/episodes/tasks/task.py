"""An episode's task: how it starts, what the policy must achieve, and the judge that decides whether it has."""

import math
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
from refscene.scene.values import Count, Frozen, Name, NonNegative, Number, Positive, Range, tidy

_TIMEOUT_S = 20.0
_JUDGE_HZ = 20
_MAX_SCORE_WITHOUT_SUCCESS = 99.0


class Variation(Frozen):
    """The random differences between the starts of a task's episodes.

    Each amount is the most by which a uniform draw changes the saved scene, in either direction.

    Examples:
        >>> from refscene import kit
        >>> variation = kit.Variation(objects_m=0.01, objects_yaw_deg=5.0)
        >>> variation.arm_rad
        0.03
    """

    arm_rad: Annotated[NonNegative, Field(le=1)] = 0.03
    """The largest offset of each arm joint from its home position, in radians."""
    objects_m: Annotated[NonNegative, Field(le=1)] = 0.0
    """The largest shift of each free body along the world's x and along its y, in metres."""
    objects_yaw_deg: Annotated[NonNegative, Field(le=180)] = 0.0
    """The largest turn of each free body about the vertical, in degrees."""
    stream: Count = 0
    """The number of the random stream that the starts are drawn from. Another number gives other starts."""
    by_scene: Annotated[bool, Field(strict=True)] = False
    """Whether the starts differ between scenes. They then follow from the layout, so twins still share them."""

    def start(self, world: World, episode: int) -> Start:
        """Draw the start of an episode.

        The draw depends on the episode's number, on `stream`, and with `by_scene` on where the scene's bodies stand.
        It does not depend on θ, the seed, the engine or what ran before.

        Args:
            world: The world whose robots and free bodies are varied.
            episode: The episode's number.

        Returns:
            The arms' joint positions and the free bodies' poses. Either is empty if it is not varied.
        """
        scene, name = world.labelled.scene, f"episode {episode}"
        if self.by_scene:
            name += f" among {[body.pose.position for body in scene.bodies]} {[r.base.position for r in scene.robots]}"
        random = Streams(self.stream).named(name)
        joints, poses, robot = dict[str, float](), {}, world.robot
        for name, placement in world.robots.items():
            arm = np.clip(
                placement.home + self.arm_rad * random.uniform(-1, 1, len(robot.arm)), robot.lower, robot.upper
            )
            joints |= dict(zip((f"{name}/{joint.name}" for joint in robot.arm), tidy(arm, 6), strict=True))
        for name in world.labelled.free_bodies:
            x, y, yaw = random.uniform(-1, 1, 3) * (self.objects_m, self.objects_m, self.objects_yaw_deg)
            saved = scene.body(world.labelled.names.get(name, name)).pose
            turned = Pose.at(np.add(saved.position, (x, y, 0)), yaw).matrix()
            poses[name] = Pose.from_matrix(turned @ Pose(orientation=saved.orientation).matrix())
        return Start(
            joints=joints if self.arm_rad else {}, poses=poses if self.objects_m or self.objects_yaw_deg else {}
        )


class Surface(Frozen):
    """The level, rectangular top that the robots work on, such as a table's.

    The surface is public, as a work cell's calibration is, so the agent is told it.

    Examples:
        >>> from refscene import kit
        >>> table = kit.Surface(height=0.75, x=(0.2, 0.8), y=(-0.5, 0.5))
        >>> kit.Task(instruction="Stack the cubes.", surface=table).surface.height
        0.75
    """

    height: Number
    """The z of the top in the world frame, in metres."""
    x: Range
    """The lowest and highest x of the top in the world frame, in metres."""
    y: Range
    """The lowest and highest y of the top in the world frame, in metres."""


class Task(Frozen):
    """What a policy is asked to do in a scene, and how its episodes start and are judged.

    A family returns one from `Family.episode_task`.

    Examples:
        >>> from refscene import kit
        >>> task = kit.Task(
        ...     name="pull",
        ...     instruction="Pull the drawer open by at least 18 cm.",
        ...     goals=[{"stereotype": "joint", "joint_name": "drawer_slide", "at_least": 0.18}],
        ...     timeout_s=15.0,
        ... )
        >>> task.goals[0].at_least
        0.18
    """

    name: str = ""
    """The task's name, which chooses the plugin that analyses its recordings."""
    instruction: str = ""
    """The task in words, as the policy is given it."""
    goals: tuple[AnyGoal, ...] = ()
    """The configs of the goals that must all hold. A task with no goals never succeeds."""
    hold_s: Annotated[NonNegative, Field(le=600)] = 0.5
    """How long all the goals must hold together, in simulated seconds."""
    variation: Variation = Variation()
    """The random differences between the episodes' starts."""
    expert: AnyPolicy | None = None
    """The config of a policy that can do the task. A benchmark runs it for the policy stereotype `expert`."""
    expert_is_told_theta: bool = False
    """Whether the expert's observations have θ. Its results are then marked with `told_theta`."""
    references: dict[Name, AnyPolicy] = {}
    """Further policies that come with the task, by name, such as one that senses nothing.

    A benchmark runs one for `{stereotype: reference, name: NAME}`, and a certificate runs them all.
    """
    timeout_s: Positive = _TIMEOUT_S
    """An episode's default time limit, in simulated seconds."""
    action_hz: Annotated[int, Field(strict=True, ge=1)] = 20
    """The default rate of a policy's actions and of a recorder's frames, in Hz of simulation time."""
    surface: Surface | None = None
    """The top that the robots work on. The agent needs one."""


def enough_time(expert_s: float) -> float:
    """Return the default time limit, or a longer one for a task that takes its expert `expert_s` seconds."""
    return max(_TIMEOUT_S, float(math.ceil(1.25 * expert_s)))


class Judge:
    """The judge of whether a task's goals hold, and have held for long enough.

    It checks the goals at its own rate, so a verdict does not depend on how often a policy acts or a recorder samples.

    Attributes:
        goals (dict[str, Goal]): The task's goals, by name.
        watches (list[Callable[[], None]]): The `watch` of each goal that has one.
        held (dict[str, bool]): Whether each goal held at the last check.
        success (bool): Whether all the goals had held together for `hold_steps` at the last check.
        period (int): The number of physics steps from one check to the next.
        hold_steps (int): The task's `hold_s`, in physics steps.
    """

    def __init__(self, task: Task, world: World) -> None:
        self._world, self.period = world, max(1, world.steps_per_second // _JUDGE_HZ)
        self.hold_steps = round(task.hold_s * world.steps_per_second)
        names = [goal.name or f"{goal.stereotype}_{number}" for number, goal in enumerate(task.goals, start=1)]
        if len(set(names)) < len(names):
            raise ConfigError(f"Two goals have one name: {', '.join(names)}.")
        self.goals: dict[str, Goal] = {n: model_of(g)(g, world) for n, g in zip(names, task.goals, strict=True)}
        self.watches = [goal.watch for goal in self.goals.values() if type(goal).watch is not Goal.watch]

    def begin(self) -> None:
        """Start the goals on a new episode, and check them at time zero."""
        self._held_since: int | None = None
        for goal in self.goals.values():
            goal.begin()
        self.look()

    def look(self) -> None:
        """Check the goals, and update `held` and `success`."""
        self.held = {name: bool(goal.holds()) for name, goal in self.goals.items()}
        if not (self.held and all(self.held.values())):
            self._held_since = None
        elif self._held_since is None:
            self._held_since = self._world.steps
        self.success = self._held_since is not None and self._world.steps - self._held_since >= self.hold_steps

    @property
    def score(self) -> float:
        """The mean progress of the goals, from 0 to 100. Only success gives 100."""
        if self.success:
            return 100.0
        if not self.goals:
            return 0.0
        parts = [1.0 if self.held[name] else min(max(goal.progress(), 0), 1) for name, goal in self.goals.items()]
        return min(round(100 * sum(parts) / len(parts), 1), _MAX_SCORE_WITHOUT_SUCCESS)
