"""Read anybody's USD file as a rebuilt scene. Engines get what is read here, and never the file itself."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics, UsdShade
from scipy.spatial import ConvexHull

from refscene.errors import AnswerError
from refscene.scene.pose import Pose, apply, transform, turn_deg
from refscene.scene.values import Array, significant, tidy
from refscene.scoring.rebuilt import MOST_PARTS, RebuiltScene
from refscene.usd.confinement import confined_files
from refscene.usd.read_physics import read_joint, wxyz
from refscene.usd.stage import name_of, open_stage, rigid_body_of, split_scale, to_world

_MOST_BYTES = 256 << 20
_UNBOUND = "_unbound"
_DEFAULT_MATERIAL = {"friction": 0.5, "restitution": 0.0}
_DEFAULT_DENSITY = 1000.0
_ENDLESS = 1e3
_APART_M, _APART_DEG = 1e-3, 0.5
_TO_AXIS = {"X": [1, 2, 0], "Y": [2, 0, 1], "Z": [0, 1, 2]}


def read_usd(path: Path, labels: set[str]) -> tuple[RebuiltScene, list[str]]:
    """Read a USD file as a rebuilt scene, with notes on whatever was not read as it was written.

    A prim that has one of `labels` as its name counts as a body, even if it is not a rigid body.
    """
    try:
        confined_files(path, path.parent, _MOST_BYTES)
        reader = _Reader(open_stage(path), labels)
    except Tf.ErrorException as error:
        raise AnswerError(f"it is not readable USD: {str(error).strip()[:400]}") from error
    return reader.scene, list(dict.fromkeys(reader.notes))


def _rounded(values: Any) -> Any:
    """Round values that USD holds in single precision."""
    return tuple(significant(value) + 0.0 for value in values)


class _Reader:
    """A reader of one stage, which leaves its results in `scene` and `notes`."""

    def __init__(self, stage: Any, labels: set[str]) -> None:
        self._transforms, self._labels = UsdGeom.XformCache(), labels
        self._bodies: dict[Any, dict[str, Any]] = {}
        self._materials: dict[Any, tuple[str, dict[str, float]]] = {}
        self._weights: dict[Any, float] = {}
        self.notes: list[str] = []
        prims = [
            p for p in stage.Traverse(Usd.TraverseInstanceProxies()) if "robot" not in p.GetPath().pathString.split("/")
        ]
        moving = [prim for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI) and rigid_body_of(prim) == prim]
        colliders = [p for p in prims if p.HasAPI(UsdPhysics.CollisionAPI) and _get(p, "physics:collisionEnabled")]
        joints = [prim for prim in prims if prim.IsA(UsdPhysics.Joint) and _get(prim, "physics:jointEnabled")]
        if not 0 < len(colliders) <= MOST_PARTS:
            raise AnswerError(f"it has {len(colliders)} prims with a CollisionAPI; it needs from 1 to {MOST_PARTS}.")
        for prim in colliders:
            self._add_collider(prim)
        for prim in moving:
            self._body(prim)["mass"] = None if _get(prim, "physics:kinematicEnabled") else self._mass(prim)
        by_name = {name_of(prim): prim for prim in moving}
        self.scene = RebuiltScene.model_validate(
            {
                "joints": [self._joint(prim, by_name) for prim in joints],
                "bodies": list(self._bodies.values()),
                "materials": dict(self._materials.values()) | {_UNBOUND: _DEFAULT_MATERIAL},
            }
        )

    def _frame(self, prim: Any) -> Array:
        return _rigid(to_world(prim, self._transforms), prim)[0]

    def _body(self, prim: Any) -> dict[str, Any]:
        if prim.GetPath() not in self._bodies:
            name = _unique_name(prim, self._labels, [body["name"] for body in self._bodies.values()])
            self._bodies[prim.GetPath()] = {"name": name, "pose": Pose.from_matrix(self._frame(prim)), "shapes": []}
        return self._bodies[prim.GetPath()]

    def _owner(self, collider: Any) -> Any:
        """Return a collider's rigid body, or else the nearest labelled prim from it upwards, or else the collider."""
        prim = rigid_body_of(collider)
        lineage = (collider.GetStage().GetPrimAtPath(path) for path in collider.GetPath().GetAncestorsRange())
        return prim or next((prim for prim in lineage if prim.GetName() in self._labels), collider)

    def _add_collider(self, prim: Any) -> None:
        if not prim.IsA(UsdGeom.Gprim):
            self.notes.append(f"{prim.GetName()} has a CollisionAPI, but is no shape.")
            return
        if self._is_floor(prim):
            return
        owner = self._owner(prim)
        shape, volume = self._shape(prim, np.linalg.inv(self._frame(owner)) @ to_world(prim, self._transforms))
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
        self._body(owner)["shapes"].append(shape | {"name": prim.GetName(), "material": self._material(material, prim)})
        density = next(filter(None, (_get(p, "physics:density") for p in (prim, owner, material))), _DEFAULT_DENSITY)
        weight = _get(prim, "physics:mass") or density * volume
        self._weights[owner.GetPath()] = self._weights.get(owner.GetPath(), 0.0) + weight

    def _is_floor(self, prim: Any) -> bool:
        """Return whether a collider is a plane, or a flat mesh at z = 0."""
        points = np.array(_get(prim, "points") or [], dtype=float).reshape(-1, 3)
        heights = apply(to_world(prim, self._transforms), points)[:, 2]
        return bool(prim.GetTypeName() == "Plane" or (len(heights) and np.abs(heights).max() < _APART_M))

    def _shape(self, prim: Any, to_body: Array) -> tuple[dict[str, Any], float]:
        """Return the fields of a collider's `RebuiltShape`, and its volume."""
        kind = prim.GetTypeName()
        if kind == "Mesh":
            if _get(prim, "physics:approximation") != "convexHull":
                self.notes.append(f"The mesh {prim.GetName()} collides as its convex hull.")
            points = apply(to_body, np.array(_get(prim, "points") or [], dtype=float).reshape(-1, 3))
            solid = len(points) > 3 and np.linalg.matrix_rank(points - points[0], tol=1e-7) == 3
            return {"kind": "mesh", "points": points.tolist()}, ConvexHull(points).volume if solid else 0.0
        if kind == "Cylinder":
            to_body = to_body @ transform(axes=np.eye(3)[:, _TO_AXIS[_get(prim, "axis")]])
        pose, scale = _rigid(to_body, prim)
        match kind:
            case "Cube":
                name, extents, filled = "box", [_get(prim, "size")] * 3, 1.0
            case "Sphere":
                name, extents, filled = "sphere", [2 * _get(prim, "radius")] * 3, math.pi / 6
            case "Cylinder":
                name, extents, filled = "cylinder", [2 * _get(prim, "radius")] * 2 + [_get(prim, "height")], math.pi / 4
            case _:
                raise AnswerError(f"the collider {prim.GetName()} is a {kind}, not a Cube, Sphere, Cylinder or Mesh.")
        size = tidy(scale * extents)
        return {"kind": name, "size": size, "pose": Pose.from_matrix(pose)}, filled * math.prod(size)

    def _material(self, prim: Any, collider: Any) -> str:
        if not prim or not prim.HasAPI(UsdPhysics.MaterialAPI):
            self.notes.append(f"The collider {collider.GetName()} has no physics material, so its friction is 0.5.")
            return _UNBOUND
        if prim.GetPath() not in self._materials:
            static, friction, restitution = _rounded(
                _get(prim, f"physics:{name}") for name in ("staticFriction", "dynamicFriction", "restitution")
            )
            if static != friction:
                self.notes.append(f"Of the material {prim.GetName()}, only the dynamic friction is read.")
            name = _unique_name(prim, set(), [name for name, _ in self._materials.values()])
            self._materials[prim.GetPath()] = name, {"friction": friction, "restitution": restitution}
        return self._materials[prim.GetPath()][0]

    def _mass(self, prim: Any) -> Any:
        mass = significant(_get(prim, "physics:mass") or self._weights.get(prim.GetPath(), 1.0))
        inertia, center = _get(prim, "physics:diagonalInertia") or (), _get(prim, "physics:centerOfMass") or ()
        if not (any(inertia) and np.isfinite(center).all()):
            if prim.GetPath() in self._weights:
                return mass
            inertia, center = (0.01 * mass,) * 3, (0.0, 0.0, 0.0)  # a body with no collider, such as an anchor
        axes = _get(prim, "physics:principalAxes")
        scale = _rigid(to_world(prim, self._transforms), prim)[1]
        return {
            "mass": mass,
            "center_of_mass": _rounded(scale * center),
            "principal_inertia": _rounded(inertia),
            "principal_axes": tidy(wxyz(axes), 7) if axes and any(wxyz(axes)) else (1.0, 0.0, 0.0, 0.0),
        }

    def _joint(self, prim: Any, moving: dict[str, Any]) -> dict[str, Any]:
        joint = read_joint(prim, self._transforms)
        if not {joint.child, joint.parent or joint.child} <= moving.keys():
            raise AnswerError(f"the joint {prim.GetName()} holds a part of the robot, which is left out.")
        parent, child = moving.get(joint.parent or ""), moving[joint.child]
        frame_on_parent = (self._frame(parent) if parent else np.eye(4)) @ joint.to_parent
        frame_on_child = self._frame(child) @ joint.to_child
        apart = Pose.from_matrix(np.linalg.inv(frame_on_parent) @ frame_on_child)
        moved = math.hypot(*apart.position) > _APART_M or turn_deg(apart.orientation, Pose().orientation) > _APART_DEG
        if moved and (parent or joint.kind != "fixed"):
            raise AnswerError(
                f"the two frames of the joint {prim.GetName()} do not coincide, so {child.GetName()} would jump. "
                "Set its localPos and localRot so that it is at zero."
            )
        if joint.stiffness:
            self.notes.append(f"The stiffness of the joint {prim.GetName()} is not read.")
        frame = Pose.from_matrix(joint.to_child)
        return {
            "name": _unique_name(prim, set(), [body["name"] for body in self._bodies.values()]),
            "kind": joint.kind,
            "parent": parent and self._body(parent)["name"],
            "child": self._body(child)["name"],
            "frame": Pose(position=tidy(frame.position, 6), orientation=tidy(frame.orientation, 7)),
            "axis": joint.axis,
            "limits": _rounded(np.clip(joint.limits, -_ENDLESS, _ENDLESS)),
            "damping": significant(joint.damping),
            "friction": significant(joint.dynamic_friction),
        }


def _get(prim: Any, name: str) -> Any:
    return prim.GetAttribute(name).Get() if prim and prim.HasAttribute(name) else None


def _rigid(matrix: Array, prim: Any) -> tuple[Array, Array]:
    """Split a prim's transform into a rigid pose and a scale, and refuse one that shears or flattens."""
    with np.errstate(all="ignore"):
        pose, scale = split_scale(matrix)
    if not np.allclose(pose[:3, :3].T @ pose[:3, :3], np.eye(3), atol=1e-3):
        raise AnswerError(f"the transform of {prim.GetName()} shears or flattens it.")
    pose[:3, 0] *= np.sign(np.linalg.det(pose[:3, :3]))  # a mirrored primitive is the same primitive
    return pose, scale


def _unique_name(prim: Any, labels: set[str], taken: list[str]) -> str:
    """Return a prim's name, numbered if it is taken. A label is never numbered, so that a repeated one is refused."""
    name = "".join(letter if letter.isascii() else "_" for letter in prim.GetName())
    return f"{name}_{len(taken)}_" if name in taken and name not in labels else name
