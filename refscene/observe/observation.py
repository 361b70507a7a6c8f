"""Read an observation package, and prove it whole."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refscene.errors import RunError, unknown
from refscene.observe.conditions import Condition
from refscene.observe.evidence import Evidence, ProbeSheet
from refscene.observe.package import (
    CAMERAS,
    MANIFEST,
    PARAMETERS,
    PROBES,
    TEXT,
    Asked,
    CameraSheet,
    Manifest,
    ParameterSheet,
    Pinhole,
)
from refscene.storage.files import user_path
from refscene.storage.hashing import differences, hash_tree

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
"""File managers leave these in any folder that they show."""


@dataclass(frozen=True)
class Observation:
    """All that an agent gets of one scene."""

    folder: Path
    manifest: Manifest
    text: str
    disclosed: dict[str, float]
    withheld: dict[str, Asked]
    """What is to be estimated, by key."""
    cameras: dict[str, Pinhole]
    evidence: Evidence | None

    @property
    def condition(self) -> str:
        return self.manifest.condition

    @property
    def views(self) -> dict[str, Path]:
        return {name: self.folder / camera.image for name, camera in self.cameras.items()}


def load_observation(folder: str | Path, condition: str | None = None) -> Observation:
    """Of a package's folder, or of a run's with one of its conditions. Checks the hashes and the protocol lock."""
    root = user_path(folder)
    published = sorted(path.parent.name for path in root.glob(f"observation/*/{MANIFEST}"))
    if condition is not None:
        Condition.parse(condition)
    if published and condition is None:
        raise RunError(f"{root} is a run, not a package. Name one of its conditions: {', '.join(published)}.")
    if published and condition:
        if condition not in published:
            raise RunError(f"In {root}: " + unknown("package", condition, published))
        root = root / "observation" / condition
    if not (root / TEXT).exists() and not (root / PARAMETERS).exists():
        raise RunError(f"{root} is not an observation package: it has no {TEXT}.")
    manifest = Manifest.read(root / MANIFEST)
    manifest.protocol.require_current(str(root))
    if condition not in (None, manifest.condition):
        raise RunError(f"{root} is a package of {manifest.condition}, not of {condition}.")
    found = hash_without_litter(root)
    del found[MANIFEST]
    problems = differences(manifest.files, found) + [f"changed {MANIFEST}"] * (
        manifest.digest() != manifest.observation_sha256
    )
    if problems:
        raise RunError(f"{root} is not as it was published: {', '.join(problems)}.")
    parameters = ParameterSheet.read(root / PARAMETERS)
    return Observation(
        folder=root,
        manifest=manifest,
        text=(root / TEXT).read_text("utf-8"),
        disclosed={key: told.value for key, told in parameters.parameters.items()},
        withheld=parameters.withheld,
        cameras=CameraSheet.read(root / CAMERAS).cameras,
        evidence=_evidence(root) if PROBES in manifest.files else None,
    )


def hash_without_litter(folder: Path) -> dict[str, str]:
    return {name: digest for name, digest in hash_tree(folder).items() if Path(name).name not in _LITTER}


def _evidence(root: Path) -> Evidence:
    sheet = ProbeSheet.read(root / PROBES)
    tables = {
        name: np.loadtxt(root / experiment.file, delimiter=",", skiprows=1, ndmin=2)
        for name, experiment in sheet.experiments.items()
    }
    return Evidence(sheet, {name: table[:, -1] for name, table in tables.items()})
