"""Compose a config with Hydra, and turn it into a `RunConfig`. No lower layer sees Hydra."""

import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from refscene.errors import ConfigError, InputError, did_you_mean, shortened, unknown
from refscene.storage.documents import MOST_DEPTH, read_text, require_modest_yaml
from refscene.storage.files import user_path

if TYPE_CHECKING:
    from refscene.config.run_config import RunConfig

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = next(folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir())
"""The folder of built-in configs: inside the package when it is installed from a wheel, and beside it in a clone."""


class _PackageConfigs(SearchPathPlugin):
    """A Hydra plugin that also searches each package with an entry point in the group `refscene.config`."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for entry in metadata.entry_points(group="refscene.config"):
            spec = importlib.util.find_spec(entry.module)
            for folder in (spec and spec.submodule_search_locations) or ():
                search_path.append(entry.name, f"file://{folder}")


class _Files(FileConfigSource):
    """A source of config files that refuses a file which would take too long to load.

    It also unwraps a top-level `extension:` in an extension's file, before any override.
    """

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        try:
            if path.is_file():
                require_modest_yaml(path.read_text(encoding="utf-8"))
        except (InputError, yaml.YAMLError) as error:
            raise ConfigError(f"{path}: {error}") from error
        result = super().load_config(config_path)
        loaded, in_group = result.config, config_path.startswith("extension/") and not result.header["package"]
        if in_group and isinstance(loaded, DictConfig) and isinstance(loaded.get("extension"), DictConfig):
            loaded.merge_with(loaded.pop("extension"))
        return result


Plugins.instance().register(_PackageConfigs)
SourcesRegistry.instance().types[_Files.scheme()] = _Files


def adopt_folder(config_dir: str | Path) -> Path:
    """Check a folder of the user's configs, and make the Python modules in it importable."""
    folder = user_path(config_dir)
    if not folder.is_dir():
        raise ConfigError(f"The config folder {folder} does not exist.")
    for built_in in CONF.rglob("*.yaml"):
        users_file = folder / built_in.relative_to(CONF)
        if users_file.is_file() and users_file.read_bytes() != built_in.read_bytes():
            raise ConfigError(f"{users_file} would be ignored, since refscene has a file of that name. Rename it.")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return folder


def load_config(*overrides: str, config_dir: str | Path | None = None) -> "RunConfig":
    """Compose and validate a config, exactly as the command line does.

    Args:
        *overrides: Hydra overrides, one to a string, such as `"seed=7"` or `"renderer=draft"`.
        config_dir: A folder of your own config files, as for `--config-dir`. Its Python modules become importable.

    Raises:
        ConfigError: An override, a config file or a value is wrong. The message names the key.
        UnavailableError: An engine that the config asks for is not installed.
        ProtocolError: The config does not keep to the protocol of its `protocol_lock`.

    Examples:
        ```python
        import refscene

        config = refscene.load_config("seed=7", "renderer=draft", "until=render")
        door = refscene.load_config("family=door", config_dir="my_conf")
        ```
    """
    return typed(compose_config(overrides, config_dir))


def read_config_file(path: Path) -> Any:
    """Read one YAML file as a config's files are read, without composing it with others."""
    try:
        with config_errors():
            require_modest_yaml(text := read_text(path))
            return OmegaConf.to_container(OmegaConf.create(text), resolve=True, throw_on_missing=True)
    except (InputError, ConfigError) as error:
        raise ConfigError(f"{path}: {error}") from error


def section_of(composed: DictConfig, key: str) -> Any:
    """Return one top-level section of a composed config as plain data, or None if the config has no such key."""
    with config_errors():
        return OmegaConf.to_container(composed[key], resolve=True, throw_on_missing=True) if key in composed else None


def compose_config(overrides: tuple[str, ...], config_dir: str | Path | None) -> DictConfig:
    """Compose Hydra's untyped config, and leave the caller's Hydra state as it was."""
    require_shallow(overrides)
    if config_dir:
        address = QuotedString(f"file://{adopt_folder(config_dir)}", Quote.single).with_quotes()
        overrides = (f"hydra.searchpath=[{address}]", *overrides)
    callers = GlobalHydra.instance().hydra  # the caller may be a Hydra app itself
    GlobalHydra.instance().clear()
    try:
        with config_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
            return compose("config", list(overrides))
    finally:
        GlobalHydra.instance().hydra = callers


