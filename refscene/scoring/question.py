"""One scene under one condition: what is asked, and the error in an answer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from refscene.observe.record import HarnessRecord
from refscene.scene.quantities import (
    quantity_of,
)
from refscene.scoring.results import ParameterScore


def scale_of(key: str) -> str:
    """Return the scale on which a parameter's error is measured: `log` or `absolute`."""
    return quantity_of(key).error_scale


def error_in(key: str, estimate: float, truth: float) -> float:
    """Return an estimate's error on its parameter's scale: |ln(estimate / truth)| or |estimate − truth|."""
    return abs(math.log(estimate) - math.log(truth)) if scale_of(key) == "log" else abs(estimate - truth)


@dataclass(frozen=True)
class Question:
    """What an agent is asked about one scene under one condition, with the truth to score its answer against."""

    record: HarnessRecord
    condition: str
    bundle: Path
    """The folder of the scene's bundle, which is read only for simulation."""
    bundle_sha256: str
    revealable: Sequence[str] | None = None
    """The keys that evidence can reveal under this condition, or None if that is not known."""

    @cached_property
    def withheld(self) -> list[str]:
        """The keys that the agent must estimate.

        A value on the log scale that is truly zero, since its prior allows no other, has no error and is not asked.
        """
        disclosed, theta = self.record.observations[self.condition].disclosed, self.record.theta
        return [key for key in theta if key not in disclosed and (theta[key] or scale_of(key) != "log")]

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The baseline's answer: the prior's median for each withheld key."""
        return {key: self.record.priors[key].median for key in self.withheld}

    @cached_property
    def counted(self) -> list[str]:
        """The keys that count towards skill: those that are withheld, can be revealed, and are not at the median."""
        theta, revealable = self.record.theta, self.revealable or ()
        return [key for key, median in self.baseline.items() if key in revealable and theta[key] != median]

    def completed(self, estimate: Mapping[str, float]) -> dict[str, float]:
        """Return a value for each withheld key: the estimate's, or the baseline's where the estimate has none."""
        return {key: estimate.get(key, median) for key, median in self.baseline.items()}

    def score(self, estimate: Mapping[str, float]) -> dict[str, ParameterScore]:
        return {
            key: ParameterScore(
                truth=(truth := self.record.theta[key]),
                estimate=estimate.get(key),
                error=error_in(key, value, truth),
                baseline=self.baseline[key],
                baseline_error=error_in(key, self.baseline[key], truth),
                scale=scale_of(key),
                inert=key in self.record.inert,
            )
            for key, value in self.completed(estimate).items()
        }
