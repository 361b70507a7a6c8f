"""What the pipeline asks of a renderer, and the views that it gets."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from PIL import Image

from refscene.scene.pose import Pose
from refscene.scene.values import Array, Frozen, Name
from refscene.storage.files import write_json


@dataclass(frozen=True)
class View:
    """One camera's picture, with its instance mask and its depth."""

    rgb: Array
    """The picture as sRGB bytes, shaped (height, width, 3)."""
    instances: Array
    """The surface that the ray through each pixel's centre meets, as an index into `names`."""
    names: tuple[str, ...]
    """The names of the surfaces, such as `drawer/handle_bar`. The first name is empty, and stands for no surface."""
    depth_m: Array
    """The depth of each pixel's centre along the camera's axis. It is 0 where the ray meets nothing."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What a renderer found out as it ran, such as whether its denoiser worked."""

    def mask(self, *patterns: str) -> Array:
        """Return a boolean image of the surfaces whose names match any of these shell patterns."""
        chosen = [bool(name) and any(fnmatchcase(name, p) for p in patterns) for name in self.names]
        return np.array(chosen)[self.instances]

    def save(self, folder: Path, camera: str) -> None:
        """Write the picture, the mask, the depth and any facts to files that are named after the camera."""
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(self.rgb).save(folder / f"{camera}.png", compress_level=4)
        np.savez_compressed(
            folder / f"{camera}_instances.npz", format_version=1, instances=self.instances, names=self.names
        )
        np.savez_compressed(folder / f"{camera}_depth.npz", format_version=1, depth_m=self.depth_m)
        if self.facts:
            write_json(folder / f"{camera}.json", {"format_version": 1, **self.facts})

    @classmethod
    def load(cls, folder: Path, camera: str) -> "View":
        """Read a view that `save` wrote, without its facts."""
        with (
            Image.open(folder / f"{camera}.png") as image,
            np.load(folder / f"{camera}_instances.npz") as masks,
            np.load(folder / f"{camera}_depth.npz") as depth,
        ):
            rgb = np.asarray(image.convert("RGB"))
            return cls(rgb, masks["instances"], tuple(masks["names"].tolist()), depth["depth_m"])


class Renderer(Protocol):
    """A renderer that has one saved scene open."""

    def render(self, camera: str, poses: Mapping[str, Pose]) -> View:
        """Render one of the file's cameras, with the bodies in `poses` moved to those poses in the world frame."""


class RendererConfig(Frozen):
    """The `renderer` config group. Its `_target_` names a subclass."""

    name: Name

    loads: ClassVar[tuple[str, ...]] = ()
    """The modules that draw the views but that no import statement names, such as those of another process."""

    @abstractmethod
    def environment(self, cache: Path) -> dict[str, str]:
        """Return what decides the pixels on this machine besides the config: the `backend`, and library versions."""

    def require(self, cache: Path) -> None:
        """Raise `UnavailableError` if this renderer cannot run on this machine."""

    @abstractmethod
    def open(self, usd: Path, cache: Path, threads: int) -> Renderer:
        """Load a saved scene for rendering."""
