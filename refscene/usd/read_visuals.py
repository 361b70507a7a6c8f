"""Read what a saved USD shows: triangles, looks, lights and cameras."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from refscene.errors import StageError
from refscene.scene.pose import apply
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import Mapping, SavedLook, read_look
from refscene.usd.read_meshes import face_groups, read_triangles
from refscene.usd.stage import name_of, open_stage, rigid_body_of, to_world

_LIGHT_KINDS = {"DomeLight": "dome", "DistantLight": "distant", "RectLight": "rect"}


@dataclass(frozen=True)
class SavedSurface:
    """A visible mesh with one look. A prim with several materials gives one surface for each."""

    name: str
    """The prim's name without the `visual` scope, such as `drawer/handle_bar`."""
    body: str | None
    """The body that the surface moves with. If it is None, the surface is static and is in the world frame."""
    triangles: Triangles
    look: SavedLook


@dataclass(frozen=True)
class SavedLight:
    """A dome, distant or rectangular light, as it is read from the USD."""

    kind: str
    intensity: float
    color: tuple[float, ...]
    to_world: Array
    """The light-to-world matrix. The light shines along its own -z axis."""
    size: tuple[float, ...]
    """A rectangle's width and height, or a distant light's angle in degrees."""


@dataclass(frozen=True)
class SavedCamera:
    """A pinhole camera with USD's axes: it looks along its own -z, with y up."""

    usd_to_world: Array
    fovy_deg: float
    width: int
    height: int


@dataclass(frozen=True)
class SavedVisuals:
    """Everything that a renderer needs of a USD file."""

    surfaces: tuple[SavedSurface, ...]
    lights: dict[str, SavedLight]
    cameras: dict[str, SavedCamera]
    rest_poses: dict[str, Array]
    """The authored pose of each body that a surface moves with."""

    def digest(self, camera: str) -> str:
        """Hash all that one camera's picture depends on. Two scenes that differ only in physics get the same hash."""
        parts: list[Any] = [*vars(self.cameras[camera]).values(), *self.rest_poses, *self.rest_poses.values()]
        for name, light in self.lights.items():
            parts += [name, *vars(light).values()]
        for surface in self.surfaces:
            look, texture = surface.look, surface.look.texture
            parts += [surface.name, surface.body, *surface.triangles, look.color, look.roughness, look.metallic]
            parts += [texture and (texture.sha256, texture.scale, texture.bias, texture.srgb)]
        total = hashlib.sha256()
        for part in parts:
            data = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
            total.update(len(data).to_bytes(8) + data)
        return total.hexdigest()


def read_visuals(path: Path) -> SavedVisuals:
    stage, transforms = open_stage(path), UsdGeom.XformCache()
    surfaces, lights, cameras, rest_poses = [], {}, {}, {}
    looks: dict[Any, tuple[SavedLook, Mapping | None]] = {}
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.IsA(UsdGeom.Camera):
            cameras[prim.GetName()] = _camera(prim, to_world(prim, transforms))
        elif prim.HasAPI(UsdLux.LightAPI) and is_shown(prim):
            lights[prim.GetName()] = _light(prim, to_world(prim, transforms))
        elif prim.IsA(UsdGeom.Gprim) and is_shown(prim):
            matrix, body = to_world(prim, transforms), rigid_body_of(prim)
            if body:
                rest_poses[name_of(body)] = to_world(body, transforms)
                matrix = np.linalg.inv(rest_poses[name_of(body)]) @ matrix
            name = name_of(prim).replace("/visual/", "/")
            for part, faces in face_groups(prim):
                material = UsdShade.MaterialBindingAPI(part).ComputeBoundMaterial()[0]
                if (key := material.GetPath() if material else part.GetPath()) not in looks:
                    looks[key] = read_look(material, prim)
                look, mapping = looks[key]
                triangles = read_triangles(prim, faces, mapping)
                if look.texture and triangles.uv is None:
                    look = replace(look, color=tuple(look.texture.colors().mean(axis=(0, 1)).tolist()), texture=None)
                if len(triangles.indices) and np.linalg.det(matrix):
                    surfaces.append(SavedSurface(name, name_of(body) if body else None, moved(triangles, matrix), look))
    return SavedVisuals(tuple(surfaces), lights, cameras, rest_poses)


def moved(triangles: Triangles, matrix: Array) -> Triangles:
    """Transform a mesh's points and normals by a 4 by 4 matrix."""
    normals = triangles.normals @ np.linalg.inv(matrix[:3, :3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return triangles._replace(points=apply(matrix, triangles.points), normals=normals)


def is_shown(prim: Any) -> bool:
    """Return whether a prim is visible, and is meant to be rendered."""
    image = UsdGeom.Imageable(prim)
    return image.ComputePurpose() in ("default", "render") and image.ComputeVisibility() != "invisible"


def _light(prim: Any, matrix: Array) -> SavedLight:
    kind, api = _LIGHT_KINDS.get(prim.GetTypeName()), UsdLux.LightAPI(prim)
    if kind is None:
        raise StageError(f"{name_of(prim)} is not a dome, distant or rect light.")
    sizes = {"dome": (), "distant": ("angle",), "rect": ("width", "height")}[kind]
    return SavedLight(
        kind,
        api.GetIntensityAttr().Get() * 2 ** api.GetExposureAttr().Get(),
        tuple(api.GetColorAttr().Get()),
        matrix,
        tuple(prim.GetAttribute(f"inputs:{name}").Get() for name in sizes),
    )


def _camera(prim: Any, matrix: Array) -> SavedCamera:
    camera = UsdGeom.Camera(prim)
    if not prim.HasAttribute("refscene:resolution"):
        raise StageError(f"The camera {name_of(prim)} has no refscene:resolution.")
    half = camera.GetVerticalApertureAttr().Get() / 2 / camera.GetFocalLengthAttr().Get()
    width, height = prim.GetAttribute("refscene:resolution").Get()
    return SavedCamera(matrix, math.degrees(2 * math.atan(half)), width, height)
