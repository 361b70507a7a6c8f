"""A config names its class by `stereotype`. Extensions, observers, goals, policies and planners register here."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from refscene.errors import ConfigError, unknown
from refscene.scene.values import Frozen

Class = TypeVar("Class", bound=type)
_BUILT_IN = {
    "extension": [
        f"extensions.{name}" for name in ("data_collect", "record", "replay", "server", "benchmark", "inject")
    ],
    "observer": ["extensions.observers"],
    "goal": ["tasks.goals"],
    "policy": [f"policies.{name}" for name in ("random", "waypoints", "openpi")],
    "planner": [],
}
_configs: dict[tuple[str, str], Any] = {}
_models: dict[tuple[str, str], Any] = {}


class Stereotyped(Frozen):
    model_config = ConfigDict(protected_namespaces=())
    kind: ClassVar[str]
    stereotype: str = ""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        own = next((name for (_, name), config in _configs.items() if config is cls), "")
        return {"stereotype": own, **data} if isinstance(data, Mapping) else data


def configclass(cls: Class) -> Class:
    """Marks a config. Its base class already makes it typed and frozen."""
    return cls


def field(default: Any = ..., *, required: bool = False) -> Any:
    """A config's field. One that is `required` must be given, whatever its default."""
    return Field() if required else Field(default)


def register_config(name: str) -> Callable[[Class], Class]:
    return lambda cls: _register(_configs, name, cls)


def register_model(name: str) -> Callable[[Class], Class]:
    return lambda cls: _register(_models, name, cls)


def _register(table: dict[tuple[str, str], Any], name: str, cls: Class) -> Class:
    kind = getattr(cls, "kind", None)
    if kind not in _BUILT_IN:
        raise ConfigError(f"{cls.__name__} must inherit from a Policy, Goal, Extension or Planner, or from its config.")
    earlier = table.get((kind, name), cls)
    if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):  # else a notebook ran again
        raise ConfigError(f"The {kind} '{name}' is taken by {earlier.__module__}. Give {cls.__name__} another name.")
    table[kind, name] = cls
    return cls


def model_of(config: Stereotyped) -> Any:
    if (config.kind, config.stereotype) not in _models:
        raise ConfigError(
            f"The {config.kind} '{config.stereotype}' has a config and no class. "
            f"Put @stereotype.register_model('{config.stereotype}') on it."
        )
    return _models[config.kind, config.stereotype]


def by_stereotype(kind: str) -> BeforeValidator:
    """For a field that holds any config of a kind."""

    def parse(data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        for module in _BUILT_IN[kind]:
            import_module(f"refscene.episodes.{module}")
        known, name = [name for own, name in _configs if own == kind], data.get("stereotype")
        if name not in known:
            raise ValueError(
                f"{unknown(f'{kind} stereotype', str(name), known)} List the module of your own in extension.imports"
            )
        return _configs[kind, name].model_validate(data)

    return BeforeValidator(parse)
