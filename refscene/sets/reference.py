"""One published scene, as an evaluator reads it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from refscene.errors import RunError, unknown
from refscene.observe.conditions import Condition
from refscene.observe.labelled import LabelledScene
from refscene.observe.observation import Observation, hash_without_litter, load_observation
from refscene.observe.record import Disclosed, HarnessRecord
from refscene.pipeline.formats import BundleManifest
from refscene.pipeline.run import BUNDLE, RECORD, Run
from refscene.scene.problems import explain
from refscene.scene.schema import Scene
from refscene.storage.hashing import differences

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Reference:
    """A bundle whose files had their hashes, under this refscene's protocol, when it was opened."""

    bundle: Path
    sha256: str
    """Of the bundle's manifest."""
    record: HarnessRecord

    @classmethod
    def open(cls, bundle: Path, pinned_sha256: str | None = None) -> "Reference":
        """The manifest is held to `pinned_sha256`, and to the record of the run that the bundle lies in."""
        manifest, found = BundleManifest.read(bundle / MANIFEST), hash_without_litter(bundle)
        sha256, pins = found.pop(MANIFEST), {pinned_sha256} - {None}
        if bundle.name == BUNDLE and (bundle.parent / RECORD).exists():
            pins.add(Run(bundle.parent).record.files.get(f"{BUNDLE}/{MANIFEST}"))
        if problems := differences(manifest.files, found) + [f"changed {MANIFEST}"] * bool(pins - {sha256}):
            since = "as it was pinned" if pinned_sha256 not in (None, sha256) else "as it was published"
            raise RunError(f"{bundle} is not {since}: {', '.join(problems)}. Restore it from a copy.")
        record = HarnessRecord.read(bundle / "record.json")
        record.protocol.require_current(str(bundle))
        return cls(bundle, sha256, record)

    @property
    def run(self) -> Run:
        if not (self.bundle.parent / RECORD).exists():
            raise RunError(f"{self.bundle} is a bundle without its run, and the packages are in the run.")
        return Run(self.bundle.parent)

    @property
    def theta(self) -> dict[str, float]:
        """By public key."""
        return self.record.theta

    @cached_property
    def scene(self) -> Scene:
        """Held to the contract: its parts fit together and hold the θ that the record has."""
        try:
            scene = Scene.model_validate_json((self.bundle / "scene.json").read_bytes())
        except ValidationError as error:
            raise RunError(f"{self.bundle / 'scene.json'} breaks the scene contract: {explain(error, '')}") from error
        if {
            key: parameter.value for key, parameter in LabelledScene(scene, self.record.labels).theta.items()
        } != self.theta:
            raise RunError(f"{self.bundle} breaks the scene contract: scene.json and record.json differ in θ.")
        return scene

    @property
    def views(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted((self.bundle / "views").glob("*.png"))}

    def disclosure(self, condition: str) -> Disclosed:
        Condition.parse(condition)
        if condition not in self.record.observations:
            raise RunError(f"In {self.bundle.parent}: " + unknown("package", condition, self.record.observations))
        return self.record.observations[condition]

    def observation(self, condition: str) -> Observation:
        """The very package that was published with this θ."""
        pinned, observation = self.disclosure(condition), load_observation(self.run.folder, condition)
        if observation.manifest.observation_sha256 != pinned.observation_sha256:
            raise RunError(f"{observation.folder} is not the package that was published with {self.bundle}.")
        return observation
