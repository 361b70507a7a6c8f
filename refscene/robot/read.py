"""Read a URDF or an MJCF file into links and joints, with MuJoCo's parser."""

import math
from copy import deepcopy
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from refscene.errors import ConfigError, InputError
from refscene.robot.files import locate, parse_model
from refscene.robot.parts import Geometry, Link, LinkJoint, Mimic, Tree, weld
from refscene.scene.pose import matrix_of, transform
from refscene.scene.values import Array
from refscene.storage.hashing import hash_data, hash_file

_GEOM = mujoco.mjtGeom
_KINDS = {int(mujoco.mjtJoint.mjJNT_SLIDE): "prismatic", int(mujoco.mjtJoint.mjJNT_HINGE): "revolute"}
_NEXT_TO_NOTHING, _LEAST_KG = 1e-13, 1e-6
"""What stands in for a missing mass or inertia while MuJoCo compiles, and the mass below which a link has none."""
_NO_COLOR, _SEEN_GROUPS = (0.5, 0.5, 0.5, 1.0), 3
_WORLD = "the link that is named world"
"""MuJoCo takes a URDF's link `world` for its own world, so that link has another name meanwhile."""
_BASE = "world"
"""The name of a base that is added, which no body of an MJCF file can have."""
_READ = {
    "robot": {"link", "joint", "material"},
    "link": {"inertial", "visual", "collision"},
    "joint": {"origin", "parent", "child", "axis", "limit", "dynamics", "mimic"},
}
_Meshes = dict[str, tuple[Path, Array]]
"""The file and the scale of each mesh of a URDF, by the name of the geom that stands in for it."""
_INERTIA = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")


def read_tree(path: Path) -> Tree:
    """Read a robot's file as it is, with its massless links and its own names, or raise a `ConfigError`."""
    tree, usual = Tree({}, {}, [hash_file(path)]), mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: tree.repairs.append(f"MuJoCo warns: {text}."))
    try:
        root = parse_model(path)
        (_read_urdf if root.tag == "robot" else _read_mjcf)(root, path, tree)
    except (ValueError, InputError) as error:
        raise ConfigError(f"{path} is not a robot that refscene can read: {' '.join(str(error).split())}") from error
    finally:
        mujoco.set_mju_user_warning(usual)
    return tree


def _read_urdf(source: Element, path: Path, tree: Tree) -> None:
    """MuJoCo reads few mesh formats, no speed limits and no names of fixed joints, so those are taken from the XML."""
    root, meshes, nodes = deepcopy(source), _Meshes(), source.findall("joint")
    for holder in (root, *root.findall("link"), *root.findall("joint")):
        for node in [node for node in holder if node.tag not in _READ[holder.tag]]:
            tree.unread.append(f"<{node.tag}>")
            holder.remove(node)
    for node in root.iter():
        key = "name" if node.tag == "link" else "link"
        node.attrib |= {key: _WORLD} if node.get(key) == "world" else {}
    for node in root.findall("joint"):
        if (kind := node.get("type")) in ("floating", "planar"):
            raise ValueError(f"the joint '{node.get('name')}' is {kind}, and an arm has only hinges and slides")
        for mimic in node.findall("mimic") if kind == "fixed" else ():
            node.remove(mimic)
    for link in root.findall("link"):
        _make_compilable(link)
    for number, node in enumerate((*root.findall("link/visual"), *root.findall("link/collision"))):
        node.set("name", name := f"geom {number}")
        if (mesh := node.find("geometry/mesh")) is not None:
            scale = np.broadcast_to(np.array(mesh.get("scale", "1").split(), float), 3)
            meshes[name] = (locate(mesh.get("filename", ""), path.parent), scale)
            mesh.tag, mesh.attrib = "sphere", {"radius": "0.01"}
    if len(nodes) != len(root.findall("link")) - 1:
        raise ValueError("its links do not form one tree")
    settings = {"discardvisual": "false", "fusestatic": "false", "inertiafromgeom": "false", "balanceinertia": "true"}
    bounds = dict.fromkeys(("boundmass", "boundinertia"), str(_NEXT_TO_NOTHING))
    SubElement(SubElement(root, "mujoco"), "compiler", settings | bounds)
    _add_bodies(mujoco.MjSpec.from_string(tostring(root, encoding="unicode")).compile(), meshes, tree)
    by_child = {child.get("link"): node for node in nodes for child in node.findall("child")}
    joints, tree.joints = tree.joints.values(), {}
    for joint in joints:
        name, limit = by_child[joint.child].get("name", ""), by_child[joint.child].find("limit")
        speed = 0.0 if limit is None else float(limit.get("velocity", 0))
        tree.joints[name] = replace(joint, name=name, max_velocity=speed)
    if len(tree.joints) < len(joints):
        raise ValueError("two of its joints have the same name")


