"""Textures in the USD: a grey image beside the file, which a UsdUVTexture turns into two colours."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pxr import Gf, Sdf, UsdGeom, UsdShade, Vt

from refscene.scene.schema import Appearance, Shape, Texture
from refscene.scene.values import Array
from refscene.storage.cache import Cache
from refscene.usd.primitives import Triangles

FOLDER = "textures"


def write_images(appearances: Iterable[Appearance], folder: Path, cache: Cache) -> None:
    for name, texture in {a.texture.file_name: a.texture for a in appearances if a.texture}.items():
        cache.provide("textures", name, partial(_write_image, texture), folder / FOLDER)


def _write_image(texture: Texture, folder: Path) -> None:
    from refscene.usd.patterns import pattern

    Image.fromarray(pattern(texture.pattern, texture.variant)).convert("RGB").save(folder / texture.file_name)


def add_texture(material: Any, color: tuple[float, ...], texture: Texture) -> None:
    """Connect a texture to a material's colour, so that black in the image gives `color` and white the accent."""
    stage, path, types = material.GetPrim().GetStage(), material.GetPath(), Sdf.ValueTypeNames
    coordinates, image = (UsdShade.Shader.Define(stage, f"{path}/{name}") for name in ("coordinates", "image"))
    coordinates.CreateIdAttr("UsdPrimvarReader_float2")
    coordinates.CreateInput("varname", types.String).Set("st")
    image.CreateIdAttr("UsdUVTexture")
    image.CreateInput("file", types.Asset).Set(f"./{FOLDER}/{texture.file_name}")
    for name, value in (("sourceColorSpace", "raw"), ("wrapS", "repeat"), ("wrapT", "repeat")):
        image.CreateInput(name, types.Token).Set(value)
    image.CreateInput("bias", types.Float4).Set(Gf.Vec4f(*color, 0))
    image.CreateInput("scale", types.Float4).Set(Gf.Vec4f(*np.subtract(texture.accent, color).round(7), 1))
    image.CreateInput("st", types.Float2).ConnectToSource(coordinates.CreateOutput("result", types.Float2))
    surface = material.ComputeSurfaceSource()[0]
    surface.GetInput("diffuseColor").ConnectToSource(image.CreateOutput("rgb", types.Float3))


def set_coordinates(mesh: Any, box: Triangles, shape: Shape, texture: Texture) -> None:
    """Give a box's mesh the texture coordinates at which the texture has its real size."""
    values = _box_coordinates(box, shape) / texture.size_m
    primvar = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.vertex)
    primvar.Set(Vt.Vec2fArray.FromNumpy(values.round(5).astype(np.float32)))


def _box_coordinates(box: Triangles, shape: Shape) -> Array:
    """Return texture coordinates in metres: u along the box's longest side, like a board's grain, and v round it."""
    shortest, middle, longest = np.argsort(shape.size, kind="stable")
    points = box.points + shape.pose.position
    on_end = box.normals[:, longest] != 0
    u = np.where(on_end, points[:, middle], points[:, longest])
    return np.column_stack([u, np.where(on_end, points[:, shortest], points[:, middle] + points[:, shortest])])
