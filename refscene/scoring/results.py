"""The results of scoring. The guide to scoring says what each figure means."""

from typing import Literal

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

Status = Literal["scored", "missing", "invalid", "timeout", "crashed"]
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


class Mean(Frozen):
    """A mean with its 95% confidence interval. `low` and `high` are None with fewer than two values."""

    mean: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.mean:.4f}" + ("" if self.low is None else f" [{self.low:.4f}, {self.high:.4f}]")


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
        line = scores.summary["theta_log"]
        print(f"{line.answered} of {line.scenes} answered: error {line.error}, baseline {line.baseline}")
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
    """The names of the entries in the folder of answers that belong to no scene."""
    summary: dict[str, Line]
    """The means over scenes, by measure: overall ones such as `theta_log` and `behaviour`, and then each key of θ."""
    scenes: dict[str, SceneScore]
    """The score of each scene, by the id that the answers use."""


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
