"""The records of a scoring. docs/scoring.md says what each figure means."""

from typing import Literal

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

Status = Literal["scored", "missing", "invalid", "timeout", "crashed"]
WORST = 1.0
"""Of the errors that have a bound: behaviour and masks."""


class ParameterScore(Frozen):
    truth: float
    estimate: float | None
    error: float
    """The baseline's, where there is no estimate."""
    baseline: float
    baseline_error: float
    scale: str
    inert: bool


class Behaviour(Frozen):
    error: float
    baseline_error: float
    probes: dict[str, float]


class BodyErrors(Frozen):
    center_m: float
    size_m: float
    surface_m: float


class JointErrors(Frozen):
    axis_deg: float
    travel: float
    """As a fraction of the true travel."""
    offset_m: float | None
    """Of a hinge's line."""


class RebuiltScore(Frozen):
    settles: bool
    moved_m: float | None
    """None if the simulation diverged."""
    bodies: dict[str, BodyErrors | None]
    """None for a label that the submission lacks."""
    joints: dict[str, JointErrors | None]
    """None for one that it lacks, or that is of another kind."""
    masks: dict[str, float]
    """One minus the intersection over the union, for each body in view."""
    notes: list[str]


class SceneScore(Frozen):
    scene_id: str
    family: str
    status: Status
    message: str | None = None
    is_rebuilt: bool = False
    theta: dict[str, ParameterScore]
    behaviour: Behaviour | None = None
    rebuilt: RebuiltScore | None = None
    """None unless a rebuilt scene has loaded."""


class Mean(Frozen):
    """With its 95% interval, if there are two values or more."""

    mean: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.mean:.4f}" + ("" if self.low is None else f" [{self.low:.4f}, {self.high:.4f}]")


class Line(Frozen):
    """One measure, over the scenes that have it."""

    unit: str
    scenes: int
    answered: int
    error: Mean
    answered_error: Mean | None
    baseline: Mean | None
    difference: Mean | None
    """The error less the baseline's, scene by scene."""


class Scores(Stored):
    condition: str
    held_out: bool
    engine: str | None
    """None if nothing was simulated."""
    protocols: dict[str, str]
    """The hash of each family's lock."""
    counts: dict[Status, int]
    strays: list[str]
    summary: dict[str, Line]
    scenes: dict[str, SceneScore]
    """By the id that the answers use."""


class Pair(Frozen):
    unit: str
    scenes: int
    first: Mean
    second: Mean
    difference: Mean
    """The first less the second, scene by scene."""
    first_better: int
    second_better: int


class Comparison(Stored):
    paired: int
    unpaired: int
    measures: dict[str, Pair]
    first: Scores
    second: Scores
