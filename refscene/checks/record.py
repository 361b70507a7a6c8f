"""The record of a check: what was measured, and the limits that the measurements were held to."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, SupportsFloat

from refscene.errors import GateError, plural
from refscene.scene.values import Frozen

Bound = Literal["above", "at_least", "below", "at_most", "equals"]
Value = bool | int | float | str | None


class Criterion(NamedTuple):
    """One measurement and its limits. A measurement that is not finite is None, and fails any limit."""

    name: str
    value: Value
    limits: dict[Bound, Value]

    @property
    def met(self) -> bool:
        """Whether the value is within all of its limits."""
        return all(_within(self.value, bound, limit) for bound, limit in self.limits.items())

    @property
    def margin(self) -> float | None:
        """The distance left to the limit, as a fraction of the limit or of half a range.

        The margin is negative past the limit, and None if the criterion is not a number with a numeric bound.
        """
        bounds = {bound: limit for bound, limit in self.limits.items() if isinstance(limit, int | float)}
        if not isinstance(self.value, int | float) or not bounds or "equals" in bounds:
            return None
        first, *second = bounds.values()
        room = min(
            limit - self.value if b in ("below", "at_most") else self.value - limit for b, limit in bounds.items()
        )
        return room / (abs((second[0] - first) / 2 if second else first) or 1.0)

    def __str__(self) -> str:
        value = "not a finite number" if self.value is None else show(self.value)
        return f"{self.name} is {value}, and must be {show_limits(self.limits)}"


def _within(value: Any, bound: Bound, limit: Any) -> bool:
    if value is None:
        return False
    if bound == "equals":
        return value == limit
    return {
        "above": value > limit,
        "at_least": value >= limit,
        "below": value < limit,
        "at_most": value <= limit,
    }[bound]


def show(value: Value) -> str:
    """Format a value for a message, with six significant digits for a float."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def show_limits(limits: dict[Bound, Value]) -> str:
    """Put limits into words, such as "at least 30 and at most 225"."""
    phrases = (f"{bound} {show(limit)}".removeprefix("equals ") for bound, limit in limits.items())
    return " and ".join(phrases).replace("at_", "at ")


def _number(value: SupportsFloat) -> float | None:
    if isinstance(value, int):
        return value
    return float(value) if math.isfinite(value) else None


def below(name: str, value: SupportsFloat, limit: float) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value is less than the limit.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity fail.
        limit: The bound, in the value's unit.

    Examples:
        >>> from refscene import kit
        >>> kit.below("creep_m", 0.0004, 0.001).met
        True
    """
    return Criterion(name, _number(value), {"below": limit})


def above(name: str, value: SupportsFloat, limit: float) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value is greater than the limit.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity fail.
        limit: The bound, in the value's unit.

    Examples:
        >>> from refscene import kit
        >>> kit.above("rise_m", 0.08, 0.05).met
        True
    """
    return Criterion(name, _number(value), {"above": limit})


def at_most(name: str, value: SupportsFloat, limit: float) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value is less than or equal to the limit.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity fail.
        limit: The largest value that passes.

    Examples:
        >>> from refscene import kit
        >>> print(kit.at_most("tilt_deg", 7.5, 5))
        tilt_deg is 7.5, and must be at most 5
    """
    return Criterion(name, _number(value), {"at_most": limit})


def at_least(name: str, value: SupportsFloat, limit: float) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value is greater than or equal to the limit.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity fail.
        limit: The smallest value that passes.

    Examples:
        >>> from refscene import kit
        >>> kit.at_least("handle_px", 200, 200).met
        True
    """
    return Criterion(name, _number(value), {"at_least": limit})


