"""An asset as its file has it: triangles by link, and joints. All of it is in the file's own frame and units."""

import base64
import io
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from refscene.scene.pose import apply
from refscene.scene.schema import Appearance
from refscene.scene.values import Array, tidy

WORLD = ""
"""The name of the link that holds whatever belongs to no moving body."""
_MOST_TEXELS = 1024


@dataclass(frozen=True)
class Surface:
    """Triangles that belong to one link. They are seen, or they collide."""

    link: str
    points: Array
    triangles: Array
    uv: Array | None = None
    look: Appearance | None = None
    """The surface's own look, or None if the file gives it none."""

    def moved(self, matrix: Array) -> "Surface":
        """Return the surface after a transform, which may scale or mirror it."""
        triangles = self.triangles if np.linalg.det(matrix) > 0 else self.triangles[:, ::-1]
        return replace(self, points=apply(matrix, self.points), triangles=triangles)


@dataclass(frozen=True)
class Coupling:
    """A joint between two links, at the position in which the file has them."""

    name: str
    kind: Literal["fixed", "prismatic", "revolute"]
    parent: str
    child: str
    origin: Array
    axis: Array
    limits: tuple[float, float]


@dataclass
class Model:
    """All that is read from an asset's file."""

    visuals: list[Surface] = field(default_factory=list)
    colliders: list[Surface] = field(default_factory=list)
    couplings: list[Coupling] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_y_up: bool = False


def look_of(
    srgb: ArrayLike, image: Image.Image | None = None, roughness: float = 0.5, metallic: float = 0.0
) -> Appearance:
    """Make an appearance from an sRGB colour with channels from 0 to 1, or from an image that this colour tints."""
    color, packed = np.asarray(srgb, float)[:3].clip(0, 1), None
    if image is not None:
        small = image.convert("RGB")
        small.thumbnail((_MOST_TEXELS, _MOST_TEXELS))
        texels, file = np.asarray(small) * color, io.BytesIO()
        Image.fromarray(texels.round().astype(np.uint8)).save(file, "JPEG", quality=90)
        color, packed = texels.mean(axis=(0, 1)) / 255, base64.b64encode(file.getvalue()).decode()
    levels = {"roughness": round(float(roughness), 3), "metallic": round(float(metallic), 3)}
    return Appearance(color=tidy(0.9 * color**2.2, 4), image=packed, **levels)
