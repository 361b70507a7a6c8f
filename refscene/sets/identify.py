"""The reference solver for one observation package, with the priors of the package's family."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from refscene import extras
from refscene.config.compose import load_config
from refscene.engines.registry import EngineChoice, installed, open_engine
from refscene.errors import ConfigError, RunError
from refscene.observe.observation import Observation, load_observation
from refscene.scene.theta import Prior
from refscene.scoring.identify import Identified, identify_with
from refscene.scoring.watching import identify_from_video

_config = lru_cache(maxsize=8)(load_config)


def identify(
    package: str | Path | Observation, *overrides: str, engine: str | None = None, config_dir: str | Path | None = None
) -> Identified:
    """Estimate the withheld θ of a `-probes` or a `-video` package, by a least-squares fit to its motion.

    This reference solver reads only the package and the priors in its family's config. For probes, it simulates the
    package's public geometry if there is any, and otherwise a block on a level slab or a lone slider. For videos, it
    follows a point through each clip's pixels. `refscene.lab.identify` is the solver of the lab.

    Args:
        package: The folder of a package, or an `Observation` of one.
        *overrides: Overrides of the family's config, for a package that was made with other priors.
        engine: The engine that simulates each trial of probes. By default it is the one that made them if that is
            installed, and MuJoCo otherwise.
        config_dir: A folder of your own config files, which a family of your own needs.

    Returns:
        An object with the estimate `theta` by public key, its 90% `intervals`, the `unrevealed` keys with the reason
        for each, the `refused` keys that no model explains, `standard_errors` and `misfits`. Its `document()` is the
        estimate in the JSON form that `score` reads.

    Raises:
        RunError: The package cannot be read, or has no measured motion.
        ConfigError: The family's config cannot be loaded.
        UnavailableError: The engine is unknown or not installed.

    Examples:
        ```python
        observation = refscene.load_observation("path/to/run", "two_views-none-probes")
        found = refscene.identify(observation)
        print(found.theta, found.unrevealed)
        ```
    """
    observation = package if isinstance(package, Observation) else load_observation(package)
    if observation.videos:
        extras.require("lab", "Reading a video")
        return identify_from_video(observation, observation.videos, family_priors(observation, overrides, config_dir))
    if not (evidence := observation.evidence):
        mend = "Use a condition that ends in -video, -probes or -lab."
        if observation.lab:
            mend = "Give the whole export, whose answer key its lab needs, or use refscene.lab.identify."
        raise RunError(
            f"{observation.folder} is a package of {observation.condition}, which has no measured motion. {mend}"
        )
    engine = engine or (evidence.sheet.engine if installed(evidence.sheet.engine) else "mujoco")
    EngineChoice.model_construct(names=(engine,)).resolve()
    return identify_with(observation, evidence, family_priors(observation, overrides, config_dir), open_engine(engine))


def family_priors(
    observation: Observation, overrides: Sequence[str], config_dir: str | Path | None
) -> dict[str, Prior]:
    """Return the priors of a package's parameters, from the config of its family with these overrides."""
    family = f"family={observation.manifest.family}"
    try:
        config = _config(family, "engine=mujoco", *overrides, config_dir=config_dir)
    except ConfigError as error:
        raise ConfigError(
            f"The priors come from the config of {family}, and a family of your own needs --config-dir.\n{error}"
        ) from error
    return config.priors(observation.manifest.objects)