def between(name: str, value: SupportsFloat, lower: float, upper: float) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value lies in a range, ends included.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity fail.
        lower: The smallest value that passes.
        upper: The largest value that passes.

    Examples:
        >>> from refscene import kit
        >>> kit.between("opening_m", 0.2, 0.18, 0.22).met
        True
    """
    return Criterion(name, _number(value), {"at_least": lower, "at_most": upper})


def equals(name: str, value: Value, expected: Value) -> Criterion:
    """Make a criterion for `Check.of` that is met when the value is exactly the expected one.

    Args:
        name: The measurement's name.
        value: The measured bool, number or string. None always fails.
        expected: The value that passes.

    Examples:
        >>> from refscene import kit
        >>> kit.equals("moving_joints", 1, 1).met
        True
    """
    return Criterion(name, value, {"equals": expected})


def none_of(name: str, found: Iterable[str]) -> Criterion:
    """Make a criterion for `Check.of` that is met when nothing was found. Otherwise its value lists the findings.

    Args:
        name: The measurement's name.
        found: The names of whatever should not be there, such as unwanted contacts.

    Examples:
        >>> from refscene import kit
        >>> print(kit.none_of("collisions", ["hand on door"]))
        collisions is hand on door, and must be none
    """
    return equals(name, ", ".join(sorted(set(found))) or "none", "none")


def noted(name: str, value: SupportsFloat) -> Criterion:
    """Make a criterion for `Check.of` that records a measurement without a limit, and so is always met.

    Args:
        name: The measurement's name, which by convention ends in its unit.
        value: The measured value. NaN and infinity are recorded as None.

    Examples:
        >>> from refscene import kit
        >>> kit.Check.of("D1", "the door has its mass", kit.noted("mass_kg", 2.5), kit.below("error", 0, 1e-5)).measured
        {'mass_kg': 2.5, 'error': 0}
    """
    return Criterion(name, _number(value), {})


def of_part(part: str, criteria: Iterable[Criterion]) -> list[Criterion]:
    """Rename criteria to `part.name`, for a check that holds several parts to one set of limits."""
    return [criterion._replace(name=f"{part}.{criterion.name}") for criterion in criteria]


def relative_error(value: float, expected: float) -> float:
    """Return |value − expected| / |expected|, or the absolute error where zero is expected."""
    return abs(value - expected) / (abs(expected) or 1.0)


class Check(Frozen):
    """The result of one check: its measurements, their limits, and whether it passed. Make one with `Check.of`.

    Examples:
        >>> from refscene import kit
        >>> check = kit.Check.of("D5", "the door stays shut", kit.below("angle_rad", 0.03, 0.01))
        >>> check.status, check.reason
        ('failed', 'angle_rad is 0.03, and must be below 0.01')
    """

    id: str
    """The check's short name in records and messages, such as "D1"."""
    title: str
    """The claim that the check proves, such as "the door has its mass"."""
    status: Literal["passed", "failed", "not_applicable"]
    """The verdict. Only "failed" stops a run."""
    measured: dict[str, Value]
    """The value of each measurement, by name. A value that was not finite is None."""
    limits: dict[str, dict[Bound, Value]]
    """The bounds of each measurement that has any, as in `{"angle_rad": {"below": 0.01}}`."""
    reason: str | None = None
    """The reason why the check failed or does not apply, or None if it passed."""

    @classmethod
    def of(cls, id: str, title: str, *criteria: Criterion) -> "Check":
        """Make a check that passes if all of its criteria are met.

        Args:
            id: The check's short name, such as "D1".
            title: The claim that the check proves.
            *criteria: The measurements and their limits, from `below`, `between`, `noted` and the like.

        Raises:
            ValueError: No criterion has a limit, or two criteria have the same name.
        """
        limits = {criterion.name: criterion.limits for criterion in criteria if criterion.limits}
        measured = {criterion.name: criterion.value for criterion in criteria}
        if not limits or len(measured) != len(criteria):
            raise ValueError(f"The check {id} needs at least one limit, and a name of its own for each criterion.")
        missed = "; ".join(str(criterion) for criterion in criteria if not criterion.met)
        status: Literal["passed", "failed"] = "failed" if missed else "passed"
        return cls(id=id, title=title, status=status, measured=measured, limits=limits, reason=missed or None)

    @classmethod
    def broken(cls, id: str, title: str, reason: str) -> "Check":
        """Make a check that fails because there is nothing to measure.

        Args:
            id: The check's short name.
            title: The claim that the check would have proved.
            reason: What prevented the measurement.
        """
        return cls(id=id, title=title, status="failed", measured={}, limits={}, reason=reason)

    @classmethod
    def not_applicable(cls, id: str, title: str, reason: str) -> "Check":
        """Make a check that neither passes nor fails, because it does not apply to this scene or engine.

        Args:
            id: The check's short name.
            title: The claim that the check would have proved.
            reason: Why the check does not apply.
        """
        return cls(id=id, title=title, status="not_applicable", measured={}, limits={}, reason=reason)

    @property
    def failed(self) -> bool:
        """Whether the check failed. A check that does not apply has not failed."""
        return self.status == "failed"

    @property
    def criteria(self) -> list[Criterion]:
        """The check's measurements, each with its `name`, `value` and `limits`."""
        return [Criterion(name, value, self.limits.get(name, {})) for name, value in self.measured.items()]

    @property
    def tightest(self) -> Criterion | None:
        """The criterion with the least margin to its limit, or None if no criterion has a numeric margin."""
        return min((c for c in self.criteria if c.margin is not None), key=lambda c: c.margin or 0.0, default=None)


def in_order(checks: Iterable[Check]) -> list[Check]:
    """Sort checks by id, with K2 before K10."""
    return sorted(checks, key=lambda check: (len(check.id), check.id))


def require(groups: dict[str, list[Check]]) -> None:
    """Raise a `GateError` if any check failed, naming each with its group, its measurement and its limit."""
    lines = [
        f"  {check.id} ({group}), {check.title}: {check.reason}"
        for group, checks in groups.items()
        for check in checks
        if check.failed
    ]
    if lines:
        raise GateError("\n".join([f"{plural(len(lines), 'check')} failed:", *lines]))
