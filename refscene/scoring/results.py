"""The results of scoring. The guide to scoring says what each figure means."""

from typing import Literal

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

Status = Literal["scored", "missing", "invalid", "timeout", "crashed"]
Outcome = Literal["answered", "refused", "unreadable", "cut_off", "crashed", "failed"]
"""What came of asking an agent. `crashed` is a command's own failure. `failed` is a provider's, and is never scored."""
WORST = 1.0
"""The largest value of the errors that have a bound, such as those of behaviour and masks."""


class ParameterScore(Frozen):
    """The error in one parameter of θ, beside that of the baseline, which answers with the prior's median."""

    truth: float
    estimate: float | None
    error: float
    """The estimate's error, or the baseline's if there is no estimate."""
    baseline: float
    baseline_error: float
    scale: str
    """The scale of the errors: `log` or `absolute`."""
    inert: bool
    """Whether the parameter acts on nothing in this scene."""
    skill: float | None = None
    """The estimate's skill, from −1 to 1, or None if the parameter does not count towards skill."""
    interval: tuple[float, float] | None = None
    """The answer's own 90% interval."""


class Behaviour(Frozen):
    """How far an answer's motion is from the true motion, from 0 to 1. `error` is the mean over `probes`."""

    error: float
    baseline_error: float
    probes: dict[str, float]


class BodyErrors(Frozen):
    """The errors in a rebuilt body: its bounding box's centre and extent, and the mean distance between surfaces."""

    center_m: float
    size_m: float
    surface_m: float


class JointErrors(Frozen):
    """The errors in a rebuilt joint."""

    axis_deg: float
    travel: float
    """The sum of the errors in the two limits, as a fraction of the true travel."""
    offset_m: float | None
    """The distance from the true hinge's origin to the rebuilt hinge's line, or None for a sliding joint."""


class RebuiltScore(Frozen):
    """How well a rebuilt scene stays at rest, and how close its geometry is to the truth."""

    settles: bool
    moved_m: float | None
    """The furthest that a body moved while the scene was left alone, or None if the simulation diverged."""
    bodies: dict[str, BodyErrors | None]
    """The errors in each labelled body, or None for one that the submission lacks."""
    joints: dict[str, JointErrors | None]
    """The errors in each labelled joint, or None for one that the submission lacks or gives another kind."""
    masks: dict[str, float]
    """One minus the intersection over the union, for each body in view."""
    notes: list[str]


class SceneScore(Frozen):
    """The score of the answer for one scene."""

    scene_id: str
    family: str
    status: Status
    message: str | None = None
    is_rebuilt: bool = False
    theta: dict[str, ParameterScore]
    behaviour: Behaviour | None = None
    rebuilt: RebuiltScore | None = None
    """The score of a rebuilt scene. It is None for an estimate, and for a rebuilt scene that did not load."""
    outcome: Outcome | None = None
    """Whether the answer was given, `refused`, `unreadable` or `cut_off`. It is None if there is no answer at all."""
    notes: list[str] = []
    """What was left out of the answer, such as a bad value or an unknown key."""
    twin_of: str | None = None
    """The id of the scene that a twin looks the same as, or None if this is no twin."""


class Mean(Frozen):
    """A mean with its 95% confidence interval. `low` and `high` are None with fewer than two values."""

    mean: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.mean:.4f}" + ("" if self.low is None else f" [{self.low:.4f}, {self.high:.4f}]")


class Calibration(Frozen):
    """How well an agent's 90% intervals hold the truth. Widths are in units of the prior's own 90% interval."""

    given: float
    """The share of the values that count towards skill which have an interval."""
    coverage: Mean
    """The share of the intervals that hold the truth. An honest agent has 0.9."""
    width: Mean
    interval_score: Mean
    """The width, plus 20 times the distance by which the truth lies outside. A proper score: lower is better."""
    below: tuple[float, ...]
    """The shares of truths below the low end, the estimate and the high end. An honest agent has 0.05, 0.5 and 0.95."""


class SkillDifference(Frozen):
    """The skill of one agent minus that of another, paired scene by scene."""

    scenes: int
    difference: Mean
    first_better: int
    """The number of scenes on which the first agent has more skill."""
    second_better: int


class Line(Frozen):
    """One line of the summary: a measure's means over the scenes that have that measure."""

    unit: str
    scenes: int
    answered: int
    error: Mean
    answered_error: Mean | None
    baseline: Mean | None
    difference: Mean | None
    """The mean over scenes of the error minus the baseline's error."""


class Scores(Stored):
    """The scores of one agent's answers to a set of scenes. `score` returns it.

    Examples:
        ```python
        scores = refscene.score("for_agent", "answers")
        print(f"Skill {scores.skill}, with {scores.answered:.0%} of the values answered")
        for package_id, scene in scores.scenes.items():
            print(package_id, scene.status, {key: each.error for key, each in scene.theta.items()})
        ```
    """

    condition: str
    """The name of the condition that the answers were scored under."""
    held_out: bool
    """Whether the scenes are a held-out set, whose θ an agent could not find by trying seeds."""
    engine: str | None
    """The engine that simulated the answers, or None if nothing was simulated."""
    protocols: dict[str, str]
    """The hash of each family's protocol lock."""
    counts: dict[Status, int]
    """The number of scenes with each status that occurs: `scored`, `missing`, `invalid`, `timeout` or `crashed`."""
    strays: list[str]
    """The entries in the folder of answers, or the lines in their file, that belong to no scene."""
    summary: dict[str, Line]
    """The means over scenes, by measure: overall ones such as `theta_log` and `behaviour`, and then each key of θ."""
    scenes: dict[str, SceneScore]
    """The score of each scene, by the id that the answers use."""
    skill: Mean | None = None
    """The headline: 1 for the truth, 0 for the prior's median and −1 for no answer. None if no parameter counts."""
    answered: float | None = None
    """The share of the values that count towards skill for which there is an estimate."""
    calibration: Calibration | None = None
    """How well the answers' 90% intervals hold the truth, or None if they give no interval."""


class Pair(Frozen):
    """One measure under two scorings, with the number of scenes on which each has the smaller error."""

    unit: str
    scenes: int
    first: Mean
    second: Mean
    difference: Mean
    """The mean over scenes of the first error minus the second."""
    first_better: int
    second_better: int


class Comparison(Stored):
    """Two scorings that are paired scene by scene. `compare_scores` returns it.

    Examples:
        ```python
        comparison = refscene.compare_scores(first, second)
        for name, pair in comparison.measures.items():
            print(f"{name}: {pair.difference}; the first is better on {pair.first_better} of {pair.scenes}")
        ```
    """

    paired: int
    """The number of scenes that both scorings have."""
    unpaired: int
    """The number of scenes that only one of the scorings has. They are left out of `measures`."""
    measures: dict[str, Pair]
    """The paired errors, by measure. A `difference` below zero means that the first scoring has the smaller error."""
    first: Scores
    """The first scoring, in full."""
    second: Scores
    """The second scoring, in full."""
    skill: Mean | None = None
    """The first scoring's skill, as in `first.skill`."""
    paired_skill: SkillDifference | None = None
    """The first scoring's skill minus the second's, on the parameters that count for both."""
