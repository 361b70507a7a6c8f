"""The one reader of a USD file's physics, for `inspect`, for scoring and for the engines.

usd-core's physics parser says which prims are bodies, colliders and joints, and what belongs to what. This module turns
its findings into the plain data of saved.py.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdPhysics, UsdShade, UsdUtils
from pydantic import ValidationError

from refscene.errors import StageError
from refscene.scene.pose import apply, transform
from refscene.scene.schema import MassProperties
from refscene.scene.values import Array
from refscene.usd.attributes import READ, is_set, physx_value, unread_on
from refscene.usd.frames import Frames
from refscene.usd.read_joints import has_acceleration_drive, motion_of, read_joint, read_mimic, rooted
from refscene.usd.read_mass import read_mass
from refscene.usd.saved import UNBOUND, SavedBody, SavedCollider, SavedJoint, SavedMaterial, SavedPhysics
from refscene.usd.stage import open_any_stage, open_stage, unstated_units

SIMULATED_SHAPES = ("box", "sphere", "cylinder", "mesh")
SIMULATED_JOINTS = ("fixed", "prismatic", "revolute")
_TO_AXIS = {"X": [1, 2, 0], "Y": [2, 0, 1], "Z": [0, 1, 2]}
_MASS_WORDS = {"mass": "mass", "center_of_mass": "centre of mass", "principal_inertia": "inertia"}
_GRAVITY = np.array([0.0, 0.0, -9.81])


def read_physics(path: Path) -> SavedPhysics:
    """Read a scene for an engine or a check. It must say everything itself, so that all engines read it alike.

    Raises:
        StageError: The file is not in metres with z up, relies on a default, or has a part that no engine here takes.
    """
    saved = read_stage(open_stage(path))
    for problem in (*saved.broken, *saved.assumed, *_beyond_the_engines(saved)):
        raise StageError(problem)
    return saved


def read_any_physics(path: Path) -> SavedPhysics:
    """Read anybody's USD file, in any units. The result says what was assumed, is broken, or was not read."""
    stage = open_any_stage(path)
    saved = read_stage(stage)
    if unstated := unstated_units(stage):
        saved.assumed.insert(
            0, f"The file sets no {' and no '.join(unstated)}. USD's defaults are centimetres and y up."
        )
    return saved


def read_stage(stage: Any, left_out: str | None = None) -> SavedPhysics:
    """Read an open stage, without the prims named `left_out` and all that is below them."""
    quiet = UsdUtils.CoalescingDiagnosticDelegate()  # USD would print what the result says in its own words
    try:
        return _Reader(stage, left_out).read()
    except (Tf.ErrorException, ValidationError, TypeError) as error:
        raise StageError(f"Its physics cannot be read: {str(error).strip()[:400]}") from error
    finally:
        del quiet


def _beyond_the_engines(saved: SavedPhysics) -> Iterator[str]:
    for name, body in saved.bodies.items():
        try:
            MassProperties(**dict(body.mass))
        except ValidationError as error:
            yield f"The body {name} has no usable {error.errors()[0]['loc'][0]}."
    for name, collider in saved.colliders.items():
        if collider.kind not in SIMULATED_SHAPES or collider.approximation != "convexHull":
            yield f"The collider {name} is not a box, sphere, cylinder or convex hull."
    for name, joint in saved.joints.items():
        if joint.kind not in SIMULATED_JOINTS:
            yield f"The joint {name} is {joint.kind}, and not fixed, prismatic or revolute."


