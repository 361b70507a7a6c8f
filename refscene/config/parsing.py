"""Parse plain data into typed models, with error messages that name the config's keys."""

import pkgutil
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from refscene.errors import ConfigError
from refscene.scene.problems import explain
from refscene.scene.values import Frozen

Model = TypeVar("Model", bound=Frozen)


def parse(model: type[Model], data: Any, key: str) -> Model:
    """Validate data as a model, or raise `ConfigError`. `key` is the data's dotted path in the config."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError(explain(error, key)) from error


def parse_target(base: type[Model], data: Mapping[str, Any], key: str) -> Model:
    """Parse a config group as the subclass of `base` that its `_target_` names. No other target is ever called."""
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
    """Return the shortest import path of a model's class, so that moving the class in its package changes no hash."""
    kind, parts = type(model), type(model).__module__.split(".")
    packages = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    home = next(name for name in packages if getattr(pkgutil.resolve_name(name), kind.__name__, None) is kind)
    return f"{home}.{kind.__name__}"
