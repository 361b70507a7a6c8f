"""The values of a skill program. All are immutable and bounded, so none can reach into Python or exhaust memory."""

import math
from typing import Any

from refscene.agent.refusal import ToolRefusal

MOST_ITEMS, MOST_TEXT, MOST_NUMBER, MOST_DEPTH = 512, 300, 1e12, 8


def fault(detail: str) -> ToolRefusal:
    """Make the refusal that reports a mistake in a program."""
    return ToolRefusal("program_error", detail)


def bounded(value: Any) -> Any:
    """Return a value if it is a number, a flag, a text, None or nested tuples of those, within the size limits."""
    _weight(value, 0)
    return value


def _weight(value: Any, depth: int) -> int:
    """Count a value and all the items nested in it, and refuse any that breaks a limit."""
    kind = type(value)
    if kind is tuple:
        if depth >= MOST_DEPTH or len(value) > MOST_ITEMS:
            raise ToolRefusal("state_limit", f"A list has at most {MOST_ITEMS} items, {MOST_DEPTH} lists deep.")
        if (weight := 1 + sum(_weight(item, depth + 1) for item in value)) > MOST_ITEMS + 1:
            raise ToolRefusal("state_limit", f"A list has at most {MOST_ITEMS} items in all.")
        return weight
    if kind is str:
        if len(value) > MOST_TEXT:
            raise ToolRefusal("state_limit", f"A text has at most {MOST_TEXT} characters.")
    elif kind in (int, float):
        if not abs(value) <= MOST_NUMBER:
            raise ToolRefusal("state_limit", f"A number must be finite, and within ±{MOST_NUMBER:g}.")
    elif kind is not bool and value is not None:
        raise fault(f"A program has no value of the kind {kind.__name__}.")
    return 1


def number(value: Any) -> float:
    """Return a value if it is a number, and refuse it otherwise."""
    if type(value) not in (int, float):
        raise fault(f"{str(value)[:40]} is no number.")
    return value


def numbers(value: Any, count: int) -> tuple[float, ...]:
    """Return a value if it is a list of `count` numbers, and refuse it otherwise."""
    if type(value) is not tuple or len(value) != count:
        raise fault(f"{str(value)[:40]} is no list of {count} numbers.")
    return tuple(map(number, value))


def _range(*ends: float) -> tuple[int, ...]:
    """Return a range as a tuple. Whole floats are accepted, because a planner's numbers all arrive as floats."""
    if any(number(end) % 1 for end in ends):
        raise fault("range takes whole numbers.")
    return tuple(range(*map(int, ends))[: MOST_ITEMS + 1])


def _round(value: float, digits: int = 0) -> float:
    return round(float(number(value)), digits)


PURE = {
    "abs": abs,
    "min": min,
    "max": max,
    "len": len,
    "round": _round,
    "range": _range,
    "sqrt": math.sqrt,
    "sin_deg": lambda angle: math.sin(math.radians(angle)),
    "cos_deg": lambda angle: math.cos(math.radians(angle)),
    "atan2_deg": lambda y, x: math.degrees(math.atan2(y, x)),
}
"""The functions of skill programs that need no robot, by name."""
