"""Read an observation package, and check that it is as it was published."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refscene.errors import RunError, unknown
from refscene.observe.added import packages_in
from refscene.observe.bench.sheets import LabSheet, VideoSheet
from refscene.observe.conditions import Condition
from refscene.observe.evidence import Evidence, ProbeSheet
from refscene.observe.geometry import Geometry
from refscene.observe.package import (
    CAMERAS,
    GEOMETRY,
    LAB,
    MANIFEST,
    PARAMETERS,
    PROBES,
    TASK,
    TEXT,
    VIDEOS,
    Asked,
    CameraSheet,
    Manifest,
    ParameterSheet,
    Pinhole,
)
from refscene.storage.files import user_path
from refscene.storage.hashing import differences, hash_tree

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
"""The files that file managers leave in any folder that they show."""


@dataclass(frozen=True)
class Observation:
    """Everything that an agent gets of one scene under one condition. `load_observation` returns it.

    Examples:
        ```python
        observation = refscene.load_observation("path/to/run", "two_views-partial")
        print(observation.text)
        for key, asked in observation.withheld.items():
            print(f"Estimate {key}: {asked.meaning}")
        ```
    """

    folder: Path
    """The package's folder."""
    manifest: Manifest
    """The package's `manifest.json`: the family, the labels of bodies and joints, the protocol lock and the hashes."""
    text: str
    """The scene's description in words, as Markdown."""
    disclosed: dict[str, float]
    """The values of θ that the condition discloses, by public key. They are rounded, and in SI units."""
    withheld: dict[str, Asked]
    """The parameters that the agent is to estimate, by public key. Each has a `meaning` and a `unit`."""
    cameras: dict[str, Pinhole]
    """The pinhole camera of each view, by name: intrinsics in pixels, and `camera_to_world` with OpenCV's axes."""
    evidence: Evidence | None
    """Under a `-probes` condition: the experiments (`sheet`), their measured `positions`, and any public `geometry`."""
    videos: VideoSheet | None = None
    """Under a `-video` condition: each of the `clips`, with its experiment, its camera and its two files."""
    lab: LabSheet | None = None
    """Under a `-lab` condition: the `budget`, and the `bodies` and `joints` that can be experimented on."""

    @property
    def geometry(self) -> Geometry | None:
        """The scene's colliders and joints, if the package has them."""
        return Geometry.read(self.folder / GEOMETRY) if GEOMETRY in self.manifest.files else None

    @property
    def pictures(self) -> list[str]:
        """The names of the package's pictures: its views, and then the sheet of frames of each clip."""
        clips = self.videos.clips.values() if self.videos else ()
        return [*(camera.image for camera in self.cameras.values()), *(clip.frames for clip in clips)]

    @property
    def condition(self) -> str:
        """The name of the package's condition, such as `two_views-none`."""
        return self.manifest.condition

    @property
    def views(self) -> dict[str, Path]:
        """The path of each view's PNG file, by camera name. It is empty under a `text` condition."""
        return {name: self.folder / camera.image for name, camera in self.cameras.items()}


def load_observation(folder: str | Path, condition: str | None = None) -> Observation:
    """Read an observation package, and check its hashes and its protocol lock.

    Args:
        folder: The folder of a package, or of a published run.
        condition: The name of a condition, such as `two_views-none`. A run needs it, to choose one of its packages.
            For a package it is optional, and must be the package's condition.

    Raises:
        ConfigError: `condition` is not the name of a condition.
        RunError: The folder has no such package, or a file has changed since the package was published.
        ProtocolError: The package was made under other rules than this version of refscene has.

    Examples:
        ```python
        from pathlib import Path

        import refscene

        for folder in Path("for_agent/packages").iterdir():
            observation = refscene.load_observation(folder)
            print(observation.condition, list(observation.withheld))
        ```
    """
    root = user_path(folder)
    published = packages_in(root)
    if condition is not None:
        Condition.parse(condition)
    if published and condition is None:
        raise RunError(f"{root} is a run, not a package. Name one of its conditions: {', '.join(published)}.")
    if published and condition:
        if condition not in published:
            raise RunError(f"In {root}: " + unknown("package", condition, published))
        root = published[condition]
    if not (root / TEXT).exists() and not (root / PARAMETERS).exists():
        raise RunError(f"{root} is not an observation package: it has no {TEXT}.")
    manifest = Manifest.read(root / MANIFEST)
    manifest.protocol.require_current(str(root))
    if condition not in (None, manifest.condition):
        raise RunError(f"{root} is a package of {manifest.condition}, not of {condition}.")
    found = hash_without_litter(root)
    del found[MANIFEST]
    if TASK in found:  # an agent's working copy, to which it may add files
        found = {name: digest for name, digest in found.items() if name in manifest.files}
    problems = differences(manifest.files, found)
    if manifest.digest() != manifest.observation_sha256:
        problems.append(f"changed {MANIFEST}")
    if problems:
        raise RunError(f"{root} is not as it was published: {', '.join(problems)}.")
    parameters = ParameterSheet.read(root / PARAMETERS)
    return Observation(
        folder=root,
        manifest=manifest,
        text=(root / TEXT).read_text("utf-8"),
        disclosed={key: parameter.value for key, parameter in parameters.parameters.items()},
        withheld=parameters.withheld,
        cameras=CameraSheet.read(root / CAMERAS).cameras,
        evidence=_evidence(root, manifest) if PROBES in manifest.files else None,
        videos=VideoSheet.read(root / VIDEOS) if VIDEOS in manifest.files else None,
        lab=LabSheet.read(root / LAB) if LAB in manifest.files else None,
    )


def hash_without_litter(folder: Path) -> dict[str, str]:
    """Hash every file under a folder, except those that file managers leave, such as `.DS_Store`."""
    return {name: digest for name, digest in hash_tree(folder).items() if Path(name).name not in _LITTER}


def _evidence(root: Path, manifest: Manifest) -> Evidence:
    sheet = ProbeSheet.read(root / PROBES)
    tables = {
        name: np.loadtxt(root / experiment.file, delimiter=",", skiprows=1, ndmin=2)
        for name, experiment in sheet.experiments.items()
    }
    geometry = Geometry.read(root / GEOMETRY) if GEOMETRY in manifest.files else None
    return Evidence(sheet, {name: table[:, -1] for name, table in tables.items()}, geometry)
