"""One scene under one condition: what is asked, and the error in an answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from refscene.errors import AnswerError, unknown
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

    def require_sound(self, estimate: Mapping[str, float | None]) -> None:
        """Raise `AnswerError` if an estimate has an unknown key or an impossible value."""
        for key, value in estimate.items():
            if key not in self.record.theta:
                raise AnswerError(unknown("parameter", key[:80], self.record.theta))
            if value is None or value == self.record.theta[key]:
                continue
            if value <= 0 and scale_of(key) == "log":
                raise AnswerError(f"{key} is {value:g}. It must be above zero.")
            if value < 0:
                raise AnswerError(f"{key} is {value:g}. It must not be negative.")
            if (maximum := quantity_of(key).maximum) and value > maximum:
                raise AnswerError(f"{key} is {value:g}. It must not be above {maximum:g}.")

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
