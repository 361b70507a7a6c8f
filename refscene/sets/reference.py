"""One published scene, as an evaluator reads it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from refscene.errors import RunError, unknown
from refscene.observe.added import RECORD as ADDED_RECORD
from refscene.observe.added import Added, Revealed, added_folder
from refscene.observe.conditions import Condition
from refscene.observe.evidence import ProbeSheet
from refscene.observe.labelled import LabelledScene
from refscene.observe.levels import LEVELS, NORMAL
from refscene.observe.observation import Observation, hash_without_litter, load_observation
from refscene.observe.package import PROBES
from refscene.observe.probes import Gauge
from refscene.observe.protocol import Lock
from refscene.observe.record import Disclosed, HarnessRecord
from refscene.observe.revealable import Source, of_lab, of_probes, of_videos, revealable_keys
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
        """The keys of θ that the scene's probes can reveal, which count towards skill in a condition without motion.

        The probes are those of the scene's `-probes` package. Without such a package, they are the scored probes.
        """
        return self.revealed_by(None)

    def revealed_by(self, condition: str | None) -> list[str]:
        """Return the keys of θ that count towards skill under a condition, since its evidence is sensitive to them.

        That takes a few seconds of simulation, so the result is kept in the run if the run can be written.

        Args:
            condition: The name of a condition that the scene has a package of. For None, see `revealable`.
        """
        kept = self.revealed_file(condition)
        if kept and kept.is_file():
            return Revealed.read(kept).keys
        labelled, known = LabelledScene(self.scene, self.record.labels), []
        if condition and Condition.parse(condition).motion:
            sources, known = _sources(self.observation(condition)), self.disclosure(condition).disclosed
        else:
            published = (self.bundle.parent / OBSERVATION / name / PROBES for name in self.record.observations)
            sheet = next(map(ProbeSheet.read, filter(Path.is_file, published)), None)
            probes = (
                [each.probe for each in sheet.experiments.values()] if sheet else self.record.scored_probes.values()
            )
            sources = of_probes(probes, _gauge(self.record.protocol, NORMAL))
        keys = revealable_keys(labelled, self.record.priors, sources, known)
        if kept:
            with suppress(OSError):
                Revealed(keys=keys).write(kept)
        return keys

    def revealed_file(self, condition: str | None) -> Path | None:
        """Return where `revealed_by` keeps its result, or None for a bundle that lies outside its run.

        Args:
            condition: The name of a condition, or None.
        """
        name = condition if condition and Condition.parse(condition).motion else "without_motion"
        return self.added and self.added / "revealed" / f"{name}.json"

    @property
    def added(self) -> Path | None:
        """The run's folder for what is added after publishing, or None for a bundle that lies outside its run."""
        return added_folder(self.bundle.parent) if (self.bundle.parent / RECORD).exists() else None

    @property
    def conditions(self) -> list[str]:
        """The conditions that the scene has a package of: those that it was published with, and those added since."""
        added = sorted(path.parent.name for path in self.added.glob(f"*/{ADDED_RECORD}")) if self.added else []
        return list(dict.fromkeys([*self.record.observations, *added]))

    def record_under(self, condition: str) -> HarnessRecord:
        """Return the record that answers under a condition are scored against, with that package's entry and lock.

        Args:
            condition: The name of a condition that the scene has a package of.
        """
        observations = self.record.observations | {condition: self.disclosure(condition)}
        lock = self.record.protocol.of_package(Condition.parse(condition))
        return self.record.model_copy(update={"observations": observations, "protocol": lock})

    def disclosure(self, condition: str) -> Disclosed:
        """Return the keys that a condition's package has `disclosed`, and its `observation_sha256`.

        Args:
            condition: The name of a condition, such as `text-partial`.

        Raises:
            ConfigError: `condition` is not the name of a condition.
            RunError: The scene has no package of that condition.
        """
        Condition.parse(condition)
        if condition in self.record.observations:
            return self.record.observations[condition]
        if not (self.added and condition in self.conditions):
            raise RunError(f"In {self.bundle.parent}: " + unknown("package", condition, self.conditions))
        return Added.read(self.added / condition / ADDED_RECORD).package

    def observation(self, condition: str) -> Observation:
        """Load the scene's package of a condition.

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


def _gauge(lock: Lock, level: str) -> Gauge:
    gauge = Gauge.model_validate({name: lock.rules[f"observe.gauge.{name}"] for name in Gauge.model_fields})
    return LEVELS[level].scaled(gauge)


def _sources(package: Observation) -> list[Source]:
    if package.videos:
        return of_videos(package.videos)
    if package.lab:
        return of_lab(package.lab)
    probes = [each.probe for each in package.evidence.sheet.experiments.values()] if package.evidence else []
    return of_probes(probes, _gauge(package.manifest.protocol, Condition.parse(package.condition).level))
