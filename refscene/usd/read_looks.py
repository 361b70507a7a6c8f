"""Read a UsdPreviewSurface: its colour or colour texture, its roughness and how metallic it is."""

import io
import math
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from pxr import Ar, UsdShade

from refscene.errors import StageError
from refscene.scene.values import Array

_MOST_TEXELS = 1024
_GREY = (0.18, 0.18, 0.18)


@dataclass(frozen=True)
class SavedTexture:
    """A repeating image texture, whose colour is `bias + scale * image`."""

    file: Path
    sha256: str
    scale: tuple[float, ...]
    bias: tuple[float, ...]
    srgb: bool

    def colors(self) -> Array:
        """Load the texture as linear RGB, with row 0 at v = 0."""
        try:
            with Image.open(io.BytesIO(_contents(self.file) or b"")) as image:
                small = (image.point(lambda value: value / 257) if image.mode == "I;16" else image).convert("RGB")
        except (OSError, Image.DecompressionBombError) as error:
            raise StageError(f"The texture {self.file.name} cannot be read: {error}") from error
        small.thumbnail((_MOST_TEXELS, _MOST_TEXELS))
        values = np.asarray(small, dtype=np.float32)[::-1] / 255
        if self.srgb:
            values = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
        return (values * np.array(self.scale, np.float32) + np.array(self.bias, np.float32)).clip(0, 1)


@dataclass(frozen=True)
class SavedLook:
    """A surface's visual material, as it is read from the USD."""

    color: tuple[float, ...]
    roughness: float
    metallic: float
    texture: SavedTexture | None


class Mapping(NamedTuple):
    """How a mesh's texture coordinates are computed: `primvar @ matrix.T + shift`."""

    primvar: str
    matrix: Array
    shift: Array


def read_look(material: Any, surface: Any) -> tuple[SavedLook, Mapping | None]:
    """Read a material's look and texture mapping. With no UsdPreviewSurface, use the prim's display colour."""
    shader = material.ComputeSurfaceSource()[0] if material else None
    if not shader or shader.GetShaderId() != "UsdPreviewSurface":
        shown = surface.GetAttribute("primvars:displayColor").Get()
        return SavedLook(tuple(np.mean(shown, axis=0).tolist()) if shown else _GREY, 0.5, 0.0, None), None
    image, _ = _source(shader, "diffuseColor", "UsdUVTexture")
    color = tuple(_input(shader, "diffuseColor", _GREY))[:3]
    look = SavedLook(
        color, _level(shader, "roughness", 0.5), _level(shader, "metallic", 0.0), image and _texture(image, True)
    )
    return look, _mapping(image) if look.texture else None


def _input(shader: Any, name: str, default: Any) -> Any:
    """Read a shader's input, which may be passed down from the material's own inputs."""
    given = shader.GetInput(name) if shader else None
    values = (attribute.Get() for attribute in (*given.GetValueProducingAttributes(), given)) if given else ()
    return next((value for value in values if value is not None), default)


def _source(shader: Any, name: str, kind: str) -> tuple[Any, str]:
    """Return the shader of this kind that feeds an input, and the name of its output."""
    for attribute in shader.GetInput(name).GetValueProducingAttributes(True) if shader.GetInput(name) else ():
        if (found := UsdShade.Shader(attribute.GetPrim())).GetShaderId() == kind:
            return found, attribute.GetBaseName()
    return None, ""


def _level(shader: Any, name: str, default: float) -> float:
    """Read a scalar input from 0 to 1, such as roughness. An input that a texture feeds gets the texture's mean."""
    image, channel = _source(shader, name, "UsdUVTexture")
    if image and channel in ("r", "g", "b") and (texture := _texture(image, False)):
        return float(texture.colors()[..., "rgb".index(channel)].mean())
    return min(max(float(_input(shader, name, default)), 0.0), 1.0)


def _texture(shader: Any, is_color: bool) -> SavedTexture | None:
    if not (asset := _input(shader, "file", None)):
        return None
    file = Path((asset.resolvedPath or asset.path).replace("<UDIM>", "1001"))
    if not (contents := asset.resolvedPath and _contents(file)):
        raise StageError(f"The texture of {shader.GetPath().GetParentPath().name}, {asset.path}, does not exist.")
    scale, bias = (tuple(_input(shader, name, [default] * 4))[:3] for name, default in (("scale", 1), ("bias", 0)))
    space = _input(shader, "sourceColorSpace", "auto")
    is_srgb = space == "sRGB" or (space == "auto" and is_color)
    return SavedTexture(file, sha256(contents).hexdigest(), scale, bias, is_srgb)


def _contents(file: Path) -> bytes | None:
    """Read a file through USD, since it may lie inside a USDZ archive. Return None if it does not exist."""
    asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(str(file)))
    return bytes(asset.GetBuffer()) if asset else None


def _mapping(image: Any) -> Mapping:
    moving, _ = _source(image, "st", "UsdTransform2d")
    reader, _ = (
        _source(moving, "in", "UsdPrimvarReader_float2") if moving else _source(image, "st", "UsdPrimvarReader_float2")
    )
    angle = math.radians(_input(moving, "rotation", 0.0))
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    matrix, shift = turn * tuple(_input(moving, "scale", (1, 1))), np.array(_input(moving, "translation", (0, 0)))
    return Mapping(str(_input(reader, "varname", "st")), matrix, shift)