def require_shallow(overrides: Iterable[str]) -> None:
    """Refuse an override that is nested too deep for Hydra's parser, in its key or in its value."""
    for override in overrides:
        key, _, value = override.partition("=")
        depths = accumulate((letter in "[{(") - (letter in "]})") for letter in value)
        if key.count(".") + max(depths, default=0) > MOST_DEPTH:
            raise ConfigError(f"The override {shortened(override, 60)} is nested more than {MOST_DEPTH} deep.")


def typed(composed: DictConfig) -> "RunConfig":
    """Validate a composed config into a `RunConfig`."""
    from refscene.config.run_config import RunConfig

    with config_errors():
        others = ("hydra", "improve", "certificate")
        run_keys = OmegaConf.masked_copy(composed, [str(key) for key in composed if key not in others])
        data: Any = OmegaConf.to_container(run_keys, resolve=True, throw_on_missing=True)
    _require_used(data.pop("harness", None), data.pop("planner", None), data["extension"])
    return RunConfig.from_data(data)


def _require_used(harness: Any, planner: Any, extension: Any) -> None:
    """Refuse a `harness` or a `planner` that no policy uses.

    These two groups are at the top level so that their overrides are short. They reach a policy by interpolation.
    """
    policies = [entry.get("policy") for entry in extension["extension_cfg_dict"].values() if isinstance(entry, dict)]
    in_use = [policy["harness"] for policy in policies if isinstance(policy, dict) and "harness" in policy]
    if (harness or planner) and not in_use:
        raise ConfigError("harness and planner are for the agent. Add extension=agent.")
    if harness and harness not in in_use:
        raise ConfigError("The agent's config has a harness of its own, so the harness group would be ignored.")
    if planner and not any(isinstance(used, dict) and used.get("planner") == planner for used in in_use):
        raise ConfigError("planner would be ignored: a stored harness is frozen with its own, and policy has none.")


@contextmanager
def config_errors() -> Iterator[None]:
    """Turn what Hydra, OmegaConf and YAML raise for bad input into a `ConfigError`."""
    try:
        yield
    except MissingConfigException as error:
        raise ConfigError(_missing(error)) from error
    except OverrideParseException as error:
        raise ConfigError(
            f"The override {error.override} cannot be read: {str(error).splitlines()[0]}. Write key=value, and "
            "put a value with spaces, brackets or accents in two pairs of quotes: \"key='a value'\"."
        ) from error
    except (HydraException, OmegaConfBaseException) as error:
        if typo := re.match(r"Could not override '(.*)'\.\nTo append", str(error)):
            hint = _nearest_key(error.__cause__)
            raise ConfigError(
                f"There is no key '{typo[1]}'.{hint} --cfg job lists them; a new entry needs a + first."
            ) from error
        detail = f"\n{error.__cause__}" if isinstance(error.__cause__, ValueError | yaml.YAMLError) else ""
        raise ConfigError(f"{error}{detail}".strip()) from error
    except RecursionError as error:
        raise ConfigError("The config is nested too deep, or one of its defaults lists includes itself.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"A config file is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"A config file is not valid YAML: {error}") from error


def _nearest_key(cause: BaseException | None) -> str:
    if isinstance(cause, OmegaConfBaseException) and isinstance(cause.parent_node, DictConfig):
        return did_you_mean(str(cause.key), map(str, cause.parent_node))
    return ""


def _missing(error: MissingConfigException) -> str:
    group, _, name = (error.missing_cfg_file or "").rpartition("/")
    if not group or not error.options:
        return re.split(r"\n+Config search path", str(error))[0]
    if group in ("camera", "validation/limits"):
        plain = "framed" if group == "camera" else "declared"
        hint = f" A family of that name needs a {group}/{name}.yaml, which can be just `defaults: [{plain}]`."
        return unknown(group, name, error.options) + hint
    return unknown(group, name, error.options)
