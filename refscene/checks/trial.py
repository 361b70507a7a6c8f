"""What a family's checks are given on one engine, and what they hand back."""

from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from refscene.checks.arm import Arm
from refscene.checks.record import Check, below
from refscene.checks.rollout import Rollout
from refscene.engines.protocol import Engine, Simulation
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.schema import Scene
from refscene.scene.values import Array


@dataclass(frozen=True)
class Trial:
    """`scene` is what the file should hold. Only `load` tells what it does hold."""

    engine: Engine
    usd: Path
    scene: Scene
    robot: Robot
    plans: dict[str, Plan]

    def load(self) -> AbstractContextManager[Simulation]:
        return closing(self.engine.load(self.usd))

    def arm(self, name: str) -> Arm:
        return Arm(self.robot, {placement.name: placement for placement in self.scene.robots}[name])

    def theta(self, key: str) -> float:
        return self.scene.theta[key].value


@dataclass(frozen=True)
class Outcome:
    checks: list[Check]
    rollout: Rollout | None = None
    """The scripted task. None if the checks could not get that far."""
    tracks: dict[str, Array] = field(default_factory=dict)
    """Series of the rollout, named with their unit (`tcp_m`), to store, plot and compare between engines."""
    demo_step: int = -1
    """The step of the rollout that is state B."""


def engines_agree(outcomes: dict[str, Outcome], limits: dict[str, float]) -> Check:
    """Hold every engine's tracks to the first engine's, step by step."""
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
