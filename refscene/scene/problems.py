"""Turn pydantic's validation errors into messages that name the keys as the data's author wrote them."""

import reprlib
from collections.abc import Mapping

from pydantic import ValidationError

from refscene.errors import shortened

_LISTED, _LONGEST_KEY = 16, 200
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
    """List the first few problems of a validation error, one a line. `key` is the path to the validated data."""
    lines = []
    for problem in error.errors():
        where = key + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        message = _WORDING.get(problem["type"], problem["msg"])
        message = message.removeprefix("Value error, ").replace("Input should", "it must")
        where = shortened(where.lstrip("."), _LONGEST_KEY)
        if problem["type"] != "missing" and not isinstance(problem["input"], Mapping):
            where += f"={reprlib.repr(problem['input'])}"
        lines.append(f"{where}: {message}." if where else f"{message}.")
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"And {len(lines) - _LISTED} more."]
    return "\n".join(lines)
