"""The records that a run stores. docs/runs.md describes each."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from refscene.checks.record import Check
from refscene.errors import RunError
from refscene.pipeline.config import StageName
from refscene.robot.plan import Plan
from refscene.scene.pose import Pose
from refscene.scene.theta import Parameter
from refscene.scene.values import Frozen
from refscene.storage.files import read_json, write_json

Hashes = dict[str, str]
"""SHA-256 by relative path."""


class Stored(Frozen):
    format_version: Literal[1] = 1

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = read_json(path)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise RunError(f"{path} does not exist.") from error
        except ValueError as error:
            raise RunError(f"{path} is damaged: {error}.") from error
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("format_version",):
                message = f"{path} has format version {data['format_version']}. Upgrade refscene to read it."
                raise RunError(message) from error
            raise RunError(f"{path} is damaged, or was not written by refscene.") from error


class StageRecord(Frozen):
    status: Literal["passed", "failed"]
    inputs: dict[str, str]
    seconds: float = 0.0


class RunRecord(Stored):
    """`run.json`. The status is that of the latest command; `stages` and `files` tell what the folder holds."""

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
    attempts: int
    rejections: dict[str, int]
    """How many attempts each gate refused."""
    others: dict[str, "Sampling"] = Field(default_factory=dict)


class GroundTruth(Stored):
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


class Checks(Frozen):
    checks: list[Check]


class ValidationRecord(Stored):
    passed: bool
    inputs: Hashes
    engines: dict[str, Checks]
    agreement: Checks

    @property
    def groups(self) -> dict[str, list[Check]]:
        return {name: group.checks for name, group in {**self.engines, "engines": self.agreement}.items()}


class State(Frozen):
    engine: str | None
    """The engine that reached it; None for the authored rest poses."""
    time_s: float
    poses: dict[str, Pose]
    """Of the bodies that are not where the USD has them."""


class States(Stored):
    states: dict[str, State]


class RenderRecord(Stored):
    renderer: dict[str, Any]
    environment: dict[str, str]
    inputs: Hashes
    views: dict[str, list[str]]
    """The cameras, by state."""
    files: Hashes


class Verdict(Stored):
    """`renders/verify.json` and `finalize.json`."""

    passed: bool
    inputs: Hashes
    groups: dict[str, list[Check]]

    @classmethod
    def of(cls, groups: dict[str, list[Check]], inputs: Hashes) -> Self:
        return cls(passed=all_pass(groups), inputs=inputs, groups=groups)


def all_pass(groups: dict[str, list[Check]]) -> bool:
    return not any(check.failed for checks in groups.values() for check in checks)
