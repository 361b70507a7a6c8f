"""The `extension` config group, which says which extensions run and how their episodes start."""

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
from refscene.episodes.simulation.touch import TouchNoise
from refscene.episodes.stereotype import Stereotyped, by_stereotype
from refscene.episodes.tasks.results import Split
from refscene.episodes.tasks.task import Variation
from refscene.errors import ConfigError
from refscene.render.frames import CameraRenderer
from refscene.render.settings import LookVariation
from refscene.scene.camera import Camera
from refscene.scene.values import Count, Duration, Frozen, Name
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data

ROOT_KEY = re.compile(r"(\w+)://(.*)", re.DOTALL)
"""The pattern of a path such as `outputs://recordings`, whose key names a folder in `extension.roots`."""
CAMERA_FIELDS = ("wrist_camera", "cameras", "camera_renderer", "look_variation")
"""The keys that decide what the cameras see. A recording keeps them under the same names."""
CAMERAS_OF_VERSION_0_1: dict[str, Any] = {"camera_renderer": "flat", "look_variation": LookVariation().model_dump()}
"""What those keys mean where a stored config or dataset lacks them."""


def _absolute(path: str) -> str:
    """Make a path absolute. A path that still starts with `key://` names an unknown root, and is refused."""
    if found := ROOT_KEY.fullmatch(path):
        raise ValueError(f"there is no root '{found[1]}'; add it with +extension.roots.{found[1]}=FOLDER")
    return str(user_path(path))


def _or_task(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Validate an `OrTask` value with one error message, where a union would give one for each of its members."""
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(f"{error.errors()[0]['msg']}, or the word task") from error


Value = TypeVar("Value")

OrTask = Annotated[Value | Literal["task"], WrapValidator(_or_task)]
"""The type of a config field that takes a value, or the word `task` for the value of the family's task."""

UserPath = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True), AfterValidator(_absolute)]
"""The type of a config field that holds a path, which is made absolute."""


class ExtensionBaseConfig(Stereotyped):
    """The base class of an extension's config, which is one entry of `extension.extension_cfg_dict`.

    Add your own fields in a subclass, and register it under the same stereotype as its `Extension`.

    Examples:
        ```python
        from refscene.episodes import ExtensionBaseConfig, stereotype


        @stereotype.register_config("height_log")
        class HeightLogConfig(ExtensionBaseConfig):
            object_name: str = "object_1"
        ```
    """

    kind = "extension"
    enable: bool = True
    """Whether the extension runs. False leaves it out without removing its entry."""
    leads: ClassVar[bool] = False
    """Whether the extension decides which episodes are played. Only one such extension can be enabled."""
    extra: ClassVar[str | None] = None
    """The pip extra of refscene that installs the extension's dependencies, if it has any."""

    def needs(self) -> dict[str, str]:
        """Return the stereotype of each extension that must be enabled before this one, by that extension's name."""
        return {}

    def folders(self) -> list[Path]:
        """List the folders that the extension writes to. Each take gets a new subfolder in every one of them."""
        return []


AnyExtension = Annotated[SerializeAsAny[ExtensionBaseConfig], by_stereotype("extension")]
"""The type of a config field that holds any registered extension's config."""


def _given_fields(variation: dict[str, Any]) -> dict[str, Any]:
    """Validate the fields of a `Variation` that are not null, and return only those."""
    given = {key: value for key, value in variation.items() if value is not None}
    return Variation.model_validate(given).model_dump(exclude_unset=True)


