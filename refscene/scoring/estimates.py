"""Find an estimate's values and intervals in a mapping, in whichever of the usual ways they are nested."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from refscene.errors import InputError, did_you_mean, shortened
from refscene.scoring.submission import Submission
from refscene.scoring.units import read_value, unit_in

WRAPPERS = {"theta", "θ", "answer", "final", "final_answer", "result", "results", "values", "withheld", "parameters"}
WRAPPERS |= {"estimate", "estimates", "estimated_parameters", "prediction", "predictions"}
"""The names under which an answer may put its values."""
_UNREAD = {"notes", "note", "reasoning", "explanation", "meaning", "$schema", "id"}
"""The names whose contents are passed over without a note."""
_ROLES = {
    **dict.fromkeys(("value", "estimate", "median"), "value"),
    **dict.fromkeys(("low", "lower", "min"), "low"),
    **dict.fromkeys(("high", "upper", "max"), "high"),
    **dict.fromkeys(("interval", "intervals", "interval_90"), "interval"),
    **dict.fromkeys(("unit", "units"), "unit"),
}
"""What each name beside a parameter's key says of that parameter, as in `drawer.mass.low`."""
_RECORD_KEYS = ("parameter", "name", "key")
_SUFFIX = re.compile(r"(?<=\w)[_ ](?=(low|high)$)")
_MOST_DEPTH, _MOST_NOTES = 6, 10


class Repeated(tuple[Any, ...]):
    """The values that one mapping gives to one key."""


def with_repeats(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Make a dict of key-value pairs, in which a repeated key holds all its values as a `Repeated`."""
    found = defaultdict(list)
    for key, value in pairs:
        found[key].append(value)
    return {key: values[0] if len(values) == 1 else Repeated(values) for key, values in found.items()}


def read_estimate(data: Mapping[str, Any], keys: Collection[str]) -> Submission:
    """Read an estimate of the parameters in `keys`. A bad value is left out with a note, and costs no other value."""
    given, unknown = _sorted_out(data, keys)
    estimate, intervals, notes = {}, {}, []
    for key, roles in given.items():
        try:
            if (value := read_value(key, _one(key, roles["value"]), _one(key, roles["unit"]))) is None:
                continue
            estimate[key] = value
            if interval := _interval(key, roles, value):
                intervals[key] = interval
        except InputError as error:
            notes.append(f"The interval of {key} is left out: {error}" if key in estimate else str(error))
    is_declined = not notes and (any(roles["value"] for roles in given.values()) or data.get("theta", 0) in ({}, None))
    notes += [
        f"There is no parameter '{(short := shortened(name, 80))}'.{did_you_mean(short, keys)}"
        for name in unknown[:_MOST_NOTES]
    ]
    if estimate or is_declined:
        return Submission(estimate, intervals, outcome="answered" if estimate else "refused", notes=notes)
    return Submission.unreadable(" ".join(notes) or 'it must have the form {"theta": {"label.quantity": value}}.')


def _sorted_out(data: Mapping[str, Any], keys: Collection[str]) -> tuple[dict[str, dict[str, list[Any]]], list[str]]:
    """Return what an answer gives for each parameter, by role, and the names of what it gives besides."""
    known = {key.lower(): key for key in keys}
    given: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    unknown: dict[str, None] = {}
    for path, value in _leaves(data, ()):
        names, role = _SUFFIX.sub(".", ".".join(path).lower()).split("."), "value"
        if "theta" in names:  # whatever holds a `theta` is a wrapper
            names = [name for index, name in enumerate(names) if index >= names.index("theta") or name in _ROLES]
        while len(names) > 1 and ".".join(names[:2]) not in known:
            if names[0] not in WRAPPERS and _ROLES.get(names[0]) not in ("interval", "unit"):
                break
            if (own := _ROLES.get(names.pop(0))) in ("interval", "unit"):
                role = str(own)
        key, roles = known.get(".".join(names[:2])), [_ROLES.get(name) for name in names[2:]]
        if key and None not in roles:
            given[key][str(roles[-1]) if roles else role].append(value)
        else:
            unknown[".".join(names)] = None
    return given, list(unknown)


def _leaves(data: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each value that is no mapping, with the names that lead to it."""
    if isinstance(data, Repeated):
        for value in data:
            yield from _leaves(value, path)
    elif (
        isinstance(data, list) and data and all(isinstance(each, Mapping) for each in data) and len(path) < _MOST_DEPTH
    ):
        for each in data:  # records such as {"parameter": "drawer.mass", "value": 1.2}, or parts of one mapping
            field = next((name for name in _RECORD_KEYS if isinstance(each.get(name), str)), None)
            rest = {name: value for name, value in each.items() if name != field}
            yield from _leaves(rest, (*path, each[field]) if field else path)
    elif isinstance(data, Mapping) and len(path) < _MOST_DEPTH:
        for name, value in data.items():
            if str(name).lower() not in _UNREAD:
                yield from _leaves(value, (*path, str(name).strip()))
    else:
        yield path, data


def _one(key: str, values: list[Any]) -> Any:
    """Return the value that was given, or None. Different values for one key are ambiguous, so none of them counts."""
    if any(value != values[0] for value in values[1:]):
        raise InputError(f"The key '{key}' is given {len(values)} times. Keep one.")
    return values[0] if values else None


def _interval(key: str, roles: Mapping[str, list[Any]], value: float) -> tuple[float, float] | None:
    ends = _one(key, roles["interval"]) or [_one(key, roles["low"]), _one(key, roles["high"])]
    if not (isinstance(ends, list) and len(ends) == 2):
        raise InputError(f"it is {reprlib.repr(ends)}, and must be [low, high].")
    low, high = (read_value(key, end, _one(key, roles["unit"])) for end in ends)
    if low is None and high is None:
        return None
    if low is None or high is None or low > high:
        raise InputError("it needs a low end, and a high end that is no lower.")
    if not low <= value <= high and (unit := unit_in(_one(key, roles["value"]))):
        # Ends with no unit of their own are then in the value's unit, as in "50 g" with [30, 70].
        return _interval(key, {**roles, "value": [], "unit": [unit]}, value)
    return low, high
