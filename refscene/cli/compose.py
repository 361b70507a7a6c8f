"""Compose a config with Hydra, and turn it into the typed one. Nothing below here sees Hydra."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from refscene.errors import ConfigError, unknown

if TYPE_CHECKING:
    from refscene.pipeline.config import RunConfig

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = next(folder for folder in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if folder.is_dir())
"""Inside the package when it is installed from a wheel, and beside it in a clone."""


def load_config(*overrides: str, config_dir: str | Path | None = None) -> "RunConfig":
    """The config that the command line makes of the same overrides and `--config-dir`."""
    extra = [f"hydra.searchpath=['file://{Path(config_dir).absolute()}']"] if config_dir else []
    with config_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
        return typed(compose("config", [*extra, *overrides]))


def typed(composed: DictConfig) -> "RunConfig":
    from refscene.pipeline.config import RunConfig

    with config_errors():
        data = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    return RunConfig.from_data(data)  # type: ignore[arg-type]


@contextmanager
def config_errors() -> Iterator[None]:
    """Restate what Hydra, OmegaConf and YAML raise for bad input."""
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
        detail = f"\n{error.__cause__}" if isinstance(error.__cause__, ValueError | yaml.YAMLError) else ""
        raise ConfigError(f"{error}{detail}".strip()) from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"A config file is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"A config file is not valid YAML: {error}") from error


def _missing(error: MissingConfigException) -> str:
    group, _, name = (error.missing_cfg_file or "").rpartition("/")
    if not group or not error.options:
        return re.split(r"\n+Config search path", str(error))[0]
    return unknown(group, name, error.options)
