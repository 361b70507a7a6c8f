"""Write an observation package. It is made only from the public scene and from what one condition adds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from refscene.observe.bench.sheets import LabSheet, Videos
from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.evidence import Evidence
from refscene.observe.geometry import Geometry
from refscene.observe.pinhole import CONVENTION
from refscene.observe.pinhole import Pinhole as Pinhole
from refscene.observe.protocol import Lock
from refscene.observe.public import Facts, JointLabel, PublicScene, Statement
from refscene.scene.growth import stable_dump, stable_json
from refscene.scene.quantities import (
    split_key,
)
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Frozen
from refscene.storage.files import json_text, link_or_copy
from refscene.storage.hashing import hash_data, hash_tree

TEXT, PARAMETERS, CAMERAS, MANIFEST = "base_text.md", "disclosed_parameters.json", "cameras.json", "manifest.json"
PROBES, GEOMETRY, VIDEOS, LAB = "probes.json", "geometry.json", "videos.json", "lab.json"
TASK = "TASK.md"
"""The statement of the task, which lies at the top of an export, and in an agent's working copy of one package."""


class Asked(Frozen):
    """The description of one parameter of θ. The unit is empty for a pure number."""

    meaning: str
    unit: str


class Told(Asked):
    """A disclosed parameter of θ, with its rounded value."""

    value: float


class ParameterSheet(Stored):
    """The contents of `disclosed_parameters.json`: the disclosed and the withheld parameters, by public key."""

    parameters: dict[str, Told]
    withheld: dict[str, Asked]


class CameraSheet(Stored):
    """The contents of `cameras.json`."""

    convention: str = f"{CONVENTION}; the text's frame, in metres"
    cameras: dict[str, Pinhole]


class Manifest(Stored):
    """The contents of a package's `manifest.json`: its labels, how it was made, and the hashes of its other files."""

    condition: str
    family: str
    bodies: tuple[str, ...]
    joints: dict[str, JointLabel]
    objects: dict[str, Facts]
    engines: tuple[str, ...]
    renderer: str
    credits: tuple[str, ...]
    protocol: Lock
    files: Hashes
    observation_sha256: str = ""

    def digest(self) -> str:
        """Compute what `observation_sha256` must be: the hash of all other fields, and so of the whole package."""
        return hash_data({key: value for key, value in stable_dump(self).items() if key != "observation_sha256"})


@dataclass(frozen=True)
class Package:
    """The contents of one condition's package, before it is written."""

    public: PublicScene
    condition: Condition
    disclosed: Mapping[str, float]
    """The disclosed values of θ by public key, already rounded."""
    evidence: Evidence | None = None
    videos: Videos | None = None
    lab: LabSheet | None = None
    geometry: Geometry | None = None

    @property
    def sheets(self) -> dict[str, Stored]:
        """The descriptions of the condition's motion, by file name."""
        found = {PROBES: self.evidence and self.evidence.sheet, VIDEOS: self.videos and self.videos.sheet}
        return {name: sheet for name, sheet in (found | {LAB: self.lab}).items() if sheet}

    @property
    def statements(self) -> list[Statement]:
        """The passages of the text that the condition includes."""
        return [s for s in self.public.statements if not (s.is_disclosure and self.condition.disclosure == "none")]

    @property
    def cameras(self) -> dict[str, Pinhole]:
        """The cameras whose views the condition includes."""
        chosen = list(self.public.cameras.items())[: VIEWS[self.condition.views]]
        return {name: Pinhole.of(f"views/{name}.png", camera) for name, camera in chosen}

    def write(self, folder: Path, views: Path) -> Manifest:
        """Write the package into `folder`, and return its manifest. `views` is a folder with each `<camera>.png`.

        The writes need not be atomic, since the folder is not yet published.
        """
        public, cameras = self.public, self.cameras
        texts = {
            TEXT: "\n\n".join(map(str, self.statements)) + "\n",
            PARAMETERS: _json(self._parameters()),
            CAMERAS: _json(CameraSheet(cameras=cameras)),
        }
        texts |= {name: _json(sheet) for name, sheet in self.sheets.items()}
        if evidence := self.evidence:
            texts |= {experiment.file: evidence.table(name) for name, experiment in evidence.sheet.experiments.items()}
        if self.geometry:
            texts[GEOMETRY] = stable_json(self.geometry) + "\n"
        files = {name: text.encode() for name, text in texts.items()} | (self.videos.files if self.videos else {})
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        for name, camera in cameras.items():
            link_or_copy(views / f"{name}.png", folder / camera.image)
        manifest = Manifest(
            condition=str(self.condition),
            family=public.family,
            bodies=public.bodies,
            joints=public.joints,
            objects=public.objects,
            engines=public.engines,
            renderer=public.renderer,
            credits=public.credits if cameras or self.videos or self.lab else (),
            protocol=public.protocol,
            files=hash_tree(folder),
        )
        manifest = manifest.model_copy(update={"observation_sha256": manifest.digest()})
        (folder / MANIFEST).write_bytes(_json(manifest).encode())
        return manifest

    def _parameters(self) -> ParameterSheet:
        asked = {}
        for key, unit in self.public.units.items():
            label, quantity = split_key(key)
            asked[key] = Asked(meaning=quantity.meaning.format(label), unit="" if unit == "1" else unit)
        return ParameterSheet(
            parameters={
                key: Told(**dict(asked[key]), value=self.disclosed[key]) for key in asked if key in self.disclosed
            },
            withheld={key: entry for key, entry in asked.items() if key not in self.disclosed},
        )


def _json(sheet: Stored) -> str:
    return json_text(stable_dump(sheet))
