"""The Hydra app. Under -m, Hydra goes to `multirun` by way of our launcher instead."""

import argparse
import os

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from refscene.config.compose import CONF, adopt_folder, config_errors, section_of, typed
from refscene.errors import ConfigError, RefsceneError


def main() -> int:
    errors: list[Exception] = []
    """Raised inside the app, one would get a line of Hydra's own."""

    @hydra.main(str(CONF), "config", version_base="1.3")
    def app(composed: DictConfig) -> None:
        try:
            _run(composed, HydraConfig.get())
        except (RefsceneError, OSError) as error:
            errors.append(error)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and does not print a traceback of its own
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--config-dir", "-cd")
    if folder := parser.parse_known_args()[0].config_dir:
        adopt_folder(folder)
    with config_errors():
        app()
    if errors:
        raise errors[0]
    return 0


def _run(composed: DictConfig, settings: HydraConf) -> None:
    from refscene.cli.console import Terminal
    from refscene.pipeline.runner import make_scene

    config = typed(composed)
    named = settings.run.dir != "." or "hydra.run.dir=." in settings.overrides.hydra
    here, folder = config.batch == 1 and config.cluster.name == "local", settings.runtime.output_dir if named else None
    if "improve" in composed:
        from refscene.cli.improve import improve
        from refscene.improve.plan import parse_plan

        if named:
            raise ConfigError("hydra.run.dir names one run, so it cannot go with an experiment. Use output_root.")
        improve(config, parse_plan(section_of(composed, "improve")))
    elif here and config.extension.enabled:
        from refscene.cli.episodes import play

        play(config, folder)
    elif here:
        with Terminal([config]) as terminal:
            terminal.summary(make_scene(config, folder, terminal))
    elif named:
        raise ConfigError(
            "hydra.run.dir names one run made here, so it cannot go with batch or a cluster. Use output_root."
        )
    else:
        from refscene.cli import multirun

        multirun.follows_seed(composed)
        multirun.sweep([config], [""])
