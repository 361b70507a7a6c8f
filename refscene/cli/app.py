"""The Hydra app: one run, or under `-m` one after another."""

import os
import sys

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from refscene.cli.compose import CONF, config_errors, typed
from refscene.cli.main import describe
from refscene.errors import ConfigError, GateError


def main() -> int:
    failed: list[str] = []

    @hydra.main(str(CONF), "config", version_base="1.3")
    def app(composed: DictConfig) -> None:
        from refscene.cli.console import Terminal
        from refscene.pipeline.runner import make_scene

        config, settings = typed(composed), HydraConfig.get()
        sweeping = settings.mode == RunMode.MULTIRUN
        named = settings.run.dir != "." or "hydra.run.dir=." in settings.overrides.hydra
        if named and sweeping:
            raise ConfigError("hydra.run.dir names one run, so it cannot go with -m. Use output_root.")
        try:
            with Terminal(config) as terminal:
                terminal.summary(make_scene(config, settings.run.dir if named else None, terminal))
        except GateError as error:
            if not sweeping:
                raise
            print(f"Error: {describe(error)}", file=sys.stderr)
            failed.append(" ".join(settings.overrides.task))

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and does not print a traceback of its own
    with config_errors():
        app()
    if failed:
        raise GateError("These runs failed:\n  " + "\n  ".join(failed))
    return 0
