"""Read a stored run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from refscene.checks.record import Check
from refscene.errors import RunError
from refscene.pipeline.formats import GroundTruth, PosedStates, RunRecord, ValidationRecord, Verdict
from refscene.scene.schema import Scene
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_tree

RECORD = "run.json"
CONFIG = "config.yaml"
REPORT = "report.html"
SCENE = "hidden/scene.json"
GROUND_TRUTH = "hidden/ground_truth.json"
USD = "hidden/scene.usda"
PHYSICS_USD = "hidden/scene_physics.usda"
USD_FILES = (USD, "hidden/robot", "hidden/textures", "hidden/assets")
"""All that an engine or a renderer loads."""
VALIDATION = "hidden/validation.json"
DEMO = "hidden/demo"
STATES = "hidden/demo/states.json"
RENDERS = "hidden/renders"
RENDER_RECORD = "hidden/renders/render.json"
VIEW_VERDICT = "hidden/renders/verify.json"
FINAL_VERDICT = "hidden/finalize.json"
HARNESS_RECORD = "hidden/record.json"
BUNDLE = "bundle"
OBSERVATION = "observation"
ATTEMPT = "attempt"
"""Where a published run is made again, until the new one has passed."""
SET_ASIDE = "set_aside"
MARKS = "marks"
"""An empty file for each use of the run: `frozen.<split>` and `exported.<condition>`."""
LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    """A run's folder. Each property reads its file when asked."""

    folder: Path

    @property
    def record(self) -> RunRecord:
        return RunRecord.read(self.folder / RECORD)

    @property
    def config_data(self) -> dict[str, Any]:
        try:
            data = yaml.safe_load((self.folder / CONFIG).read_bytes())
        except (FileNotFoundError, yaml.YAMLError) as error:
            raise RunError(f"{self.folder / CONFIG} is missing or damaged. Finish the run first.") from error
        if not isinstance(data, dict):
            raise RunError(f"{self.folder / CONFIG} is damaged.")
        return data

    @property
    def attempt(self) -> "Run":
        return Run(self.folder / ATTEMPT)

    @property
    def output_root(self) -> Path:
        """Where it lies now. For a run with a folder of the user's naming, the folder above it."""
        usual = self.folder.name.startswith("seed-") and self.folder.parent.name == self.record.family
        return self.folder.parents[1 if usual else 0]

    def marks(self, use: str) -> list[str]:
        return sorted(path.name.removeprefix(f"{use}.") for path in (self.folder / MARKS).glob(f"{use}.*"))

    def mark(self, use: str, name: str) -> None:
        (self.folder / MARKS).mkdir(exist_ok=True)
        (self.folder / MARKS / f"{use}.{name}").touch()

    def files_now(self) -> dict[str, str]:
        """The hashes of the files that its record should list, as they are on disk."""
        names = {path.name for path in self.folder.iterdir()} - {RECORD, LOCK, ATTEMPT, SET_ASIDE, MARKS}
        return hash_tree(self.folder, names)

    @property
    def ground_truth(self) -> GroundTruth:
        return GroundTruth.read(self.folder / GROUND_TRUTH)

    @property
    def theta(self) -> dict[str, float]:
        return self.ground_truth.theta

    @property
    def scene(self) -> Scene:
        try:
            return Scene.model_validate_json((self.folder / SCENE).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise RunError(f"{self.folder / SCENE} is missing or damaged, or from a newer refscene.") from error

    @property
    def usd(self) -> Path:
        return self.folder / USD

    @property
    def states(self) -> PosedStates:
        return PosedStates.read(self.folder / STATES)

    @property
    def checks(self) -> dict[str, dict[str, list[Check]]]:
        """Every check so far, by stage and then by engine, view or file."""
        files: dict[str, tuple[type[ValidationRecord | Verdict], str]] = {
            "validate": (ValidationRecord, VALIDATION),
            "render": (Verdict, VIEW_VERDICT),
            "publish": (Verdict, FINAL_VERDICT),
        }
        return {
            stage: kind.read(self.folder / name).groups
            for stage, (kind, name) in files.items()
            if (self.folder / name).exists()
        }

    @property
    def observations(self) -> dict[str, Path]:
        """The published packages, by condition."""
        return {path.parent.name: path.parent for path in sorted((self.folder / OBSERVATION).glob("*/manifest.json"))}


def load_run(folder: str | Path) -> Run:
    run = Run(user_path(folder))
    if not (run.folder / RECORD).is_file():
        raise RunError(f"{folder} is not a run: it has no {RECORD}.")
    return run
