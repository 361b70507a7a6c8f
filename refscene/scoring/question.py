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
    return quantity_of(key).error_scale


def error_in(key: str, estimate: float, truth: float) -> float:
    return abs(math.log(estimate) - math.log(truth)) if scale_of(key) == "log" else abs(estimate - truth)


@dataclass(frozen=True)
class Question:
    record: HarnessRecord
    condition: str
    bundle: Path
    """Only simulation reads it."""
    bundle_sha256: str

    @cached_property
    def withheld(self) -> list[str]:
        """A value that is zero in truth, since its prior allows no other, has no log error and is not asked."""
        told, theta = self.record.observations[self.condition].disclosed, self.record.theta
        return [key for key in theta if key not in told and (theta[key] or scale_of(key) != "log")]

    @cached_property
    def baseline(self) -> dict[str, float]:
        return {key: self.record.priors[key].median for key in self.withheld}

    def require_sound(self, estimate: Mapping[str, float | None]) -> None:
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
        """The withheld values alone, with the baseline's where the estimate has none."""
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
