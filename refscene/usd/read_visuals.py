"""Read what a saved USD shows: triangles, looks, lights and cameras."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from refscene.errors import StageError
from refscene.scene.pose import apply
from refscene.scene.values import Array
from refscene.storage.hashing import hash_file
from refscene.usd import primitives
from refscene.usd.primitives import Triangles
from refscene.usd.stage import name_of, open_stage, rigid_body_of, to_world

_LIGHT_KINDS = {"DomeLight": "dome", "DistantLight": "distant", "RectLight": "rect"}


@dataclass(frozen=True)
class SavedTexture:
    """The colour is `bias + scale * image`, and the image repeats."""

    file: Path
    sha256: str
    scale: tuple[float, ...]
    bias: tuple[float, ...]

    def colors(self) -> Array:
        """Linear RGB, with row 0 at v = 0."""
        with Image.open(self.file) as image:
            values = np.asarray(image.convert("RGB"), dtype=np.float32)[::-1] / 255
        return (values * np.array(self.scale, np.float32) + np.array(self.bias, np.float32)).clip(0, 1)


@dataclass(frozen=True)
class SavedLook:
    color: tuple[float, ...]
    roughness: float
    metallic: float
    texture: SavedTexture | None


@dataclass(frozen=True)
class SavedSurface:
    name: str
    """`drawer/handle_bar`: its prim's name without the `visual` scope."""
    body: str | None
    """None if it never moves, and then its triangles are in the world's frame."""
    triangles: Triangles
    look: SavedLook


@dataclass(frozen=True)
class SavedLight:
    kind: str
    intensity: float
    color: tuple[float, ...]
    to_world: Array
    """It shines along its -z."""
    size: tuple[float, ...]
    """A rectangle's width and height, or a distant light's angle in degrees."""


@dataclass(frozen=True)
class SavedCamera:
    usd_to_world: Array
    fovy_deg: float
    width: int
    height: int


@dataclass(frozen=True)
class SavedVisuals:
    surfaces: tuple[SavedSurface, ...]
    lights: dict[str, SavedLight]
    cameras: dict[str, SavedCamera]
    rest_poses: dict[str, Array]
    """The authored pose of each body that a surface moves with."""

    def digest(self, camera: str) -> str:
        """Of all that one camera's picture depends on. Two scenes that differ only in physics share it."""
        parts: list[Any] = [*vars(self.cameras[camera]).values(), *self.rest_poses, *self.rest_poses.values()]
        for name, light in self.lights.items():
            parts += [name, *vars(light).values()]
        for surface in self.surfaces:
            look, texture = surface.look, surface.look.texture
            parts += [surface.name, surface.body, *surface.triangles, look.color, look.roughness, look.metallic]
            parts += [texture and (texture.sha256, texture.scale, texture.bias)]
        total = hashlib.sha256()
        for part in parts:
            data = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
            total.update(len(data).to_bytes(8) + data)
        return total.hexdigest()


def read_visuals(path: Path) -> SavedVisuals:
    stage, transforms = open_stage(path), UsdGeom.XformCache()
    surfaces, lights, cameras, rest_poses = [], {}, {}, {}
    looks: dict[Any, SavedLook] = {}
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.IsA(UsdGeom.Camera):
            cameras[prim.GetName()] = _camera(prim, to_world(prim, transforms))
        elif prim.HasAPI(UsdLux.LightAPI) and _shown(prim):
            lights[prim.GetName()] = _light(prim, to_world(prim, transforms))
        elif prim.IsA(UsdGeom.Gprim) and _shown(prim):
            matrix, body = to_world(prim, transforms), rigid_body_of(prim)
            if body:
                rest_poses[name_of(body)] = to_world(body, transforms)
                matrix = np.linalg.inv(rest_poses[name_of(body)]) @ matrix
            name, triangles = name_of(prim).replace("/visual/", "/"), moved(_triangles(prim), matrix)
            material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
            if (key := material.GetPath()) not in looks:
                looks[key] = _look(material, name)
            if looks[key].texture and triangles.uv is None:
                raise StageError(f"{name} has a texture, and no st primvar with a value a vertex.")
            surfaces.append(SavedSurface(name, name_of(body) if body else None, triangles, looks[key]))
    return SavedVisuals(tuple(surfaces), lights, cameras, rest_poses)


def moved(triangles: Triangles, matrix: Array) -> Triangles:
    normals = triangles.normals @ np.linalg.inv(matrix[:3, :3])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return triangles._replace(points=apply(matrix, triangles.points), normals=normals)


def _shown(prim: Any) -> bool:
    image = UsdGeom.Imageable(prim)
    return image.ComputePurpose() in ("default", "render") and image.ComputeVisibility() != "invisible"


def _triangles(prim: Any) -> Triangles:
    def get(name: str) -> Any:
        return prim.GetAttribute(name).Get()

    match prim.GetTypeName():
        case "Cube":
            return primitives.box([get("size")] * 3)
        case "Sphere":
            return primitives.sphere(get("radius"))
        case "Cylinder" if get("axis") == "Z":
            return primitives.cylinder(get("radius"), get("height"))
        case "Mesh" if get("normals") and len(get("normals")) == len(get("points")):
            if np.all(np.array(get("faceVertexCounts")) == 3):
                indices = np.array(get("faceVertexIndices")).reshape(-1, 3)
                points, st = np.array(get("points"), float), get("primvars:st")
                uv = np.array(st, float) if st and len(st) == len(points) else None
                return Triangles(points, np.array(get("normals"), float), indices, uv)
    raise StageError(f"{name_of(prim)} is not a box, sphere, z cylinder or triangle mesh with vertex normals.")


def _input(shader: Any, name: str, default: Any) -> Any:
    value = shader.GetInput(name).Get() if shader.GetInput(name) else None
    return default if value is None else value


def _look(material: Any, surface: str) -> SavedLook:
    shader = material.ComputeSurfaceSource()[0] if material else None
    if not shader or shader.GetShaderId() != "UsdPreviewSurface":
        raise StageError(f"{surface} has no UsdPreviewSurface material.")
    diffuse = shader.GetInput("diffuseColor")
    sources = diffuse.GetConnectedSources()[0] if diffuse else []
    return SavedLook(
        tuple(_input(shader, "diffuseColor", (0.18, 0.18, 0.18))),
        _input(shader, "roughness", 0.5),
        _input(shader, "metallic", 0.0),
        _texture(UsdShade.Shader(sources[0].source.GetPrim()), surface) if sources else None,
    )


def _texture(shader: Any, surface: str) -> SavedTexture:
    file = _input(shader, "file", None)
    if shader.GetShaderId() != "UsdUVTexture" or _input(shader, "sourceColorSpace", "auto") != "raw":
        raise StageError(f"The colour of {surface} comes from something other than a raw UsdUVTexture.")
    if not file or not file.resolvedPath:
        raise StageError(f"The texture of {surface}, {file}, does not exist.")
    scale, bias = (tuple(_input(shader, name, [default] * 4))[:3] for name, default in (("scale", 1), ("bias", 0)))
    return SavedTexture(Path(file.resolvedPath), hash_file(Path(file.resolvedPath)), scale, bias)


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
