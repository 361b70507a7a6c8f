"""The registry of extensions, observers, goals, policies and planners.

A stereotype is the name by which a config chooses its class, as in `policy: {stereotype: random}`. Each stereotype has
two registered classes: a config, which holds the settings, and a model, which does the work.
"""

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
"""The modules that register the built-in stereotypes of each kind. They are imported when a config is parsed."""
_configs: dict[tuple[str, str], Any] = {}
_models: dict[tuple[str, str], Any] = {}


class Stereotyped(Frozen):
    """The base class of every config that chooses its class by a stereotype."""

    model_config = ConfigDict(protected_namespaces=())
    kind: ClassVar[str]
    """The registry that the config belongs to, such as "policy" or "goal"."""
    stereotype: str = ""
    """The name under which the config's class is registered. It is filled in when the class is called directly."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        registered_as = next((name for (_, name), config in _configs.items() if config is cls), "")
        return {"stereotype": registered_as, **data} if isinstance(data, Mapping) else data


def configclass(cls: Class) -> Class:
    """Mark a class as a config, for code written in FastSim's style.

    The decorator changes nothing, because a config's base class already makes it typed and frozen.

    Args:
        cls: A subclass of a config, such as `PolicyConfig`.

    Returns:
        The same class.

    Examples:
        >>> from refscene.episodes import PolicyConfig, configclass
        >>> @configclass
        ... class ReachConfig(PolicyConfig):
        ...     height_m: float = 0.1
        >>> ReachConfig().height_m
        0.1
    """
    return cls


def field(default: Any = ..., *, required: bool = False) -> Any:
    """Declare a field of a config, for code written in FastSim's style.

    Args:
        default: The field's default. Without one, the field is required.
        required: Whether the field must be given, whatever its default.

    Returns:
        A pydantic field.

    Examples:
        >>> from refscene.episodes import PolicyConfig, field
        >>> class ModelConfig(PolicyConfig):
        ...     checkpoint: str = field(required=True)
        ...     horizon: int = field(8)
        >>> ModelConfig(checkpoint="best.pt").horizon
        8
    """
    return Field() if required else Field(default)


def register_config(name: str) -> Callable[[Class], Class]:
    """Return a class decorator that registers a config under a stereotype.

    Args:
        name: The stereotype. Each kind, such as policies or goals, has its own names.

    Raises:
        ConfigError: The class does not inherit from a config's base class, or another class has taken the name.

    Examples:
        ```python
        from refscene.episodes import PolicyConfig, stereotype


        @stereotype.register_config("reach")
        class ReachConfig(PolicyConfig):
            height_m: float = 0.1
        ```
    """
    return lambda cls: _register(_configs, name, cls)


def register_model(name: str) -> Callable[[Class], Class]:
    """Return a class decorator that registers a policy, goal, extension, observer or planner under a stereotype.

    Args:
        name: The stereotype under which the class's config is registered.

    Raises:
        ConfigError: The class does not inherit from one of those base classes, or another class has taken the name.

    Examples:
        ```python
        from refscene.episodes import BenchmarkAction, Policy, stereotype


        @stereotype.register_model("hold_still")
        class HoldStill(Policy):
            def compute_action(self, observation):
                return BenchmarkAction()
        ```
    """
    return lambda cls: _register(_models, name, cls)


def _register(table: dict[tuple[str, str], Any], name: str, cls: Class) -> Class:
    kind = getattr(cls, "kind", None)
    if kind not in _BUILT_IN:
        raise ConfigError(f"{cls.__name__} must inherit from a Policy, Goal, Extension or Planner, or from its config.")
    earlier = table.get((kind, name), cls)
    # A class may replace an earlier definition of itself, as when a notebook's cell is run again.
    if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
        raise ConfigError(f"The {kind} '{name}' is taken by {earlier.__module__}. Give {cls.__name__} another name.")
    table[kind, name] = cls
    return cls


def model_of(config: Stereotyped) -> Any:
    """Return the class that is registered with `register_model` under a config's stereotype.

    Args:
        config: A config of any kind.

    Raises:
        ConfigError: No class is registered under that stereotype.

    Examples:
        >>> from refscene.episodes import Task, stereotype
        >>> task = Task(goals=[{"stereotype": "joint", "joint_name": "drawer_slide", "at_least": 0.18}])
        >>> stereotype.model_of(task.goals[0]).__name__
        'JointGoal'
    """
    if (config.kind, config.stereotype) not in _models:
        raise ConfigError(
            f"The {config.kind} '{config.stereotype}' has a config and no class. "
            f"Put @stereotype.register_model('{config.stereotype}') on it."
        )
    return _models[config.kind, config.stereotype]


def by_stereotype(kind: str) -> BeforeValidator:
    """Return a pydantic validator that parses a mapping as the config class that its `stereotype` names.

    An unknown stereotype fails validation, with a message that lists the known ones.

    Args:
        kind: The kind of config that the field holds: "extension", "observer", "goal", "policy" or "planner".

    Examples:
        >>> from typing import Annotated
        >>> from pydantic import SerializeAsAny
        >>> from refscene.episodes import PolicyConfig, stereotype
        >>> class WrapperConfig(PolicyConfig):
        ...     inner: Annotated[SerializeAsAny[PolicyConfig], stereotype.by_stereotype("policy")]
        >>> WrapperConfig(inner={"stereotype": "random", "spread": 0.2}).inner.spread
        0.2
    """

    def parse(data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        for module in _BUILT_IN[kind]:
            import_module(f"refscene.episodes.{module}")
        known = [name for config_kind, name in _configs if config_kind == kind]
        name = data.get("stereotype")
        if name not in known:
            raise ValueError(
                f"{unknown(f'{kind} stereotype', str(name), known)} List the module of your own in extension.imports"
            )
        return _configs[kind, name].model_validate(data)

    return BeforeValidator(parse)