def _make_compilable(link: Element) -> None:
    """Give a link's `inertial` all that MuJoCo asks for. An inertia that no body can have counts as missing."""
    for inertial in link.findall("inertial"):
        mass, inertia = ((inertial.findall(tag) or [SubElement(inertial, tag)])[0] for tag in ("mass", "inertia"))
        mass.set("value", mass.get("value", "0"))
        inertia.attrib = {key: inertia.get(key, "0") for key in _INERTIA}
        least, middle, most = np.linalg.eigvalsh(np.reshape([float(inertia.attrib[key]) for key in _INERTIA], (3, 3)))
        if not (least > _NEXT_TO_NOTHING and least + middle >= most):
            inertia.attrib = {key: str(_NEXT_TO_NOTHING * (key[1] == key[2])) for key in _INERTIA}


def _read_mjcf(root: Element, path: Path, tree: Tree) -> None:
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.discardvisual = spec.compiler.fusestatic = False
    model = spec.compile()
    _add_bodies(model, None, tree)
    for index in range(model.nsite):
        if (link := _name(model, model.site_bodyid[index])) in tree.links and (name := model.site(index).name):
            to_link = transform(-_anchor(model, model.site_bodyid[index]))
            pose = to_link @ matrix_of(np.append(model.site_pos[index], model.site_quat[index]))
            tree.frames[f"{name}_site" if name in tree.links else name] = (link, pose)
    tree.digests.append(hash_data(_plain([tree.links, tree.joints, tree.frames])))  # since it may include other files
    counts = {"tendons": model.ntendon, "sensors": model.nsensor, "keyframes": model.nkey, "textures": model.ntex}
    tree.unread += [name for name, count in (counts | {"the actuators' gains": model.nu}).items() if count]


def _plain(value: Any) -> Any:
    """Turn parts into data that can be hashed, with their numbers rounded."""
    if is_dataclass(value) or isinstance(value, dict):
        return {key: _plain(each) for key, each in (value if isinstance(value, dict) else vars(value)).items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return (np.round(value, 7) + 0.0).tolist() if isinstance(value, np.ndarray | float) else value


def _name(model: Any, body: int) -> str:
    name = model.body(body).name or f"body_{body}"
    return "world" if name == _WORLD else name


def _moving(model: Any, body: int) -> list[int]:
    joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
    return [joint for joint in joints if model.jnt_type[joint] != int(mujoco.mjtJoint.mjJNT_FREE)]


def _anchor(model: Any, body: int) -> Array:
    """Return where a body's joint is, in the body's frame. A link's frame is at its joint."""
    return model.jnt_pos[joints[0]].copy() if (joints := _moving(model, body)) else np.zeros(3)


def _add_bodies(model: Any, meshes: _Meshes | None, tree: Tree) -> None:
    """Add the tree of bodies that has the most joints. A file may also have a floor, a table or a target."""
    if model.nbody < 2:
        raise ValueError("it has no link")
    root = int(np.bincount(model.body_rootid[1:], model.body_jntnum[1:] + 0.001).argmax())
    if others := [_name(model, body) for body in set(model.body_rootid[1:]) - {root}]:
        tree.repairs.append(f"The bodies {', '.join(sorted(others))} are not joined to the robot, and are left out.")
    if _moving(model, root) or abs(model.body_quat[root, 0]) < 1:  # the base is then the file's world
        tree.links[_BASE] = Link(_BASE, 0.0, np.zeros(3), np.zeros((3, 3)), (), ())
    if model.body_jntnum[root] > len(_moving(model, root)):
        tree.repairs.append(f"The free joint of {_name(model, root)} is left out, because an arm's base is fixed.")
    for body in np.flatnonzero(model.body_rootid == root).tolist():
        link = _link(model, body, meshes, tree)
        if tree.links:
            joint = _joint(model, body, tree)
            tree.joints[joint.name] = joint
        tree.links[link.name] = link
    for index in np.flatnonzero(model.eq_active0).tolist():
        offset, multiplier, *curve = model.eq_data[index, :5].tolist()
        ends = (model.eq_obj1id[index], model.eq_obj2id[index])
        if model.eq_type[index] != int(mujoco.mjtEq.mjEQ_JOINT) or any(curve) or ends[1] < 0:
            tree.repairs.append("An equality that closes a loop is left out. Only a linear one of two joints is read.")
        elif (name := _joint_name(model, ends[0])) in tree.joints:
            own, other = model.qpos0[model.jnt_qposadr[list(ends)]].tolist()
            mimic = Mimic(_joint_name(model, ends[1]), multiplier, own + offset - multiplier * other)
            tree.joints[name] = replace(tree.joints[name], mimic=mimic)


def _link(model: Any, body: int, meshes: _Meshes | None, tree: Tree) -> Link:
    visuals, colliders = [], []
    for index in np.flatnonzero(model.geom_bodyid == body).tolist():
        if not (part := _geometry(model, index, meshes or {})):
            tree.unread.append(f"a shape of {_name(model, body)}")
        elif model.geom_contype[index] or model.geom_conaffinity[index]:
            colliders.append((part, model.geom_group[index]))
        elif model.geom_group[index] < _SEEN_GROUPS:
            visuals.append(part)
    if meshes is None:  # in MJCF, one geom often does both jobs
        visuals += [part for part, group in colliders if group < _SEEN_GROUPS]
    mass, moments = float(model.body_mass[body]), model.body_inertia[body]
    axes = matrix_of(np.append(np.zeros(3), model.body_iquat[body]))[:3, :3]
    inertia = axes @ np.diag(moments * (moments.min() > 10 * _NEXT_TO_NOTHING)) @ axes.T
    shapes = (tuple(visuals), tuple(part for part, _ in colliders))
    link = Link(_name(model, body), mass * (mass >= _LEAST_KG), model.body_ipos[body].copy(), inertia, *shapes)
    return link.moved(transform(-anchor)) if (anchor := _anchor(model, body)).any() else link


def _geometry(model: Any, index: int, meshes: _Meshes) -> Geometry | None:
    pose, (x, y, z) = matrix_of(np.append(model.geom_pos[index], model.geom_quat[index])), 2 * model.geom_size[index]
    rgba, kind = model.geom_rgba[index], int(model.geom_type[index])
    if tuple(rgba) == _NO_COLOR and model.geom_matid[index] >= 0:
        rgba = model.mat_rgba[model.geom_matid[index]]
    rgb = None if tuple(rgba) == _NO_COLOR else tuple(rgba[:3].tolist())
    if found := meshes.get(model.geom(index).name):
        return Geometry("mesh", pose, found[1], found[0], rgb=rgb)
    if kind == int(_GEOM.mjGEOM_MESH):
        mesh = model.geom_dataid[index]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]].copy()
        return Geometry("mesh", pose, np.ones(3), triangles=(points, faces), rgb=rgb)
    shape = {
        int(_GEOM.mjGEOM_BOX): ("box", (x, y, z)),
        int(_GEOM.mjGEOM_SPHERE): ("sphere", (x, x, x)),
        int(_GEOM.mjGEOM_ELLIPSOID): ("sphere", (x, y, z)),
        int(_GEOM.mjGEOM_CYLINDER): ("cylinder", (x, x, y)),
        int(_GEOM.mjGEOM_CAPSULE): ("capsule", (x, x, x + y)),
    }.get(kind)
    return Geometry(shape[0], pose, np.array(shape[1]), rgb=rgb) if shape else None


