"""Put a wrong value of θ into a copy of a scene's USD, and see whether the family's checks notice."""

import math
import shutil
from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from unittest import mock

from refscene.checks.record import Check
from refscene.checks.trial import Trial
from refscene.config.run_config import RunConfig
from refscene.engines.protocol import Engine, Simulation
from refscene.pipeline.run import Run
from refscene.scene.quantities import quantity_of, split_key
from refscene.usd.edit import set_theta

Way = Literal["large", "small"]
SIZES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1.0)
"""The sizes of error that are tried."""
_BOUNDED_STEP = 0.25
"""The part of its range by which an error of size 1 moves a bounded value, such as a restitution."""
_POSITION_STEP_M = 0.01
"""The distance by which an error of size 1 moves a centre of mass."""


@dataclass(frozen=True)
class Mistakes:
    """The wrong values of one sampled run's θ, on one engine. `folder` takes the changed copies of its USD."""

    config: RunConfig
    run: Run
    engine: Engine
    folder: Path

    @property
    def possible(self) -> list[tuple[str, Way]]:
        """Each key of θ with each direction in which its value has room to be wrong."""
        ways: tuple[Way, ...] = ("large", "small")
        pairs = [(key, way) for key in self.run.theta for way in ways]
        return [(key, way) for key, way in pairs if self._is_possible(key, self._wrong(key, way, 1))]

    @staticmethod
    def _is_possible(key: str, value: float) -> bool:
        quantity = quantity_of(key)
        return quantity.component is not None or 0 <= value <= (quantity.maximum or math.inf)

    def smallest_noticed(self, key: str, way: Way) -> float:
        """Find the smallest of `SIZES` that fails a check, by bisection. It is infinite if none does."""
        index = bisect_left(SIZES, True, key=lambda size: self.is_noticed(key, way, size))
        return (*SIZES, math.inf)[index]

    def is_noticed(self, key: str, way: Way, size: float) -> bool:
        """Say whether a check fails when a value is multiplied or divided by 1 + `size`.

        The check must fail by what the scene does, so the engine reads the right values back. Only where the wrong
        value may act on nothing is it enough that a check reads it back.
        """
        run, value = self.run, self._wrong(key, way, size)
        copy = self.folder / f"{key}-{way}-{size}"
        usd = shutil.copytree(run.usd.parent, copy, copy_function=shutil.copyfile, dirs_exist_ok=True) / run.usd.name
        set_theta(usd, {key: value})

        def fails(engine: Engine, path: Path) -> bool:
            trial = Trial(engine, path, run.scene, self.config.robot, run.ground_truth.plans)
            return first_failure(self.config, trial) is not None

        if run.scene.theta[key].inert:
            return fails(self.engine, usd)
        if fails(_RightReadings(self.engine, run.usd, usd), run.usd):
            return True
        return size == SIZES[-1] and self._may_be_masked(key, value) and fails(self.engine, usd)

    def _wrong(self, key: str, way: Way, size: float) -> float:
        value, sign = self.run.theta[key], 1 if way == "large" else -1
        if quantity_of(key).component is not None:
            return value + sign * size * _POSITION_STEP_M
        if maximum := quantity_of(key).maximum:
            return value + sign * size * _BOUNDED_STEP * maximum
        return value * (1 + size) ** sign

    def _may_be_masked(self, key: str, wrong: float) -> bool:
        """Say whether another material's value lies between the wrong and the right one.

        Where two materials meet, the larger value acts. So the scene may then show only a small part of the error.
        """
        scene, (owner, quantity) = self.run.scene, split_key(key)
        if quantity.owner != "material":
            return False
        others = [material for name, material in scene.materials.items() if name != owner]
        others += [self.config.robot.spec.contact for _ in scene.robots]
        return any(wrong < getattr(other, quantity.scene_field) <= scene.value_of(key) for other in others)


class _Failed(BaseException):
    """Carries the first failed check out of a family's code, which catches only `Exception`."""


def first_failure(config: RunConfig, trial: Trial, id: str | None = None) -> Check | None:
    """Run a family's checks until one fails, or until the one with this `id` does. The rest are spared."""
    make = Check.of

    def is_sought(check: Check) -> bool:
        return check.failed and id in (None, check.id)

    def make_or_stop(*arguments: Any, **named: Any) -> Check:
        if is_sought(check := make(*arguments, **named)):
            raise _Failed(check)
        return check

    with mock.patch.object(Check, "of", make_or_stop):
        try:
            return next(filter(is_sought, config.family.check(trial, config.limits).checks), None)
        except _Failed as failed:
            return failed.args[0]


@dataclass
class _RightReadings:
    """An engine that simulates one file, and answers questions about its parameters from another."""

    engine: Engine
    right: Path
    wrong: Path

    def __post_init__(self) -> None:
        self.name = self.engine.name
        with closing(self.engine.load(self.right)) as simulation:
            self._bodies = {name: simulation.read_body(name) for name in simulation.body_names}
            self._joints = {name: simulation.read_joint(name) for name in simulation.joint_names}

    def load(self, usd: Path) -> Simulation:
        simulation: Any = self.engine.load(self.wrong)
        simulation.read_body, simulation.read_joint = self._bodies.__getitem__, self._joints.__getitem__
        return simulation

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        return lambda: self.load(usd)
