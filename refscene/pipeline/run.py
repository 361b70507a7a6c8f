"""Read a stored run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from refscene.checks.record import Check
from refscene.errors import RunError
from refscene.observe.added import ADDED, packages_in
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
"""Every file and folder that an engine or a renderer loads."""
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
"""The folder in which a published run is made again, until the new one has passed."""
SET_ASIDE = "set_aside"
"""The folder that keeps files which someone edited or added."""
MARKS = "marks"
"""The folder with an empty file for each use of the run: `frozen.<split>` and `exported.<condition>`."""
LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    """The stored files of one scene, as `make_scene` and `load_run` return them.

    Each property reads its file when it is asked for, and raises `RunError` if that is missing or damaged. Only the
    folders in `observations` are fit for an agent to see: the rest gives θ away.

    Examples:
        ```python
        import refscene

        run = refscene.make_scene(refscene.load_config("seed=7", "engine=mujoco", "until=validate"))
        print(run.record.status, run.theta["drawer.mass"])
        for check in run.checks["validate"]["mujoco"]:
            print(check.id, check.title, check.status)
        ```
    """

    folder: Path
    """The run's folder."""

    @property
    def record(self) -> RunRecord:
        """The contents of `run.json`: the run's status, its stages, the hashes of its files, and library versions."""
        return RunRecord.read(self.folder / RECORD)

    @property
    def config_data(self) -> dict[str, Any]:
        """The resolved config in `config.yaml`, as plain data."""
        try:
            data = yaml.safe_load((self.folder / CONFIG).read_bytes())
        except (FileNotFoundError, yaml.YAMLError) as error:
            raise RunError(f"{self.folder / CONFIG} is missing or damaged. Finish the run first.") from error
        if not isinstance(data, dict):
            raise RunError(f"{self.folder / CONFIG} is damaged.")
        return data

    @property
    def attempt(self) -> "Run":
        """The run in `attempt/`, where a published run is made again. Its folder exists only until that succeeds."""
        return Run(self.folder / ATTEMPT)

    @property
    def output_root(self) -> Path:
        """The output root under which the run lies. For a folder that the user named, it is the parent folder."""
        usual = self.folder.name.startswith("seed-") and self.folder.parent.name == self.record.family
        return self.folder.parents[1 if usual else 0]

    def marks(self, use: str) -> list[str]:
        """List the splits that the run is frozen in, or the conditions in which it was exported.

        Args:
            use: `"frozen"` for the splits, or `"exported"` for the conditions.
        """
        return sorted(path.name.removeprefix(f"{use}.") for path in (self.folder / MARKS).glob(f"{use}.*"))

    def mark(self, use: str, name: str) -> None:
        """Note that the run has been frozen or exported.

        Args:
            use: `"frozen"` or `"exported"`.
            name: The name of the split or of the condition.
        """
        (self.folder / MARKS).mkdir(exist_ok=True)
        (self.folder / MARKS / f"{use}.{name}").touch()

    def files_now(self) -> dict[str, str]:
        """Hash the files on disk that the record should list, by relative path, to compare with `record.files`."""
        names = {path.name for path in self.folder.iterdir()} - {RECORD, LOCK, ATTEMPT, SET_ASIDE, MARKS, ADDED}
        return hash_tree(self.folder, names)

    @property
    def ground_truth(self) -> GroundTruth:
        """The ground truth: θ with its units and priors, the fixed and derived values, and the robot's plans."""
        self.require_scene()
        return GroundTruth.read(self.folder / GROUND_TRUTH)

    def require_scene(self) -> None:
        """Raise a `RunError` that gives the cause if the run never got as far as writing its scene."""
        if (self.folder / SCENE).exists() or not (self.folder / RECORD).exists():
            return
        if (record := self.record).status == "failed" and record.reached == "sample":
            cause = f"it failed in sampling. {record.message}" if record.message else "its sampling did not finish."
            raise RunError(f"{self.folder} has no scene, because {cause}")

    @property
    def theta(self) -> dict[str, float]:
        """The hidden physical parameters in SI units, by `owner.quantity`, such as `drawer.mass`."""
        return self.ground_truth.theta

    @property
    def scene(self) -> Scene:
        """The scene's bodies, joints, materials, robots, lights, cameras and θ."""
        self.require_scene()
        try:
            return Scene.model_validate_json((self.folder / SCENE).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise RunError(f"{self.folder / SCENE} is missing or damaged, or from a newer refscene.") from error

    @property
    def usd(self) -> Path:
        """The path of the USD file that holds the whole scene."""
        return self.folder / USD

    @property
    def states(self) -> PosedStates:
        """The poses of the bodies in each state that can be rendered: A, at rest, and B, in the scripted task."""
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
        """The folder of each package by condition, added ones too. Before the run is published there are none."""
        return packages_in(self.folder)


def load_run(folder: str | Path) -> Run:
    """Open a stored run, whether it passed, failed or is unfinished.

    Args:
        folder: The run's folder, which has a `run.json`.

    Raises:
        RunError: The folder is not a run.

    Examples:
        ```python
        import refscene

        run = refscene.load_run("my_run")  # made by: refscene hydra.run.dir=my_run
        print(run.record.status, run.theta)
        ```
    """
    run = Run(user_path(folder))
    if not (run.folder / RECORD).is_file():
        raise RunError(f"{folder} is not a run: it has no {RECORD}.")
    return run
