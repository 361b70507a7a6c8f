"""Textures in the USD: images beside the file. A pattern's image is grey, and a UsdUVTexture gives it two colours."""

import base64
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pxr import Gf, Sdf, UsdGeom, UsdShade, Vt

from refscene.scene.schema import Appearance, Shape, Texture
from refscene.scene.values import Array
from refscene.storage.cache import Cache
from refscene.storage.hashing import hash_data
from refscene.usd.primitives import Triangles

FOLDER = "textures"


def write_images(appearances: Collection[Appearance], folder: Path, cache: Cache) -> None:
    for name, texture in {a.texture.file_name: a.texture for a in appearances if a.texture}.items():
        cache.provide("textures", name, partial(_write_image, texture), folder / FOLDER)
    for image in {appearance.image for appearance in appearances if appearance.image}:
        (folder / FOLDER).mkdir(exist_ok=True)
        (folder / FOLDER / image_name(image)).write_bytes(base64.b64decode(image))


def image_name(image: str) -> str:
    """Name the file of an `Appearance.image` by its contents."""
    return f"image_{hash_data(image)[:16]}.jpg"


def _write_image(texture: Texture, folder: Path) -> None:
    from refscene.usd.patterns import pattern

    Image.fromarray(pattern(texture.pattern, texture.variant)).convert("RGB").save(folder / texture.file_name)


def add_texture(material: Any, appearance: Appearance) -> None:
    """Connect an appearance's pattern or image to a material. In a pattern, black is `color` and white the accent."""
    texture, color = appearance.texture, appearance.color
    if not (file := texture.file_name if texture else appearance.image and image_name(appearance.image)):
        return
    stage, path, types = material.GetPrim().GetStage(), material.GetPath(), Sdf.ValueTypeNames
    coordinates, image = (UsdShade.Shader.Define(stage, f"{path}/{name}") for name in ("coordinates", "image"))
    coordinates.CreateIdAttr("UsdPrimvarReader_float2")
    coordinates.CreateInput("varname", types.String).Set("st")
    image.CreateIdAttr("UsdUVTexture")
    image.CreateInput("file", types.Asset).Set(f"./{FOLDER}/{file}")
    for name, value in (("sourceColorSpace", "raw" if texture else "sRGB"), ("wrapS", "repeat"), ("wrapT", "repeat")):
        image.CreateInput(name, types.Token).Set(value)
    if texture:
        image.CreateInput("bias", types.Float4).Set(Gf.Vec4f(*color, 0))
        image.CreateInput("scale", types.Float4).Set(Gf.Vec4f(*np.subtract(texture.accent, color).round(7), 1))
    image.CreateInput("st", types.Float2).ConnectToSource(coordinates.CreateOutput("result", types.Float2))
    surface = material.ComputeSurfaceSource()[0]
    surface.GetInput("diffuseColor").ConnectToSource(image.CreateOutput("rgb", types.Float3))


def set_coordinates(mesh: Any, values: Array) -> None:
    """Give each point of a mesh its texture coordinates."""
    primvar = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.vertex)
    primvar.Set(Vt.Vec2fArray.FromNumpy(values.round(5).astype(np.float32)))


def box_coordinates(box: Triangles, shape: Shape) -> Array:
    """Return texture coordinates in metres: u along the box's longest side, like a board's grain, and v round it."""
    shortest, middle, longest = np.argsort(shape.size, kind="stable")
    points = box.points + shape.pose.position
    on_end = box.normals[:, longest] != 0
    u = np.where(on_end, points[:, middle], points[:, longest])
    return np.column_stack([u, np.where(on_end, points[:, shortest], points[:, middle] + points[:, shortest])])


def mesh_coordinates(mesh: Any, shape: Shape, texture: Texture) -> Array:
    """Return the texture coordinates of each corner of a trimesh, at which the pattern has its real size.

    Wood's grain runs through the whole solid along its longest side. Any other pattern is laid on from six sides.
    """
    corners = mesh.triangles + shape.pose.position
    if texture.pattern == "wood":
        shortest, middle, longest = corners.T[np.argsort(shape.size, kind="stable")].mT
        values = np.stack([longest, middle + shortest], axis=-1)
    else:
        across = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(mesh.face_normals).argmax(axis=1)]
        values = np.take_along_axis(corners, across[:, None], axis=2)
    return values.reshape(-1, 2) / texture.size_m
