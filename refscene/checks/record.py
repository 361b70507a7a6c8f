"""A check: what was measured, and the limits that it was held to."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, SupportsFloat

from refscene.errors import GateError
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
        return all(_within(self.value, bound, limit) for bound, limit in self.limits.items())

    @property
    def margin(self) -> float | None:
        """The room that is left, as a fraction of the limit or of half a range. Negative past the limit."""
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
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def show_limits(limits: dict[Bound, Value]) -> str:
    words = (f"{bound} {show(limit)}".removeprefix("equals ") for bound, limit in limits.items())
    return " and ".join(words).replace("at_", "at ")


def _number(value: SupportsFloat) -> float | None:
    if isinstance(value, int):
        return value
    return float(value) if math.isfinite(value) else None


def below(name: str, value: SupportsFloat, limit: float) -> Criterion:
    return Criterion(name, _number(value), {"below": limit})


def above(name: str, value: SupportsFloat, limit: float) -> Criterion:
    return Criterion(name, _number(value), {"above": limit})


def at_most(name: str, value: SupportsFloat, limit: float) -> Criterion:
    return Criterion(name, _number(value), {"at_most": limit})


def at_least(name: str, value: SupportsFloat, limit: float) -> Criterion:
    return Criterion(name, _number(value), {"at_least": limit})


def between(name: str, value: SupportsFloat, lower: float, upper: float) -> Criterion:
    return Criterion(name, _number(value), {"at_least": lower, "at_most": upper})


def equals(name: str, value: Value, expected: Value) -> Criterion:
    return Criterion(name, value, {"equals": expected})


def none_of(name: str, found: Iterable[str]) -> Criterion:
    """Met when nothing was found; otherwise its value lists what was."""
    return equals(name, ", ".join(sorted(set(found))) or "none", "none")


def noted(name: str, value: SupportsFloat) -> Criterion:
    """A measurement that is recorded without a limit."""
    return Criterion(name, _number(value), {})


def of_part(part: str, criteria: Iterable[Criterion]) -> list[Criterion]:
    """The same criteria named `part.name`, for a check that holds several parts to one set of limits."""
    return [criterion._replace(name=f"{part}.{criterion.name}") for criterion in criteria]


def relative_error(value: float, expected: float) -> float:
    """Absolute where zero is expected."""
    return abs(value - expected) / (abs(expected) or 1.0)


class Check(Frozen):
    id: str
    title: str
    status: Literal["passed", "failed", "not_applicable"]
    measured: dict[str, Value]
    limits: dict[str, dict[Bound, Value]]
    reason: str | None = None
    """Why it failed, or why it does not apply."""

    @classmethod
    def of(cls, id: str, title: str, *criteria: Criterion) -> "Check":
        limits = {criterion.name: criterion.limits for criterion in criteria if criterion.limits}
        measured = {criterion.name: criterion.value for criterion in criteria}
        if not limits or len(measured) != len(criteria):
            raise ValueError(f"The check {id} needs at least one limit, and a name of its own for each criterion.")
        missed = "; ".join(str(criterion) for criterion in criteria if not criterion.met)
        status: Literal["passed", "failed"] = "failed" if missed else "passed"
        return cls(id=id, title=title, status=status, measured=measured, limits=limits, reason=missed or None)

    @classmethod
    def broken(cls, id: str, title: str, reason: str) -> "Check":
        """A check that fails because there is nothing to measure."""
        return cls(id=id, title=title, status="failed", measured={}, limits={}, reason=reason)

    @classmethod
    def not_applicable(cls, id: str, title: str, reason: str) -> "Check":
        return cls(id=id, title=title, status="not_applicable", measured={}, limits={}, reason=reason)

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def criteria(self) -> list[Criterion]:
        return [Criterion(name, value, self.limits.get(name, {})) for name, value in self.measured.items()]

    @property
    def tightest(self) -> Criterion | None:
        """The measurement with the least margin, of those that have one."""
        return min((c for c in self.criteria if c.margin is not None), key=lambda c: c.margin or 0.0, default=None)


def in_order(checks: Iterable[Check]) -> list[Check]:
    """K2 before K10."""
    return sorted(checks, key=lambda check: (len(check.id), check.id))


def require(groups: dict[str, list[Check]]) -> None:
    """Raise if any check failed, naming each with its group, what it measured and its limit."""
    lines = [
        f"  {check.id} ({group}), {check.title}: {check.reason}"
        for group, checks in groups.items()
        for check in checks
        if check.failed
    ]
    if lines:
        raise GateError("\n".join([f"{len(lines)} {'check' if len(lines) == 1 else 'checks'} failed:", *lines]))
