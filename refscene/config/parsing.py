"""Plain data to typed models, with messages in the config's own keys."""

import pkgutil
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from refscene.errors import ConfigError
from refscene.scene.problems import explain
from refscene.scene.values import Frozen

Model = TypeVar("Model", bound=Frozen)


def parse(model: type[Model], data: Any, key: str) -> Model:
    """`key` is where the data stands in the config."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError(explain(error, key)) from error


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
