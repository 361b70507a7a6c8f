"""Read MJCF and URDF files, with MuJoCo's own parser."""

import xml.etree.ElementTree as ElementTree
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from refscene.errors import ConfigError, InputError
from refscene.objects.readers.meshes import primitive, read_mesh_file
from refscene.objects.readers.model import WORLD, Coupling, Model, Surface, look_of
from refscene.robot.files import locate, parse_model
from refscene.scene.pose import transform
from refscene.scene.schema import Appearance

_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint
_KINDS = {int(_JOINT.mjJNT_SLIDE): "prismatic", int(_JOINT.mjJNT_HINGE): "revolute"}
_NO_COLOR = (0.5, 0.5, 0.5, 1.0)
_SEEN_GROUPS = 3
"""MuJoCo draws the groups below this one."""


def read_xml(path: Path) -> Model:
    """Read a URDF or an MJCF file. Its root element says which it is."""
    root = parse_model(path)
    model, meshes = Model(), dict[str, list[Surface]]()
    usual = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: model.notes.append(f"MuJoCo warns: {text}."))
    try:
        spec = _urdf(root, path, meshes, model.notes) if root.tag == "robot" else _mjcf(path, model.notes)
        # The file's masses are not used, so they must not be able to stop it from compiling.
        spec.compiler.boundmass = spec.compiler.boundinertia = 1e-6
        spec.compiler.balanceinertia, spec.compiler.discardvisual, spec.compiler.fusestatic = True, False, False
        compiled = spec.compile()
    except ValueError as error:
        raise InputError(f"MuJoCo cannot read {path.name}: {' '.join(str(error).split())}") from error
    finally:
        mujoco.set_mju_user_warning(usual)
    data = mujoco.MjData(compiled)
    mujoco.mj_kinematics(compiled, data)
    links = [WORLD, *(compiled.body(index).name or f"body {index}" for index in range(1, compiled.nbody))]
    _add_geoms(model, compiled, data, links, meshes)
    _add_couplings(model, compiled, data, links)
    if compiled.neq or compiled.ntendon or root.find("joint/mimic") is not None:
        model.notes.append("Tendons, equalities and mimic joints are left out, so each joint moves by itself.")
    return model


def _mjcf(path: Path, notes: list[str]) -> Any:
    spec = mujoco.MjSpec.from_file(str(path))
    for mesh in spec.meshes:
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # which an open mesh has too
    for texture in spec.textures:
        if texture.file and not (path.parent / spec.texturedir / texture.file).is_file():
            notes.append(f"The texture {texture.file} is missing, so a plain colour stands in for it.")
            texture.name = texture.name or Path(texture.file).stem
            texture.file, texture.builtin = "", mujoco.mjtBuiltin.mjBUILTIN_FLAT
            texture.width = texture.height = 4
    return spec


def _urdf(root: ElementTree.Element, path: Path, meshes: dict[str, list[Surface]], notes: list[str]) -> Any:
    """Parse a URDF. MuJoCo reads few mesh formats, so each mesh goes into `meshes` and leaves a ball in its place."""
    for holder in (root, *root.findall("link")):
        for node in (*holder.findall("inertial"), *holder.findall("mujoco")):
            holder.remove(node)
    ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", discardvisual="false")
    for number, node in enumerate((*root.findall("link/visual"), *root.findall("link/collision"))):
        node.set("name", name := f"geom_{number}")
        if (mesh := node.find("geometry/mesh")) is not None:
            address = mesh.get("filename", "")
            try:
                loaded = read_mesh_file(locate(address, path.parent))
            except ConfigError as error:
                raise InputError(f"{path.name} names the mesh {address}, which is missing.") from error
            scale = np.diag([*np.broadcast_to(np.array(mesh.get("scale", "1").split(), float), 3), 1.0])
            meshes[name] = [surface.moved(scale) for surface in loaded.visuals]
            notes += loaded.notes if node.tag == "visual" else []
            mesh.tag, mesh.attrib = "sphere", {"radius": "0.01"}
    return mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))


