"""The `extension` config group."""

import re
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from refscene import extras
from refscene.episodes.stereotype import Stereotyped, by_stereotype
from refscene.episodes.tasks.results import Split
from refscene.episodes.tasks.task import Variation
from refscene.errors import ConfigError
from refscene.scene.camera import Camera
from refscene.scene.values import Count, Duration, Frozen, Name
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data

ROOT_KEY = re.compile(r"(\w+)://(.*)", re.DOTALL)


def _absolute(path: str) -> str:
    if found := ROOT_KEY.fullmatch(path):
        raise ValueError(f"there is no root '{found[1]}'; add it with +extension.roots.{found[1]}=FOLDER")
    return str(user_path(path))


def _or_task(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A union would give a message for each of its members."""
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(f"{error.errors()[0]['msg']}, or the word task") from error


Value = TypeVar("Value")

OrTask = Annotated[Value | Literal["task"], WrapValidator(_or_task)]
"""A value, or the family's."""

UserPath = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True), AfterValidator(_absolute)]


class ExtensionBaseConfig(Stereotyped):
    kind = "extension"
    enable: bool = True
    leads: ClassVar[bool] = False
    """Whether it decides which episodes there are. Only one that does can be enabled."""
    extra: ClassVar[str | None] = None
    """The extra that installs what it needs."""

    def needs(self) -> dict[str, str]:
        """The stereotype of each extension that must be enabled before it, by name."""
        return {}

    def folders(self) -> list[Path]:
        """Where it keeps a folder for each take."""
        return []


AnyExtension = Annotated[SerializeAsAny[ExtensionBaseConfig], by_stereotype("extension")]


def _changes(variation: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in variation.items() if value is not None}
    return Variation.model_validate(given).model_dump(exclude_unset=True)


class ExtensionConfig(Frozen):
    extension_cfg_dict: dict[str, AnyExtension | None] = {}
    imports: tuple[str, ...] = ()
    roots: dict[Name, UserPath] = {}
    run: UserPath | None = None
    engine: Literal["mujoco", "physx", "isaac"] | None = None
    first_episode: Annotated[Count, Field(lt=10**9)] = 0
    variation: Annotated[dict[str, Any], AfterValidator(_changes)] = {}
    """What differs from the family's."""
    idle_s: Duration = 2.0
    resume: bool = False
    split: Split | None = None
    wrist_camera: Camera | None = None
    cameras: dict[Name, Camera] = {}

    @model_validator(mode="before")
    @classmethod
    def _prepared(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        data = dict(data)
        if isinstance(imports := data.get("imports"), list | tuple):
            data["imports"] = [import_users(str(name), "extension.imports") for name in imports]
        roots = data.get("roots")
        return _with_roots(data, roots) if isinstance(roots, Mapping) else data

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        enabled = list(self.enabled)
        for name, config in self.enabled.items():
            for needed, kind in config.needs().items():
                found = self.enabled.get(needed)
                if not found or found.stereotype != kind:
                    fitting = [other for other, c in self.extension_cfg_dict.items() if c and c.stereotype == kind]
                    mend = f"Name and enable one of: {', '.join(fitting)}" if fitting else "Declare one above it"
                    raise ValueError(f"'{name}' needs an enabled {kind} named '{needed}'. {mend}")
                if enabled.index(needed) > enabled.index(name):
                    raise ValueError(
                        f"'{name}' is declared before '{needed}', which it needs. Extensions are enabled in order: "
                        f"move '{needed}' above '{name}' in extension_cfg_dict"
                    )
            if config.extra:
                extras.require(config.extra, f"The extension {config.stereotype}")
        if len(leaders := [name for name, config in self.enabled.items() if config.leads]) > 1:
            raise ValueError(f"{' and '.join(leaders)} would each command the robot. Enable one of them")
        return self

    @property
    def enabled(self) -> dict[str, ExtensionBaseConfig]:
        return {name: config for name, config in self.extension_cfg_dict.items() if config and config.enable}

    @property
    def sha256(self) -> str:
        """Of what is played. A policy that has an identity counts by that, which leaves out such things as timeouts."""
        data: dict[str, Any] = self.model_dump(mode="json") | {"resume": None}
        for name, config in self.enabled.items():
            if (policy := getattr(config, "policy", None)) and (identity := policy.identity()):
                data["extension_cfg_dict"][name]["policy"] = identity
        return hash_data(data)

    @property
    def leader(self) -> ExtensionBaseConfig | None:
        return next((config for config in self.enabled.values() if config.leads), None)


def import_users(name: str, key: str) -> str:
    """Import a module, or a Python file. Gives the name by which another process finds it."""
    module = name
    if name.endswith(".py"):
        path = user_path(name)
        if not path.is_file():
            raise ConfigError(f"{key}: {path} does not exist.")
        name, module = str(path), path.stem
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
    try:
        found = import_module(module)
    except Exception as error:
        hint = " Give the path of its .py file, or install it." if getattr(error, "name", None) == module else ""
        raise ConfigError(f"{key}: {name} cannot be imported: {error!r}.{hint}") from error
    if name != module and not (found.__file__ and user_path(name).samefile(found.__file__)):
        raise ConfigError(f"{key}: Python already has another module named {module}. Rename {name}.")
    return name


def _with_roots(data: Any, roots: Mapping[str, Any]) -> Any:
    if isinstance(data, Mapping):
        return {key: _with_roots(value, roots) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_roots(value, roots) for value in data]
    if isinstance(data, str) and (found := ROOT_KEY.fullmatch(data)) and found[1] in roots:
        return str(user_path(str(roots[found[1]])) / found[2].lstrip("/"))
    return data
