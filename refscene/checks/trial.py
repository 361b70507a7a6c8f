"""The input and the result of a family's checks on one engine, and the check that compares engines."""

from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from refscene.checks.arm import Arm
from refscene.checks.record import Check, below
from refscene.checks.rollout import Rollout
from refscene.engines.fingers import with_sliding_fingers
from refscene.engines.protocol import Engine, Simulation
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.schema import Scene
from refscene.scene.values import Array


@dataclass(frozen=True)
class Trial:
    """The input of `Family.check`: a saved scene, and one engine to load it in.

    Examples:
        ```python
        def check(self, trial, limits):
            with trial.load() as simulation:
                error = abs(simulation.read_body("door").mass - trial.theta("door.mass"))
            return kit.Outcome([kit.Check.of("D1", "the door has its mass", kit.below("error_kg", error, 1e-4))])
        ```
    """

    engine: Engine
    """The physics engine under test. Its `name` is, for example, "mujoco"."""
    usd: Path
    """The path of the saved USD file."""
    scene: Scene
    """The scene that the file should hold, with its θ. Only `load` shows what the file does hold."""
    robot: Robot
    """The configured robot's model."""
    plans: dict[str, Plan]
    """The plans that `Family.sample` returned, by name."""

    def load(self) -> AbstractContextManager[Simulation]:
        """Load the saved file into a fresh simulation, for a `with` block. Leave the block before loading again."""
        return closing(self.open())

    def open(self) -> Simulation:
        """Load the saved file into a fresh simulation, which the caller must close."""
        return with_sliding_fingers(self.engine.load(self.usd), self.robot, self.scene.robots)

    def arm(self, name: str) -> Arm:
        """Return the means to drive and measure one of the scene's robots.

        Args:
            name: The robot's name in `Scene.robots`.
        """
        return Arm(self.robot, {placement.name: placement for placement in self.scene.robots}[name])

    def theta(self, key: str) -> float:
        """Return the true value of one parameter of θ.

        Args:
            key: A key of `Scene.theta`, such as `drawer.mass`.
        """
        return self.scene.theta[key].value


@dataclass(frozen=True)
class Outcome:
    """The result of `Family.check` on one engine: the checks, and optionally a rollout of the scripted task.

    Examples:
        ```python
        swing = kit.push_joint(simulation, "hinge", effort=0.5, seconds=2.0)
        return kit.Outcome(checks, swing, tracks={"angle_rad": swing.position("hinge")})
        ```
    """

    checks: list[Check]
    """The checks that ran on this engine."""
    rollout: Rollout | None = None
    """The rollout of the scripted task, or None if there is no task or the checks could not get that far."""
    tracks: dict[str, Array] = field(default_factory=dict)
    """Series with a row for each step of the rollout, named with their unit, as `tcp_m` is.

    The tracks are stored and plotted, and the ones that `Limits.X1` names are compared between engines.
    """
    demo_step: int = -1
    """The step of the first engine's rollout that is rendered as state B. The default is the last step."""


def engines_agree(outcomes: dict[str, Outcome], limits: dict[str, float]) -> Check:
    """Run the check X1, which compares every engine's tracks with the first engine's, step by step."""
    id, title = "X1", "the engines agree on the scripted task"
    first, *others = outcomes.values()
    if not others:
        return Check.not_applicable(id, title, "Only one engine ran.")
    if not limits:
        return Check.not_applicable(id, title, "The family names no track to compare.")
    if any(outcome.rollout is None for outcome in outcomes.values()):
        return Check.not_applicable(id, title, "An engine did not get as far as the task.")
    criteria = []
    for name, limit in limits.items():
        gaps = np.vstack([(o.tracks[name] - first.tracks[name]).reshape(len(o.tracks[name]), -1) for o in others])
        criteria.append(below(name, np.linalg.norm(gaps, axis=1).max(), limit))
    return Check.of(id, title, *criteria)
