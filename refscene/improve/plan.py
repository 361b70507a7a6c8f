"""The `improve` section of a config: what an experiment may change, and how many episodes it plays."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from refscene.agent.chat import Endpoint
from refscene.config.compose import compose_config, section_of, typed
from refscene.config.parsing import parse
from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError
from refscene.scene.values import Count, Frozen, Name, Number, Positive

SETTINGS = ("query_budget", "history_every", "history_kept", "history_shown", "turns_shown", "done_claims")
"""The fields of a harness that a candidate may change. Any other key of the space is a parameter of its skills."""
_Several = Annotated[int, Field(strict=True, ge=1, le=10_000)]
_Ladder = Annotated[tuple[Number, ...], Field(min_length=1), AfterValidator(lambda values: tuple(sorted(set(values))))]


class Layouts(Frozen):
    """How many layouts (scenes) each task has in each split."""

    development: _Several
    selection: _Several
    test: _Several
    near_m: Positive = 0.02
    """Two layouts are near-duplicates if their moving bodies pair off within this distance."""


class ExperimentPlan(Frozen):
    """The `improve` section of a config, which says what an experiment may change and how many episodes it plays.

    The public name of this class is `refscene.improve.Plan`. `refscene.load_experiment` makes one from overrides.

    Examples:
        >>> from refscene.improve import Plan
        >>> plan = Plan(
        ...     tasks=["stack"],
        ...     layouts={"development": 4, "selection": 4, "test": 8},
        ...     generations=2,
        ...     candidates=2,
        ...     proposer="rules",
        ...     space={"squeeze_m": [0.008, 0.002, 0.004], "speed_m_s": None},
        ... )
        >>> plan.ladders
        {'squeeze_m': (0.002, 0.004, 0.008)}
    """

    tasks: tuple[Name, ...]
    """The values of `family.task` to play. If there are none, the family is played as it is configured."""
    layouts: Layouts
    """How many scenes each task has in the splits `development`, `selection` and `test`."""
    generations: Annotated[int, Field(strict=True, ge=1, le=100)]
    """How many rounds of proposals and selection there are."""
    candidates: Annotated[int, Field(strict=True, ge=1, le=32)]
    """The most candidates that are proposed in each generation."""
    proposer: Literal["rules", "model", "random"]
    """What proposes the candidates: built-in rules, a model, or random draws from the space."""
    model: Endpoint | None = None
    """The endpoint of the model that proposes. It must be given if, and only if, `proposer` is `model`."""
    baseline: bool = True
    """Whether the random proposer runs too, with as many candidates, as a baseline."""
    stream: Count = 0
    """The seed of the random proposer."""
    space: dict[Name, _Ladder | None]
    """The values that a candidate may give each harness setting or skill parameter. None drops an entry."""
    skills: tuple[Name, ...] = ()
    """The skills whose programs a model may rewrite."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.proposer == "model") != bool(self.model):
            raise ValueError("proposer=model goes with +improve.model.address=... and +improve.model.model=...")
        if len(set(self.tasks)) < len(self.tasks):
            raise ValueError("tasks has a task twice")
        if not (self.ladders or self.skills):
            raise ValueError("its space is empty, so no candidate could differ from its parent")
        return self

    @property
    def ladders(self) -> dict[str, tuple[float, ...]]:
        """The entries of `space` that are not dropped, each with its values in ascending order."""
        return {name: values for name, values in self.space.items() if values}


def load_experiment(*overrides: str, config_dir: str | Path | None = None) -> tuple[RunConfig, ExperimentPlan]:
    """Compose an experiment's config from overrides, as the command line does.

    Args:
        *overrides: Hydra overrides, which include `experiment=improve`, or another config with an `improve` section.
        config_dir: A folder of your own config files, as with `--config-dir`.

    Returns:
        The run's config and the experiment's plan, which are the first arguments of `refscene.improve.run_experiment`.

    Raises:
        ConfigError: An override or a value is invalid, or the config has no `improve` section.

    Examples:
        ```python
        import refscene
        from refscene.improve import run_experiment

        config, plan = refscene.load_experiment("experiment=improve", "improve.candidates=3")
        lineage = run_experiment(config, plan)
        ```
    """
    composed = compose_config(overrides, config_dir)
    return typed(composed), parse_plan(section_of(composed, "improve"))


def parse_plan(section: Any) -> ExperimentPlan:
    """Check the `improve` section of a config, which is None where the config is no experiment."""
    if section is None:
        raise ConfigError("This config is no experiment. Add experiment=improve.")
    return parse(ExperimentPlan, section, "improve")
