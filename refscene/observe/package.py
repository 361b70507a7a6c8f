"""Write an observation package. It is made only from the public scene and from what one condition adds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.evidence import Evidence
from refscene.observe.protocol import Lock
from refscene.observe.public import Facts, JointLabel, PublicScene, Statement
from refscene.scene.camera import Camera
from refscene.scene.growth import stable_dump, stable_json
from refscene.scene.quantities import (
    split_key,
)
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Frozen, tidy
from refscene.storage.files import json_text, link_or_copy
from refscene.storage.hashing import hash_data, hash_tree

TEXT, PARAMETERS, CAMERAS, MANIFEST = "base_text.md", "disclosed_parameters.json", "cameras.json", "manifest.json"
PROBES, GEOMETRY = "probes.json", "geometry.json"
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


class Pinhole(Frozen):
    """The camera of one view, with intrinsics in pixels and OpenCV's axes. `image` is a path in the package."""

    image: str
    width: int
    height: int
    fovy_deg: float
    fx: float
    fy: float
    cx: float
    cy: float
    camera_to_world: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, name: str, camera: Camera) -> "Pinhole":
        return cls(
            image=f"views/{name}.png",
            width=camera.width,
            height=camera.height,
            fovy_deg=camera.fovy_deg,
            fx=round(camera.focal_px, 6),
            fy=round(camera.focal_px, 6),
            cx=camera.width / 2,
            cy=camera.height / 2,
            camera_to_world=tuple(map(tidy, camera.opencv_to_world())),
        )


class CameraSheet(Stored):
    """The contents of `cameras.json`."""

    convention: str = "OpenCV: x right, y down, z forwards; pixel edges at integers; the text's frame, in metres"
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

    @property
    def statements(self) -> list[Statement]:
        """The passages of the text that the condition includes."""
        return [s for s in self.public.statements if not (s.is_disclosure and self.condition.disclosure == "none")]

    @property
    def cameras(self) -> dict[str, Pinhole]:
        """The cameras whose views the condition includes."""
        chosen = list(self.public.cameras.items())[: VIEWS[self.condition.views]]
        return {name: Pinhole.of(name, camera) for name, camera in chosen}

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
        if evidence := self.evidence:
            texts[PROBES] = _json(evidence.sheet)
            texts |= {experiment.file: evidence.table(name) for name, experiment in evidence.sheet.experiments.items()}
            if evidence.geometry:
                texts[GEOMETRY] = stable_json(evidence.geometry) + "\n"
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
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
            credits=public.credits if cameras else (),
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
