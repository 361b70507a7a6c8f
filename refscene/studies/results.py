"""The results of `table`. The guide to evaluating models says what each figure means."""

from typing import Any

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.scoring.results import Calibration, Mean, Outcome, SkillDifference


class Row(Frozen):
    """The results of one model, command or baseline under one condition."""

    model: str
    """The agent's name. Agents of one name whose prompts or settings differ get a hash after it."""
    condition: str
    kind: str
    """Whether the agent is a `model`, a `command` or a `baseline`."""
    settings: dict[str, Any]
    """What else defines the agent, such as `prompt_sha256` and `temperature`."""
    held_out: bool
    scenes: int
    """The number of scenes with at least one scored answer."""
    answers: int
    """The number of scored answers, which is the scenes times their repeats."""
    skill: Mean | None
    """The mean skill over scenes, or None if no parameter counts."""
    answered: float | None
    """The share of the values that count towards skill for which there is an estimate."""
    errors: dict[str, Mean]
    """The mean error of the estimates that were given, by kind of parameter."""
    calibration: Calibration | None
    rebuilt: dict[str, Mean]
    """The measures of rebuilt scenes, such as `not_loaded`, `masks` and `behaviour`, if the agent gave any."""
    outcomes: dict[Outcome, int]
    """The number of replies with each outcome. Those that `failed` are in no other figure."""
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    """The cost of all the row's replies, or None unless each of them has a cost."""
    tracking: Mean | None = None
    """Between twins: 1 if the answers always move with θ, and 0 if they follow only the looks. None without twins."""


class RowComparison(SkillDifference):
    """The skill of one row minus that of another, paired scene by scene. `first` and `second` index the rows."""

    first: int
    second: int
    sentence: str
    """The sentence that says which row is ahead, or that the data cannot tell."""


class StudyTable(Stored):
    """The table of one or more studies. `table` returns it.

    Examples:
        ```python
        results = refscene.table("study")
        for row in results.rows:
            print(row.model, row.condition, row.skill)
        for comparison in results.comparisons:
            print(comparison.sentence)
        ```
    """

    rows: list[Row]
    """A row for each agent and condition: by condition, and then by falling skill."""
    comparisons: list[RowComparison]
    """Each pair of rows that have the same condition or the same agent."""
    left_out: dict[str, dict[str, int]]
    """The number of scenes in which skill leaves a key out as `inert` or `not revealable`, under any condition."""
    warnings: list[str]
    """What a reader of the figures should know, such as that some calls failed."""
