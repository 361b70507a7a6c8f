"""Read a USD file's visible meshes, colliders and joints."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pxr import Usd, UsdGeom, UsdShade

from refscene.errors import StageError
from refscene.objects.readers.meshes import primitive
from refscene.objects.readers.model import WORLD, Coupling, Model, Surface, look_of
from refscene.scene.schema import Appearance
from refscene.usd.frames import Frames
from refscene.usd.read_looks import Mapping, read_look
from refscene.usd.read_meshes import face_groups, read_triangles
from refscene.usd.read_physics import SIMULATED_JOINTS, read_stage
from refscene.usd.read_visuals import is_shown
from refscene.usd.saved import SavedJoint, SavedPhysics
from refscene.usd.stage import open_any_stage, rigid_body_of, unstated_units


def read_usd(path: Path) -> Model:
    """Read a USD file in metres and with z up, whatever its own units and up axis are."""
    stage, model = open_any_stage(path), Model()
    if unstated := unstated_units(stage):
        model.notes.append(f"The file sets no {' and no '.join(unstated)}. USD's defaults are centimetres and y up.")
    saved, frames = read_stage(stage), Frames(stage)
    model.notes += saved.broken

    def name_of(prim: Any) -> str:
        return str(prim.GetPath()).removeprefix(f"{saved.root}/").lstrip("/") if prim else WORLD

    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if not prim.IsA(UsdGeom.Gprim) or prim.GetTypeName() == "Plane" or not np.linalg.det(frames.matrix(prim)):
            continue
        link, collider = name_of(rigid_body_of(prim)), saved.colliders.get(name_of(prim))
        if collider and collider.kind != "mesh":
            to_world = (saved.bodies[link].to_world if collider.body else np.eye(4)) @ collider.to_body
            model.colliders.append(replace(primitive(collider.kind, collider.size), link=link).moved(to_world))
        elif collider:
            model.colliders += _surfaces(prim, link, frames, [])
        if is_shown(prim) and prim.GetTypeName() in ("Capsule", "Cone") and collider:
            model.visuals.append(model.colliders[-1])
        elif is_shown(prim):
            model.visuals += _surfaces(prim, link, frames, model.notes)
    for name, joint in saved.joints.items():
        if joint.kind not in SIMULATED_JOINTS:
            model.notes.append(f"The joint {name} is {joint.kind}, so it is held rigid.")
        model.couplings.append(_coupling(name, joint, saved))
    return model


def _surfaces(prim: Any, link: str, frames: Frames, notes: list[str]) -> Iterator[Surface]:
    for part, faces in face_groups(prim):
        look, mapping = _look(UsdShade.MaterialBindingAPI(part).ComputeBoundMaterial()[0], prim, notes)
        try:
            found = read_triangles(prim, faces, mapping)
        except StageError as error:
            notes.append(f"{error} It is left out.")
            return
        if len(found.indices):
            yield Surface(link, found.points, found.indices, found.uv, look).moved(frames.matrix(prim))


def _look(material: Any, prim: Any, notes: list[str]) -> tuple[Appearance | None, Mapping | None]:
    if not (material or prim.GetAttribute("primvars:displayColor").Get()):
        return None, None
    try:
        look, mapping = read_look(material, prim)
        texels = (255 * look.texture.colors()[::-1] ** (1 / 2.2)).astype(np.uint8) if look.texture else None
    except StageError as error:
        notes.append(f"{error} A plain colour stands in for it.")
        return None, None
    color, image = (np.power(look.color, 1 / 2.2), None) if texels is None else ((1, 1, 1), Image.fromarray(texels))
    return look_of(color, image, look.roughness, look.metallic), mapping


def _coupling(name: str, joint: SavedJoint, saved: SavedPhysics) -> Coupling:
    """Describe a joint, with its limits counted from the position at which the file has its child."""
    frame, index = saved.bodies[joint.child].to_world @ joint.to_child, "XYZ".index(joint.axis)
    on_parent = (saved.bodies[joint.parent].to_world if joint.parent else np.eye(4)) @ joint.to_parent
    apart, first, second = np.linalg.inv(on_parent) @ frame, (index + 1) % 3, (index + 2) % 3
    position = apart[index, 3] if joint.kind == "prismatic" else np.arctan2(apart[second, first], apart[first, first])
    kind: Any = joint.kind if joint.kind in SIMULATED_JOINTS else "fixed"
    limits = (joint.limits[0] - position, joint.limits[1] - position)
    return Coupling(name, kind, joint.parent or WORLD, joint.child, frame[:3, 3], frame[:3, index], limits)
