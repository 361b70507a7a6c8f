"""What is wrong with some data, in the keys that its author wrote."""

import reprlib
from collections.abc import Mapping

from pydantic import ValidationError

_LISTED = 8
_WORDING = {
    "missing": "it is missing",
    "extra_forbidden": "there is no such key",
    "int_type": "it must be a whole number",
    "float_type": "it must be a number",
    "finite_number": "it must be a finite number",
    "tuple_type": "it must be a list in [brackets]",
    "string_pattern_mismatch": "a name takes only letters, digits and _, and no digit first",
}


def explain(error: ValidationError, key: str) -> str:
    lines = []
    for problem in error.errors():
        where = key + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        message = _WORDING.get(problem["type"], problem["msg"])
        message = message.removeprefix("Value error, ").replace("Input should", "it must")
        value = "" if isinstance(problem["input"], Mapping) else f"={reprlib.repr(problem['input'])}"
        where = where.lstrip(".") + value * (problem["type"] != "missing")
        lines.append(f"{where}: {message}." if where else f"{message}.")
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"And {len(lines) - _LISTED} more."]
    return "\n".join(lines)
