"""The least-squares baseline for one observation package, with the priors of the package's family."""

from functools import lru_cache
from pathlib import Path

from refscene.config.compose import load_config
from refscene.engines.registry import EngineChoice, installed, open_engine
from refscene.errors import ConfigError, RunError
from refscene.observe.observation import Observation, load_observation
from refscene.scoring.identify import Identified, identify_with

_config = lru_cache(maxsize=8)(load_config)


def identify(
    package: str | Path | Observation, *overrides: str, engine: str | None = None, config_dir: str | Path | None = None
) -> Identified:
    """The priors are those of the family's config, with `overrides`. By default the engine is the package's own."""
    observation = package if isinstance(package, Observation) else load_observation(package)
    if not (evidence := observation.evidence):
        raise RunError(
            f"{observation.folder} is a package of {observation.condition}, which has no measured motion. "
            "Use a condition that ends in -probes."
        )
    engine = engine or (evidence.sheet.engine if installed(evidence.sheet.engine) else "mujoco")
    EngineChoice.model_construct(names=(engine,)).resolve()
    family = f"family={observation.manifest.family}"
    try:
        config = _config(family, "engine=mujoco", *overrides, config_dir=config_dir)
    except ConfigError as error:
        raise ConfigError(
            f"The priors come from the config of {family}; one of your own needs --config-dir. {error}"
        ) from error
    return identify_with(observation, evidence, config.priors(observation.manifest.objects), open_engine(engine))
