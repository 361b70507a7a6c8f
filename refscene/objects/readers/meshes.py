"""Read OBJ, STL, glTF and other mesh files, with trimesh."""

import codecs
import io
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from refscene.errors import InputError
from refscene.objects.readers.model import WORLD, Model, Surface, look_of
from refscene.scene.schema import Appearance


class _Beside(trimesh.resolvers.FilePathResolver):  # type: ignore[misc]
    """A finder of the files that a mesh names, which notes the missing ones. trimesh passes over them in silence."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.folder, self.missing = path.parent, list[str]()

    def get(self, name: str) -> bytes:
        given = self.folder / name.replace("\\", "/")
        for path in filter(Path.is_file, (given, self.folder / given.name)):  # exporters often write a whole path
            return path.read_bytes()
        self.missing.append(name)
        raise FileNotFoundError(name)


def read_mesh_file(path: Path) -> Model:
    """Read a mesh file as one link."""
    beside, kind = _Beside(path), path.suffix.lower().lstrip(".")
    file = io.BytesIO(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    try:
        scene = trimesh.load_scene(file, file_type=kind, resolver=beside, process=False)
    except Exception as error:  # each format's reader raises its own kind
        raise InputError(f"{path.name} cannot be read as {kind.upper()}: {error}") from error
    surfaces = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces):
            look, uv = _look(mesh.visual), getattr(mesh.visual, "uv", None)
            uv = (
                np.array(uv)[:, :2]
                if look and look.image and uv is not None and len(uv) == len(mesh.vertices)
                else None
            )
            surfaces.append(Surface(WORLD, np.array(mesh.vertices), np.array(mesh.faces), uv, look).moved(matrix))
    surfaces.sort(key=lambda surface: surface.points.tobytes())  # they load in an order that can vary
    notes = [
        f"{path.name} names the file {name}, which is missing, so a plain colour stands in for it."
        for name in dict.fromkeys(beside.missing)
    ]
    return Model(visuals=surfaces, notes=notes, is_y_up=kind in ("glb", "gltf"))


def _look(visual: Any) -> Appearance | None:
    if visual.kind in ("vertex", "face"):
        return look_of(visual.face_colors.mean(axis=0) / 255)
    material = getattr(visual, "material", None)
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        factor = np.ones(3) if material.baseColorFactor is None else (material.baseColorFactor / 255) ** (1 / 2.2)
        levels = [1.0 if level is None else level for level in (material.roughnessFactor, material.metallicFactor)]
        if packed := material.metallicRoughnessTexture:
            levels = np.asarray(packed.convert("RGB")).mean(axis=(0, 1))[1:] / 255 * levels
        return look_of(factor, material.baseColorTexture, *np.clip(levels, 0, 1))
    if material is None or not (material.image or material.kwargs):
        return None
    if material.image is None:
        return look_of(material.diffuse / 255)
    return look_of((1, 1, 1), material.image) if max(material.image.size) > 2 else None  # trimesh's own stand-in


def primitive(kind: str, size: Any) -> Surface:
    """Make the triangles of a box, sphere, cylinder, capsule or cone from its full extents. Its axis is z."""
    x, y, z = size
    if kind == "capsule":
        mesh = trimesh.creation.capsule(max(z - x, 0.0), x / 2, count=(16, 24))
    elif kind == "cone":
        mesh = trimesh.creation.cone(x / 2, z).apply_translation((0, 0, -z / 2))
    else:
        units = {"box": trimesh.creation.box, "sphere": lambda: trimesh.creation.icosphere(3, 0.5)}
        mesh = units.get(kind, lambda: trimesh.creation.cylinder(0.5, 1.0))().apply_scale((x, y, z))
    return Surface(WORLD, np.array(mesh.vertices), np.array(mesh.faces))