class _Reader:
    """A reader of one stage."""

    def __init__(self, stage: Any, left_out: str | None) -> None:
        self._stage, self._frames, self._left_out = stage, Frames(stage), left_out
        self._assumed: list[str] = []
        self._broken: list[str] = []
        self._materials: dict[Any, SavedMaterial] = {}
        self._prims = [p for p in stage.Traverse(Usd.TraverseInstanceProxies()) if not self._is_left_out(p.GetPath())]
        parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, [Sdf.Path.absoluteRootPath])
        self._described = {path: one for paths, found in parsed.values() for path, one in _keyed(paths, found)}
        parts = [path for path, role in self._described if role != "Scene"]
        tops = {path.GetPrefixes()[0] for path in parts}
        self._root = str(next(iter(tops))) if len(tops) == 1 and tops.isdisjoint(parts) else ""

    def _is_left_out(self, path: Any) -> bool:
        return self._left_out in path.pathString.split("/")

    def _all(self, role: str) -> Iterator[tuple[Any, Any]]:
        """Yield each prim that has a role, with the parser's description of it, in the order of the file."""
        for prim in self._prims:
            if (description := self._described.get((prim.GetPath(), role))) is not None:
                yield prim, description

    def _name(self, prim: Any) -> str:
        return str(prim.GetPath()).removeprefix(f"{self._root}/").lstrip("/")

    def read(self) -> SavedPhysics:
        settings, gravity = self._settings()
        moving = [(prim, found) for prim, found in self._all("RigidBody") if found.rigidBodyEnabled]
        names = {prim.GetPath(): self._name(prim) for prim, _ in moving}
        shapes = {prim.GetPath(): shape for prim, found in self._all("Shape") if (shape := self._collider(prim, found))}
        owned: dict[str | None, dict[Any, SavedCollider]] = defaultdict(dict)
        for path, shape in shapes.items():
            owned[shape.body][path] = shape
        self._note_shapeless()
        roots = tuple(self._name(prim) for prim in self._prims if prim.HasAPI(UsdPhysics.ArticulationRootAPI))
        joints = {self._name(p): joint for p, found in self._all("Joint") if (joint := self._joint(p, found, names))}
        bounce_threshold = settings and physx_value(settings, "PhysxSceneAPI", "physxScene:bounceThreshold", 0.0)
        rate = settings and physx_value(settings, "PhysxSceneAPI", "physxScene:timeStepsPerSecond", None)
        return SavedPhysics(
            root=self._root,
            gravity=gravity,
            dt=1 / (rate or 60),
            bounce_threshold_m_s=(bounce_threshold or 0.0) * self._frames.metres,
            bodies={self._name(prim): self._body(prim, found, owned[self._name(prim)]) for prim, found in moving},
            colliders={self._name(self._stage.GetPrimAtPath(path)): shape for path, shape in shapes.items()},
            joints=rooted(joints, roots, [self._name(prim) for prim, found in moving if found.kinematicBody]),
            articulation_roots=roots,
            assumed=self._assumed,
            broken=list(dict.fromkeys(self._broken)),
            unread=self._unread(),
        )

    def _settings(self) -> tuple[Any, Array]:
        """Return the physics scene's prim, or None if there is none, and the gravity."""
        scenes = list(self._all("Scene"))
        if not scenes:
            self._assumed.append("The file has no physics scene, so gravity is 9.81 m/s² downwards.")
            return None, _GRAVITY
        prim, found = scenes[0]
        if len(scenes) > 1:
            self._assumed.append(f"The file has {len(scenes)} physics scenes, and {prim.GetPath()} is the one read.")
        return prim, self._frames.stage_to_world[:3, :3] @ found.gravityDirection * found.gravityMagnitude

    def _body(self, prim: Any, found: Any, colliders: dict[Any, SavedCollider]) -> SavedBody:
        name, physx, placed = self._name(prim), "PhysxRigidBodyAPI", self._frames.place(prim)
        if placed.is_skewed:
            self._broken.append(f"The transform of {name} shears or flattens it.")
        for holder in (prim, *map(self._stage.GetPrimAtPath, colliders)):
            self._apply_mass_schema(holder)
        mass, missing = read_mass(prim, colliders, self._frames)
        if missing and not found.kinematicBody:
            lacks = " or ".join(_MASS_WORDS[each] for each in missing)
            self._assumed.append(f"The body {name} gives no {lacks}. {self._source_of_mass(prim, colliders, missing)}")
        return SavedBody(
            to_world=placed.pose,
            mass=mass,
            has_gravity=not physx_value(prim, physx, "physxRigidBody:disableGravity", False),
            damping=(
                physx_value(prim, physx, "physxRigidBody:linearDamping", 0.0),
                physx_value(prim, physx, "physxRigidBody:angularDamping", 0.05),
            ),
            is_kinematic=found.kinematicBody,
        )

    def _apply_mass_schema(self, prim: Any) -> None:
        """Let mass attributes count where their schema was forgotten. The file itself is not changed."""
        attributes = READ["PhysicsMassAPI"].split()
        if prim.HasAPI(UsdPhysics.MassAPI) or prim.IsInstanceProxy() or not any(is_set(prim, a) for a in attributes):
            return
        with Usd.EditContext(self._stage, self._stage.GetSessionLayer()):
            UsdPhysics.MassAPI.Apply(prim)
        self._assumed.append(
            f"{self._name(prim)} has mass attributes and no PhysicsMassAPI. They were read, "
            "but a simulator would ignore them."
        )

    def _source_of_mass(self, prim: Any, colliders: dict[Any, SavedCollider], missing: list[str]) -> str:
        if not colliders:
            return "It has no collider either, so it counts as a small ball" + (
                " of 1 kg." if "mass" in missing else "."
            )
        shapes = list(map(self._stage.GetPrimAtPath, colliders))
        holders = filter(None, (prim, *shapes, *map(_bound_material, shapes)))
        weights = (holder.GetAttribute(name) for holder in holders for name in ("physics:mass", "physics:density"))
        if any(weight and weight.Get() for weight in weights):
            return "That was computed from its colliders."
        return "That was computed from its colliders, at the default density of 1000 kg/m³."

    def _collider(self, prim: Any, found: Any) -> SavedCollider | None:
        if not found.collisionEnabled:
            return None
        name, kind = self._name(prim), found.type.name.removesuffix("Shape").removesuffix("1").lower()
        pose, scale, is_skewed = self._frames.place(prim)
        points, approximation = None, "convexHull"
        if kind == "mesh":
            points = np.array(prim.GetAttribute("points").Get() or [], dtype=float).reshape(-1, 3)
            points = apply(np.linalg.inv(pose) @ self._frames.matrix(prim), points) if is_skewed else scale * points
            size, approximation = np.ptp(points, axis=0) if len(points) else np.zeros(3), found.approximation
        elif (extents := _extents(prim, kind)) is None:
            self._broken.append(f"The collider {name} is a {prim.GetTypeName()}, which is not read.")
            return None
        else:
            if is_skewed and kind != "plane":
                self._broken.append(f"The transform of {name} shears or flattens it.")
            order = _TO_AXIS[prim.GetAttribute("axis").Get() if kind not in ("cube", "sphere") else "Z"]
            pose, size = pose @ transform(axes=np.eye(3)[:, order]), np.abs(scale)[order] * extents
        body = self._stage.GetPrimAtPath(found.rigidBody) if found.rigidBody else None
        if body:
            pose = np.linalg.inv(self._frames.place(body).pose) @ pose
        kind = "box" if kind == "cube" else kind
        return SavedCollider(body and self._name(body), pose, kind, size, points, self._material(prim), approximation)

    def _note_shapeless(self) -> None:
        for prim in self._prims:
            if prim.HasAPI(UsdPhysics.CollisionAPI) and (prim.GetPath(), "Shape") not in self._described:
                self._assumed.append(f"{self._name(prim)} has a CollisionAPI, but is no shape, so it does not collide.")
                if not prim.IsInstanceProxy():  # or usd-core would take its mass for that of a shape with no volume
                    with Usd.EditContext(self._stage, self._stage.GetSessionLayer()):
                        prim.RemoveAPI(UsdPhysics.CollisionAPI)

    def _material(self, collider: Any) -> SavedMaterial:
        if not (prim := _bound_material(collider)):
            self._assumed.append(
                f"The collider {self._name(collider)} has no physics material, so its friction is 0.5."
            )
            return UNBOUND
        if prim.GetPath() not in self._materials:
            api, taken = UsdPhysics.MaterialAPI(prim), {material.name for material in self._materials.values()}
            friction, restitution = (
                physx_value(prim, "PhysxMaterialAPI", f"physxMaterial:{quantity}CombineMode", "average")
                for quantity in ("friction", "restitution")
            )
            self._materials[prim.GetPath()] = SavedMaterial(
                self._name(prim) if prim.GetName() in taken else prim.GetName(),
                api.GetStaticFrictionAttr().Get(),
                api.GetDynamicFrictionAttr().Get(),
                api.GetRestitutionAttr().Get(),
                (friction, restitution),
            )
        return self._materials[prim.GetPath()]

    def _joint(self, prim: Any, found: Any, names: dict[Any, str]) -> SavedJoint | None:
        if not found.jointEnabled:
            return None
        name, bodies = self._name(prim), {found.body0, found.body1} & names.keys()
        targets = [target for index in (0, 1) for target in prim.GetRelationship(f"physics:body{index}").GetTargets()]
        if lost := [target for target in targets if not self._stage.GetPrimAtPath(target)]:
            self._broken.append(f"The joint {name} holds {lost[0]}, which does not exist.")
        elif outside := [body for body in (found.body0, found.body1) if self._is_left_out(body)]:
            self._broken.append(f"The joint {name} holds {outside[0]}, which is left out.")
        elif not bodies or found.body0 == found.body1:
            self._broken.append(f"The joint {name} needs two different bodies, of which at least one is a rigid body.")
        else:
            if has_acceleration_drive(prim, motion_of(found)[1]):
                self._broken.append(f"The joint {name} has an acceleration drive, whose gains are not forces.")
            joint = read_joint(prim, found, names, self._frames)
            rule = read_mimic(prim, joint.kind)
            return replace(joint, mimic=(self._name(rule[0]), *rule[1:])) if rule else joint
        return None

    def _unread(self) -> dict[str, list[str]]:
        axes = {prim.GetPath(): motion_of(found)[1] for prim, found in self._all("Joint")}
        unread: dict[str, list[str]] = defaultdict(list)
        for prim in self._prims:
            for attribute in unread_on(prim, axes.get(prim.GetPath())):
                unread[attribute].append(self._name(prim))
        return dict(sorted(unread.items()))


def _keyed(paths: Any, descriptions: Any) -> Iterator[tuple[tuple[Any, str], Any]]:
    """Key the parser's descriptions of one type by path and role. One prim can be both a body and a shape."""
    for path, description in zip(paths, descriptions, strict=True):
        for role in ("Scene", "RigidBody", "Shape", "Joint"):
            if description.type.name.endswith(role):
                yield (path, role), description


def _bound_material(collider: Any) -> Any:
    prim = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")[0].GetPrim()
    return prim if prim and prim.HasAPI(UsdPhysics.MaterialAPI) else None


def _extents(prim: Any, kind: str) -> Array | None:
    """Return a primitive's full extents in its own units, with its axis along z."""

    def value(name: str) -> float:
        return float(prim.GetAttribute(name if prim.HasAttribute(name) else f"{name}Top").Get())

    match kind:
        case "cube":
            return np.full(3, value("size"))
        case "sphere":
            return np.full(3, 2 * value("radius"))
        case "cylinder" | "cone" | "capsule":
            width = 2 * value("radius")
            return np.array([width, width, value("height") + (width if kind == "capsule" else 0.0)])
        case "plane":
            return np.zeros(3)
    return None
