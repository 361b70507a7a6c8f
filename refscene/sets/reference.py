"""One published scene, as an evaluator reads it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from refscene.errors import RunError, unknown
from refscene.observe.conditions import Condition
from refscene.observe.evidence import ProbeSheet
from refscene.observe.labelled import LabelledScene
from refscene.observe.observation import Observation, hash_without_litter, load_observation
from refscene.observe.package import GEOMETRY, PROBES
from refscene.observe.record import Disclosed, HarnessRecord
from refscene.observe.revealable import revealable_keys
from refscene.pipeline.formats import BundleManifest
from refscene.pipeline.run import BUNDLE, OBSERVATION, RECORD, Run
from refscene.scene.problems import explain
from refscene.scene.schema import Scene
from refscene.storage.hashing import differences

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Reference:
    """One published scene with its true θ, for an evaluator. A `ReferenceStore` holds one for each scene.

    The hashes of the bundle's files and its protocol lock were checked when the reference was opened.

    Examples:
        ```python
        for reference in refscene.ReferenceStore("held_out/splits/test.json").values():
            withheld = reference.observation("two_views-partial").withheld
            print(reference.record.seed, {key: reference.theta[key] for key in withheld})
        ```
    """

    bundle: Path
    """The folder of the scene's bundle, which is `bundle/` in its run's folder."""
    sha256: str
    """The hash of the bundle's manifest, which covers all its other files."""
    record: HarnessRecord
    """The bundle's `record.json`: the scene's id, family, seed, θ and priors, and what each package discloses."""

    @classmethod
    def open(cls, bundle: Path, pinned_sha256: str | None = None) -> "Reference":
        """Open a bundle, and check its files against its manifest.

        If the bundle lies in a run, its manifest is also checked against the run's record.

        Args:
            bundle: The bundle's folder.
            pinned_sha256: The hash that the manifest must have, as a frozen set or an answer key records it.

        Raises:
            RunError: A file is missing, extra or changed.
            ProtocolError: The scene was made under other rules than this version of refscene has.
        """
        manifest, found = BundleManifest.read(bundle / MANIFEST), hash_without_litter(bundle)
        sha256, pins = found.pop(MANIFEST), {pinned_sha256} - {None}
        if bundle.name == BUNDLE and (bundle.parent / RECORD).exists():
            pins.add(Run(bundle.parent).record.files.get(f"{BUNDLE}/{MANIFEST}"))
        problems = differences(manifest.files, found)
        if pins - {sha256}:
            problems.append(f"changed {MANIFEST}")
        if problems:
            since = "as it was pinned" if pinned_sha256 not in (None, sha256) else "as it was published"
            raise RunError(f"{bundle} is not {since}: {', '.join(problems)}. Restore it from a copy.")
        record = HarnessRecord.read(bundle / "record.json")
        record.protocol.require_current(str(bundle))
        return cls(bundle, sha256, record)

    @property
    def run(self) -> Run:
        """The run that published the bundle. For a bundle that lies outside its run, this raises `RunError`."""
        if not (self.bundle.parent / RECORD).exists():
            raise RunError(f"{self.bundle} is a bundle without its run, and the packages are in the run.")
        return Run(self.bundle.parent)

    @property
    def theta(self) -> dict[str, float]:
        """The true values of θ in SI units, by public key."""
        return self.record.theta

    @cached_property
    def scene(self) -> Scene:
        """The scene itself. This raises `RunError` unless its parts fit together and hold the recorded θ."""
        try:
            scene = Scene.model_validate_json((self.bundle / "scene.json").read_bytes())
        except ValidationError as error:
            raise RunError(f"{self.bundle / 'scene.json'} breaks the scene contract: {explain(error, '')}") from error
        parameters = LabelledScene(scene, self.record.labels).theta
        if {key: parameter.value for key, parameter in parameters.items()} != self.theta:
            raise RunError(f"{self.bundle} breaks the scene contract: scene.json and record.json differ in θ.")
        return scene

    @property
    def views(self) -> dict[str, Path]:
        """The path of each rendered view's PNG file, by camera name."""
        return {path.stem: path for path in sorted((self.bundle / "views").glob("*.png"))}

    @cached_property
    def revealable(self) -> list[str]:
        """The keys of θ that the scene's probes can reveal, which are the ones that count towards skill.

        The probes are those of the scene's `-probes` package. Without such a package, they are the scored probes.
        """
        sheets = [self.bundle.parent / OBSERVATION / name / PROBES for name in self.record.observations]
        if sheet := next(filter(Path.is_file, sheets), None):
            probes = [experiment.probe for experiment in ProbeSheet.read(sheet).experiments.values()]
        else:
            probes = list(self.record.scored_probes.values())
        has_geometry = sheet.with_name(GEOMETRY).is_file() if sheet else any(body.solid for body in self.scene.bodies)
        return revealable_keys(LabelledScene(self.scene, self.record.labels), probes, has_geometry)

    def disclosure(self, condition: str) -> Disclosed:
        """Return the keys that a condition's package has `disclosed`, and its `observation_sha256`.

        Args:
            condition: The name of a condition, such as `text-partial`.

        Raises:
            ConfigError: `condition` is not the name of a condition.
            RunError: The scene was not published under that condition.
        """
        Condition.parse(condition)
        if condition not in self.record.observations:
            raise RunError(f"In {self.bundle.parent}: " + unknown("package", condition, self.record.observations))
        return self.record.observations[condition]

    def observation(self, condition: str) -> Observation:
        """Load the package that was published with this scene under a condition.

        Args:
            condition: The name of a condition, such as `text-partial`.

        Raises:
            ConfigError: `condition` is not the name of a condition.
            RunError: The package is missing or changed, or is not the one that was published with this bundle.
        """
        pinned, observation = self.disclosure(condition), load_observation(self.run.folder, condition)
        if observation.manifest.observation_sha256 != pinned.observation_sha256:
            raise RunError(f"{observation.folder} is not the package that was published with {self.bundle}.")
        return observation
