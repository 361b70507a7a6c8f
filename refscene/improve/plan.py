"""The `improve` config: what an experiment may change, and what it spends."""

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
"""The harness's own that a candidate may change. Any other key of the space is a skill's parameter."""
_Several = Annotated[int, Field(strict=True, ge=1, le=10_000)]
_Ladder = Annotated[tuple[Number, ...], Field(min_length=1), AfterValidator(lambda values: tuple(sorted(set(values))))]


class Layouts(Frozen):
    """How many each task has in each split."""

    development: _Several
    selection: _Several
    test: _Several
    near_m: Positive = 0.02


class ExperimentPlan(Frozen):
    tasks: tuple[Name, ...]
    """Values of `family.task`. With none, the family as it is."""
    layouts: Layouts
    generations: Annotated[int, Field(strict=True, ge=1, le=100)]
    candidates: Annotated[int, Field(strict=True, ge=1, le=32)]
    proposer: Literal["rules", "model", "random"]
    model: Endpoint | None = None
    baseline: bool = True
    stream: Count = 0
    space: dict[Name, _Ladder | None]
    skills: tuple[Name, ...] = ()
    """Those whose programs a model may rewrite."""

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
        return {name: values for name, values in self.space.items() if values}


def load_experiment(*overrides: str, config_dir: str | Path | None = None) -> tuple[RunConfig, ExperimentPlan]:
    """What `refscene.improve.run_experiment` takes. The overrides must have `experiment=improve`, or one like it."""
    composed = compose_config(overrides, config_dir)
    return typed(composed), parse_plan(section_of(composed, "improve"))


def parse_plan(section: Any) -> ExperimentPlan:
    """Check the `improve` section of a config, which is None where the config is no experiment."""
    if section is None:
        raise ConfigError("This config is no experiment. Add experiment=improve.")
    return parse(ExperimentPlan, section, "improve")