def _add_geoms(model: Model, compiled: Any, data: Any, links: list[str], meshes: dict[str, list[Surface]]) -> None:
    for index in range(compiled.ngeom):
        geom = compiled.geom(index)
        look, opacity = _look(compiled, index)
        to_world = transform(data.geom_xpos[index], data.geom_xmat[index].reshape(3, 3))
        surfaces = [
            replace(surface, link=links[geom.bodyid[0]], look=surface.look or look).moved(to_world)
            for surface in meshes.get(geom.name, _triangles(compiled, index))
        ]
        if geom.contype[0] or geom.conaffinity[0]:
            model.colliders += surfaces
        elif geom.group[0] < _SEEN_GROUPS and opacity:
            model.visuals += surfaces


def _triangles(compiled: Any, index: int) -> list[Surface]:
    """Return a geom's triangles in its own frame. A plane or a height field has none, since it is no object."""
    kind, (x, y, z) = int(compiled.geom_type[index]), 2 * compiled.geom_size[index]
    primitives = {
        int(_GEOM.mjGEOM_BOX): ("box", (x, y, z)),
        int(_GEOM.mjGEOM_SPHERE): ("sphere", (x, x, x)),
        int(_GEOM.mjGEOM_ELLIPSOID): ("sphere", (x, y, z)),
        int(_GEOM.mjGEOM_CYLINDER): ("cylinder", (x, x, y)),
        int(_GEOM.mjGEOM_CAPSULE): ("capsule", (x, x, x + y)),
    }
    if kind in primitives:
        return [primitive(*primitives[kind])]
    if kind != int(_GEOM.mjGEOM_MESH):
        return []
    mesh = compiled.geom_dataid[index]
    faces = slice(compiled.mesh_faceadr[mesh], compiled.mesh_faceadr[mesh] + compiled.mesh_facenum[mesh])
    corners = compiled.mesh_vert[compiled.mesh_vertadr[mesh] + compiled.mesh_face[faces].ravel()].astype(float)
    uv = None
    if (start := compiled.mesh_texcoordadr[mesh]) >= 0:  # MuJoCo counts v from the top of an image
        uv = compiled.mesh_texcoord[start + compiled.mesh_facetexcoord[faces].ravel()] * (1, -1) + (0, 1)
    return [Surface(WORLD, corners, np.arange(len(corners)).reshape(-1, 3), uv)]


def _look(compiled: Any, index: int) -> tuple[Appearance | None, float]:
    """Return a geom's look, or None if it has MuJoCo's default, and its opacity."""
    rgba, material, image = compiled.geom_rgba[index], compiled.geom_matid[index], None
    if material < 0:
        return None if tuple(rgba) == _NO_COLOR else look_of(rgba), rgba[3]
    if (texture := compiled.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]) >= 0:
        shape = (compiled.tex_height[texture], compiled.tex_width[texture], compiled.tex_nchannel[texture])
        texels = compiled.tex_data[compiled.tex_adr[texture] :][: np.prod(shape)].reshape(shape)
        image = Image.fromarray(texels.squeeze(axis=2) if shape[2] == 1 else texels)
    rgba = compiled.mat_rgba[material] if tuple(rgba) == _NO_COLOR else rgba
    return look_of(rgba, image), rgba[3]


def _add_couplings(model: Model, compiled: Any, data: Any, links: list[str]) -> None:
    for body in range(1, compiled.nbody):
        ends = {"parent": links[compiled.body_parentid[body]], "child": links[body]}
        coupling = Coupling("", "fixed", origin=np.zeros(3), axis=np.eye(3)[0], limits=(0.0, 0.0), **ends)
        for joint in range(compiled.body_jntadr[body], compiled.body_jntadr[body] + compiled.body_jntnum[body]):
            name, code = compiled.joint(joint).name or f"joint {joint}", int(compiled.jnt_type[joint])
            if code in _KINDS and coupling.kind == "fixed":
                start, kind = compiled.qpos0[compiled.jnt_qposadr[joint]], _KINDS[code]
                low, high = compiled.jnt_range[joint] - start if compiled.jnt_limited[joint] else (-np.inf, np.inf)
                place = {"origin": data.xanchor[joint].copy(), "axis": data.xaxis[joint].copy(), "limits": (low, high)}
                coupling = replace(coupling, name=name, kind=kind, **place)  # type: ignore[arg-type]
            elif code != int(_JOINT.mjJNT_FREE):
                model.notes.append(f"The joint {name} is held rigid, since a body moves on one slide or one hinge.")
        model.couplings.append(coupling)
