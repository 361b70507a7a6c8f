"""Find an estimate's values and intervals in a mapping, in whichever of the usual ways they are nested."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from refscene.errors import InputError, did_you_mean, shortened
from refscene.scoring.submission import Submission
from refscene.scoring.units import read_value

WRAPPERS = {"theta", "θ", "answer", "final_answer", "estimate", "estimates", "parameters", "values", "withheld"}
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
            if interval := _interval(key, roles):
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
        names = names[names.index("theta") :] if "theta" in names else names
        while len(names) > 1 and ".".join(names[:2]) not in known:
            if names[0] not in WRAPPERS and _ROLES.get(names[0]) not in ("interval", "unit"):
                break
            role = _ROLES.get(names.pop(0), role)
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


def _interval(key: str, roles: Mapping[str, list[Any]]) -> tuple[float, float] | None:
    ends = _one(key, roles["interval"]) or [_one(key, roles["low"]), _one(key, roles["high"])]
    if not (isinstance(ends, list) and len(ends) == 2):
        raise InputError(f"it is {reprlib.repr(ends)}, and must be [low, high].")
    low, high = (read_value(key, end, _one(key, roles["unit"])) for end in ends)
    if low is None and high is None:
        return None
    if low is None or high is None or low > high:
        raise InputError("it needs a low end, and a high end that is no lower.")
    return low, high