class ExtensionConfig(Frozen):
    """The `extension` section of a run's config."""

    extension_cfg_dict: dict[str, AnyExtension | None] = {}
    """The extensions' configs by name, in the order in which they are enabled."""
    imports: tuple[str, ...] = ()
    """The `.py` files or modules that register the user's own policies, goals or extensions."""
    roots: dict[Name, UserPath] = {}
    """The folder that each `key://` at the start of a path stands for."""
    run: UserPath | None = None
    """A stored run to play on, in place of the scene of `family` and `seed`."""
    engine: Literal["mujoco", "physx", "isaac"] | None = None
    """The engine of the episodes. Null takes the first of `engine`, or for a replay the recording's."""
    first_episode: Annotated[Count, Field(lt=10**9)] = 0
    """The number of the first episode."""
    variation: Annotated[dict[str, Any], AfterValidator(_given_fields)] = {}
    """The fields of `Variation` that replace those of the family's task."""
    idle_s: Duration = 2.0
    """The length of an episode that no extension leads, in simulated seconds."""
    resume: bool = False
    """Whether a benchmark keeps the episodes that the same command has already finished, and plays only the rest."""
    split: Split | None = None
    """The purpose of the episodes, which their recordings keep."""
    wrist_camera: Camera | None = None
    """The camera on each robot's hand, in the hand's frame."""
    cameras: dict[Name, Camera] = {}
    """The fixed cameras that are added to the scene's, by name."""
    camera_renderer: CameraRenderer = "shaded"
    """What draws the cameras' frames: `shaded`, `flat` for the look of version 0.1, or `mujoco` where EGL works."""
    look_variation: LookVariation = LookVariation()
    """The random differences between the episodes' lights, textures and camera poses. By default there are none."""
    touch_noise: TouchNoise = TouchNoise()
    """The noise of the robots' force and torque sensors."""

    @model_validator(mode="before")
    @classmethod
    def _prepared(cls, data: Any) -> Any:
        """Import the user's modules and expand `key://` paths, before the extensions' configs are parsed."""
        if not isinstance(data, Mapping):
            return data
        data = dict(data)
        if isinstance(imports := data.get("imports"), list | tuple):
            data["imports"] = [import_users(str(name), "extension.imports") for name in imports]
        roots = data.get("roots")
        return _with_roots(data, roots) if isinstance(roots, Mapping) else data

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        """Check that each extension comes after those that it needs and is installed, and that at most one leads."""
        enabled = list(self.enabled)
        for name, config in self.enabled.items():
            for needed, kind in config.needs().items():
                found = self.enabled.get(needed)
                if not found or found.stereotype != kind:
                    fitting = [other for other, c in self.extension_cfg_dict.items() if c and c.stereotype == kind]
                    hint = f"Name and enable one of: {', '.join(fitting)}" if fitting else "Declare one above it"
                    raise ValueError(f"'{name}' needs an enabled {kind} named '{needed}'. {hint}")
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
        """The configs of the enabled extensions, by name."""
        return {name: config for name, config in self.extension_cfg_dict.items() if config and config.enable}

    @property
    def sha256(self) -> str:
        """The hash of this config, without `resume`.

        A policy that has an identity is hashed by that identity, which leaves out such things as timeouts.
        """
        data: dict[str, Any] = self.model_dump(mode="json") | {"resume": None}
        for name, config in self.enabled.items():
            policy = getattr(config, "policy", None)
            if policy and (identity := policy.identity()):
                data["extension_cfg_dict"][name]["policy"] = identity
        return hash_data(data)

    @property
    def leader(self) -> ExtensionBaseConfig | None:
        """The config of the enabled extension that decides which episodes are played, if there is one."""
        return next((config for config in self.enabled.values() if config.leads), None)


def import_users(name: str, key: str) -> str:
    """Import a user's module or `.py` file, and return the name by which another process can import it.

    Args:
        name: A module's name, or the path of a `.py` file.
        key: The config key that gave the name, for error messages.
    """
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
    """Replace each known `key://` in nested config data with the folder of that root."""
    if isinstance(data, Mapping):
        return {key: _with_roots(value, roots) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_roots(value, roots) for value in data]
    if isinstance(data, str) and (found := ROOT_KEY.fullmatch(data)) and found[1] in roots:
        return str(user_path(str(roots[found[1]])) / found[2].lstrip("/"))
    return data
