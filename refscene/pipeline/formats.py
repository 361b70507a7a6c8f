"""The JSON records that a run stores."""

from typing import Any, Literal, Self

from pydantic import Field

from refscene.checks.record import Check
from refscene.config.run_config import StageName
from refscene.robot.plan import Plan
from refscene.scene.pose import Pose
from refscene.scene.stored import Hashes, Reproducible, Stored
from refscene.scene.theta import Parameter
from refscene.scene.values import Frozen


class StageRecord(Frozen):
    """The outcome of one stage, with the hashes and versions of its inputs."""

    status: Literal["passed", "failed"]
    inputs: dict[str, str]
    seconds: float = 0.0


class RunRecord(Stored):
    """The contents of `run.json`. The status is the latest command's; `stages` and `files` describe the folder."""

    status: Literal["passed", "failed"]
    reached: StageName
    cause: Literal["gate", "error", "unfinished"] | None
    message: str | None = None
    family: str
    seed: int
    scene_id: str
    config_sha256: str
    stages: dict[StageName, StageRecord]
    files: Hashes
    versions: dict[str, str]
    git_commit: str | None


class Sampling(Frozen):
    """The counts of a scene's rejection sampling."""

    attempts: int
    rejections: dict[str, int]
    """How many attempts each gate refused."""
    others: dict[str, "Sampling"] = Field(default_factory=dict)
    """The counts of what is drawn apart from θ, such as a room, by name."""


class GroundTruth(Reproducible):
    """The contents of `ground_truth.json`: θ, and every other value that is withheld from an agent."""

    scene_id: str
    family: str
    seed: int
    theta: dict[str, float]
    parameters: dict[str, Parameter]
    fixed: dict[str, float]
    """Every physical value of the scene and its robot that is not in θ."""
    derived: dict[str, float]
    withheld_geometry: dict[str, float]
    sampling: Sampling
    plans: dict[str, Plan]
    notes: tuple[str, ...] = ()
    """What the family told the user while it drew the scene, such as the repairs to an asset."""


class Checks(Frozen):
    checks: list[Check]


class ValidationRecord(Stored):
    """The contents of `validation.json`: each engine's checks, and the check that the engines agree."""

    passed: bool
    inputs: Hashes
    engines: dict[str, Checks]
    agreement: Checks
    layout: Checks | None = None
    """The checks of how the parts fit together, if the family has any."""

    @property
    def groups(self) -> dict[str, list[Check]]:
        """The checks by engine, with their agreement under the name `engines`, and then the `layout`."""
        groups = {**self.engines, "engines": self.agreement, "layout": self.layout}
        return {name: group.checks for name, group in groups.items() if group}


class PosedState(Frozen):
    """One moment of a scene that can be rendered."""

    engine: str | None
    """The engine that reached the state, or None for the authored rest poses."""
    time_s: float
    poses: dict[str, Pose]
    """The world poses of the bodies that are not where the USD has them."""


class PosedStates(Stored):
    """The contents of `states.json`."""

    states: dict[str, PosedState]


class RenderRecord(Stored):
    """The contents of `render.json`: how the views were rendered, and from which files."""

    renderer: dict[str, Any]
    environment: dict[str, str]
    inputs: Hashes
    views: dict[str, list[str]]
    """The names of the rendered cameras, by state."""
    files: Hashes


class Verdict(Stored):
    """Groups of checks, with the hashes of what they checked, as in `renders/verify.json` and `finalize.json`."""

    passed: bool
    inputs: Hashes
    groups: dict[str, list[Check]]

    @classmethod
    def of(cls, groups: dict[str, list[Check]], inputs: Hashes) -> Self:
        return cls(passed=all_pass(groups), inputs=inputs, groups=groups)


class BundleManifest(Reproducible):
    """The contents of `bundle/manifest.json`."""

    scene_id: str
    family: str
    seed: int
    config_sha256: str
    engines: tuple[str, ...]
    renderer: str
    files: Hashes


def all_pass(groups: dict[str, list[Check]]) -> bool:
    return not any(check.failed for checks in groups.values() for check in checks)
