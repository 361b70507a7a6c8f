"""Plain data to typed models, with messages in the config's own keys."""

import pkgutil
import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from refscene.errors import ConfigError
from refscene.scene.values import Frozen

Model = TypeVar("Model", bound=Frozen)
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


def parse(model: type[Model], data: Any, key: str) -> Model:
    """`key` is where the data stands in the config."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError(explain(error, key)) from error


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


def parse_target(base: type[Model], data: Mapping[str, Any], key: str) -> Model:
    """A config group whose `_target_` names a subclass of `base`. Nothing else that it names is called."""
    fields = dict(data)
    target = fields.pop("_target_", None)
    if not isinstance(target, str):
        raise ConfigError(f"{key}._target_ must name a subclass of {base.__module__}.{base.__name__}.")
    try:
        model = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"{key}._target_={target} cannot be imported: {error}. Install its package, or put it on PYTHONPATH."
        ) from error
    if not (isinstance(model, type) and issubclass(model, base)):
        raise ConfigError(f"{key}._target_={target} is not a subclass of {base.__module__}.{base.__name__}.")
    if missing := sorted(model.__abstractmethods__):
        raise ConfigError(f"{key}._target_={target} does not define {', '.join(missing)}.")
    return parse(model, fields, key)


def target_of(model: Frozen) -> str:
    """The shortest name of its class, so that moving the class inside its package changes no hash."""
    kind, parts = type(model), type(model).__module__.split(".")
    packages = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    home = next(name for name in packages if getattr(pkgutil.resolve_name(name), kind.__name__, None) is kind)
    return f"{home}.{kind.__name__}"
