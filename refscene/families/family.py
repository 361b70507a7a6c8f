"""What a family supplies. It owns no pipeline, USD writer, renderer or publisher."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from refscene.checks.record import Check
from refscene.checks.rollout import Rollout
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.task import Task
from refscene.errors import ConfigError
from refscene.families.rejection import Tally
from refscene.observe.probes import Pattern, Probes
from refscene.observe.public import Facts, Statement
from refscene.photo.landmarks import Match
from refscene.render.gates import ExposureLimits, Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.quantities import (
    QuantityName,
)
from refscene.scene.schema import Scene
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Frozen, Name, Positive


@dataclass(frozen=True)
class Sample:
    scene: Scene
    plans: dict[str, Plan] = field(default_factory=dict)
    tally: Tally = field(default_factory=lambda: Tally(attempts=1))
    derived: dict[str, float] = field(default_factory=dict)
    """What follows from θ, such as a density. Recorded, and withheld."""
    withheld: dict[str, float] = field(default_factory=dict)
    """Geometry that the text must not state. Physical values and the robot's pose always are withheld."""
    other_draws: dict[str, Tally] = field(default_factory=dict)
    """The tallies of what is drawn apart from θ, such as a room."""


class Limits(Frozen):
    """A family's part of the `validation` config group: `validation.limits`."""

    exposure: ExposureLimits
    X1: dict[str, Positive]
    """How far the engines may differ on each track of the scripted task."""


class Family(Frozen):
    """The `family` config group. Its `_target_` names a subclass, whose fields are the group's other keys."""

    name: Name
    partial: dict[Pattern, tuple[QuantityName, ...]] | None = None
    """For each public label, the quantities of which `partial` discloses one. By default, see `Terms.groups`."""
    probes: Probes = Probes()
    limits_type: ClassVar[type[Limits]] = Limits
    load_check: ClassVar[str] = "load"
    """The id of the check that fails when an engine cannot load the scene."""
    seeds_look_alike: ClassVar[bool] = False
    """Whether seeds differ only in θ. It serves a sweep's estimate of disk space."""

    @abstractmethod
    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        """Draw θ, lay the scene out and plan its task. Raise `GateError` if no scene passes the gates."""

    @abstractmethod
    def check(self, trial: Trial, limits: Any) -> Outcome:
        """Prove on one engine that the saved scene behaves as θ says. `limits` is a `limits_type`."""

    def task_verdict(self, trial: Trial, start: Rollout, end: Rollout, limits: Any) -> Check | None:
        """For the viewer: whether the scripted task got from the last step of `start` to its goal, by that of `end`."""
        return None

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        """What a policy is asked to do, and an expert at it. θ has been taken out of `scene` and `plans`."""
        return Task()

    def matched_to(self, match: Match) -> dict[str, Any]:
        """The family's config keys that give it the cabinet and the floor that were fitted to a photograph."""
        raise ConfigError(f"The family {self.name} cannot be matched to a photograph.")

    @abstractmethod
    def check_view(self, shot: Shot, scene: Scene, limits: Any) -> list[Check]:
        """The gates on a view that depend on what it should show. `scene` is as `describe` gets it."""

    def check_state(self, shots: Sequence[Shot], scene: Scene, limits: Any) -> list[Check]:
        """Gates on all the views of one state together."""
        return []

    @abstractmethod
    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        """What an agent is told. `scene` has had its θ, masses, frictions and damping taken out."""

    def labels(self, scene: Scene) -> dict[str, str]:
        """The public label of each body, joint or material that an agent knows by another name than its own."""
        return {}

    def objects_told(self, scene: Scene) -> dict[str, Facts]:
        """By label, what the text says that bears on θ, such as a material. It goes into the manifest."""
        return {}

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        """By public key, given those facts. A parameter that is left out is uniform over its `Parameter.prior`."""
        return {}
