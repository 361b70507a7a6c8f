"""The Hydra app: one run, or under `-m` one after another."""

import argparse
import os

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from refscene.cli.compose import CONF, adopt_folder, config_errors, typed
from refscene.errors import ConfigError, RefsceneError


def main() -> int:
    errors: dict[str, Exception] = {}
    """By the run's overrides. Raised inside the app, one would hide the others and get a line of Hydra's own."""

    @hydra.main(str(CONF), "config", version_base="1.3")
    def app(composed: DictConfig) -> None:
        settings = HydraConfig.get()
        try:
            _run(composed, settings)
        except (RefsceneError, OSError) as error:
            errors[" ".join(settings.overrides.task) if settings.mode == RunMode.MULTIRUN else ""] = error

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and does not print a traceback of its own
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--config-dir", "-cd")
    if folder := parser.parse_known_args()[0].config_dir:
        adopt_folder(folder)
    with config_errors():
        app()
    if "" in errors:
        raise errors[""]
    if errors:
        raise RefsceneError("These runs failed.\n" + "\n".join(f"{name}: {error}" for name, error in errors.items()))
    return 0


def _run(composed: DictConfig, settings: HydraConf) -> None:
    from refscene.cli.console import Terminal
    from refscene.pipeline.runner import make_scene

    config = typed(composed)
    named = settings.run.dir != "." or "hydra.run.dir=." in settings.overrides.hydra
    if named and settings.mode == RunMode.MULTIRUN:
        raise ConfigError("hydra.run.dir names one run, so it cannot go with -m. Use output_root.")
    with Terminal(config) as terminal:
        terminal.summary(make_scene(config, settings.runtime.output_dir if named else None, terminal))
