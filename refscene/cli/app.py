"""The Hydra app, which makes one scene, or starts episodes, a sweep or an experiment.

With -m, Hydra does not call the app: refscene's launcher hands the jobs to `multirun.launch` instead.
"""

import argparse
import os
import sys

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from refscene.config.compose import CONF, adopt_folder, config_errors, require_shallow, section_of, typed
from refscene.errors import ConfigError, RefsceneError


def main() -> int:
    # An error is raised only after the app has returned, or Hydra would print a line of its own about it.
    errors: list[Exception] = []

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
    require_shallow(sys.argv[1:])
    with config_errors():
        app()
    if errors:
        raise errors[0]
    return 0


def _run(composed: DictConfig, settings: HydraConf) -> None:
    from refscene.cli.console import Terminal
    from refscene.pipeline.runner import make_scene

    config = typed(composed)
    folder_is_named = settings.run.dir != "." or "hydra.run.dir=." in settings.overrides.hydra
    folder = settings.runtime.output_dir if folder_is_named else None
    is_one_local_run = config.batch == 1 and config.cluster.name == "local"
    if "improve" in composed:
        from refscene.cli.improve import improve
        from refscene.improve.plan import parse_plan

        if folder_is_named:
            raise ConfigError("hydra.run.dir names one run, so it cannot go with an experiment. Use output_root.")
        if not getattr(config.cluster, "wait", True):
            raise ConfigError("An experiment needs each sweep's results for the next, so cluster.wait must be true.")
        improve(config, parse_plan(section_of(composed, "improve")))
    elif "certificate" in composed:
        from refscene.cli.certify import print_certificate

        if folder_is_named or not is_one_local_run:
            raise ConfigError("A certificate is of one seed and is made here, without batch, cluster or hydra.run.dir.")
        print_certificate(config, section_of(composed, "certificate"))
    elif is_one_local_run and config.extension.enabled:
        from refscene.cli.episodes import play

        play(config, folder)
    elif is_one_local_run:
        with Terminal([config]) as terminal:
            terminal.summary(make_scene(config, folder, terminal))
    elif folder_is_named:
        raise ConfigError(
            "hydra.run.dir names one run made here, so it cannot go with batch or a cluster. Use output_root."
        )
    else:
        from refscene.cli import multirun

        multirun.follows_seed(composed)
        multirun.sweep([config], [""], list(settings.overrides.task))