def _joint_name(model: Any, joint: int) -> str:
    return model.joint(joint).name or f"joint_{joint}"


def _joint(model: Any, body: int, tree: Tree) -> LinkJoint:
    above, child, joints = model.body_parentid[body], _name(model, body), _moving(model, body)
    pose = matrix_of(np.append(model.body_pos[body], model.body_quat[body]))
    if (own := _anchor(model, body)).any() or _anchor(model, above).any():
        pose = transform(-_anchor(model, above)) @ pose @ transform(own)
    joint = weld(f"weld of {child}", _name(model, above) if above else tree.root, child, pose)
    if not joints:
        return joint
    index, name = joints[0], _joint_name(model, joints[0])
    if len(joints) > 1 or not (kind := _KINDS.get(int(model.jnt_type[index]))):
        raise ValueError(f"the link '{child}' has a ball joint or several joints, and needs one hinge or one slide")
    low, high = model.jnt_range[index].tolist() if model.jnt_limited[index] else (-math.inf, math.inf)
    if kind == "revolute" and max(-low, high) > math.tau + 1e-6:
        low, high = max(low, -math.tau), min(high, math.tau)
        tree.repairs.append(
            f"The joint {name} is limited to one whole turn each way, which is the most that PhysX has."
        )
    elif math.isinf(high):
        raise ValueError(f"the slide '{name}' has no limits")
    driven = (model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)) & (model.actuator_trnid[:, 0] == index)
    efforts = [model.jnt_actfrcrange[index, 1], *(model.actuator_forcerange[:, 1] * model.actuator_gear[:, 0])[driven]]
    dof, effort = model.jnt_dofadr[index], min((abs(float(each)) for each in efforts if each), default=0.0)
    dynamics = {"damping": float(model.dof_damping[dof]), "friction": float(model.dof_frictionloss[dof])}
    moving = LinkJoint(name, kind, joint.parent, child, pose, model.jnt_axis[index].copy(), (low, high), effort, 0.0)
    at_zero = moving.pose_at(-rest) if (rest := model.qpos0[model.jnt_qposadr[index]]) else pose
    return replace(moving, to_parent=at_zero, **dynamics)  # type: ignore[arg-type]
