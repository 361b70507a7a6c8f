"""Read the physics of a saved USD into plain data, in SI units and radians."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade
from pydantic import ValidationError

from refscene.errors import StageError
from refscene.scene.pose import Pose
from refscene.scene.schema import MassProperties
from refscene.scene.values import Array
from refscene.usd.author import JOINT_AXIS, USD_UNITS
from refscene.usd.stage import name_of, open_stage, rigid_body_of, split_scale, to_world

_JOINT_KINDS = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsRevoluteJoint": "revolute",
}


@dataclass(frozen=True)
class SavedBody:
    """A rigid body, as it is read from the USD."""

    to_world: Array
    mass: MassProperties
    has_gravity: bool
    damping: tuple[float, float]
    """PhysX's own linear and angular damping of the body."""


@dataclass(frozen=True)
class SavedMaterial:
    """A physics material, as it is read from the USD."""

    name: str
    static_friction: float
    dynamic_friction: float
    restitution: float
    combine_modes: tuple[str, str]
    """The rules by which two materials' frictions, and their restitutions, are combined."""


@dataclass(frozen=True)
class SavedCollider:
    """A collision shape, as it is read from the USD."""

    body: str | None
    """The name of the collider's rigid body. It is None for a static collider, whose `to_body` leads to the world."""
    to_body: Array
    kind: str
    size: Array
    """The full extents of a box, cylinder or sphere."""
    points: Array | None
    """The points of a mesh, which collides as their convex hull."""
    material: SavedMaterial


@dataclass(frozen=True)
class SavedJoint:
    """A joint and its drive. `to_parent` and `to_child` lead from the joint's frame to each body's."""

    kind: str
    parent: str | None
    """The name of the parent body, or None for the world."""
    child: str
    to_parent: Array
    to_child: Array
    axis: str = "X"
    limits: tuple[float, float] = (0.0, 0.0)
    position: float = 0.0
    target: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    max_effort: float = math.inf
    static_friction: float = 0.0
    dynamic_friction: float = 0.0


@dataclass(frozen=True)
class SavedPhysics:
    """All the physics of a USD file, with its parts by name."""

    root: str
    """The path of the prim that all names are relative to."""
    gravity: Array
    dt: float
    bounce_threshold_m_s: float
    bodies: dict[str, SavedBody]
    colliders: dict[str, SavedCollider]
    joints: dict[str, SavedJoint]
    articulation_roots: tuple[str, ...]


def read_physics(path: Path) -> SavedPhysics:
    """Read a USD file's physics. Raise `StageError` for anything that this reader would get wrong."""
    stage, transforms = open_stage(path), UsdGeom.XformCache()
    prims = list(stage.Traverse(Usd.TraverseInstanceProxies()))
    settings = [prim for prim in prims if prim.IsA(UsdPhysics.Scene)]
    if len(settings) != 1:
        raise StageError(f"{path.name} has {len(settings)} physics scenes, not one.")
    direction = np.array(settings[0].GetAttribute("physics:gravityDirection").Get())
    rigid = [prim for prim in prims if prim.HasAPI(UsdPhysics.RigidBodyAPI) and rigid_body_of(prim) == prim]
    colliders = [prim for prim in prims if _value(prim, "PhysicsCollisionAPI", "physics:collisionEnabled", False)]
    joints = [p for p in prims if p.IsA(UsdPhysics.Joint) and UsdPhysics.Joint(p).GetJointEnabledAttr().Get()]
    return SavedPhysics(
        root=str(stage.GetDefaultPrim().GetPath()),
        gravity=direction * settings[0].GetAttribute("physics:gravityMagnitude").Get(),
        dt=1 / _value(settings[0], "PhysxSceneAPI", "physxScene:timeStepsPerSecond", 60),
        bounce_threshold_m_s=_value(settings[0], "PhysxSceneAPI", "physxScene:bounceThreshold", 0.0),
        bodies={name_of(prim): _body(prim, transforms) for prim in rigid},
        colliders={name_of(prim): _collider(prim, transforms) for prim in colliders},
        joints={name_of(prim): read_joint(prim, transforms) for prim in joints},
        articulation_roots=tuple(name_of(p) for p in prims if p.HasAPI(UsdPhysics.ArticulationRootAPI)),
    )


def _value(prim: Any, schema: str, attribute: str, default: Any) -> Any:
    """Read an attribute as PhysX does: it counts only if its schema is applied."""
    if schema not in prim.GetPrimTypeInfo().GetAppliedAPISchemas():
        return default
    value = prim.GetAttribute(attribute).Get() if prim.HasAttribute(attribute) else None
    return default if value is None else value


def wxyz(quaternion: Any) -> tuple[float, float, float, float]:
    return (quaternion.GetReal(), *quaternion.GetImaginary())


def _body(prim: Any, transforms: Any) -> SavedBody:
    api, physx = UsdPhysics.MassAPI(prim), "PhysxRigidBodyAPI"
    if not prim.HasAPI(UsdPhysics.MassAPI):
        raise StageError(f"The body {name_of(prim)} has no mass properties.")
    axes = wxyz(api.GetPrincipalAxesAttr().Get())
    try:
        mass = MassProperties(
            mass=api.GetMassAttr().Get(),
            center_of_mass=tuple(api.GetCenterOfMassAttr().Get()),
            principal_inertia=tuple(api.GetDiagonalInertiaAttr().Get()),
            principal_axes=axes if any(axes) else (1.0, 0.0, 0.0, 0.0),
        )
    except ValidationError as error:
        raise StageError(f"The body {name_of(prim)} has no usable {error.errors()[0]['loc'][0]}.") from error
    return SavedBody(
        to_world=split_scale(to_world(prim, transforms))[0],
        mass=mass,
        has_gravity=not _value(prim, physx, "physxRigidBody:disableGravity", False),
        damping=(
            _value(prim, physx, "physxRigidBody:linearDamping", 0.0),
            _value(prim, physx, "physxRigidBody:angularDamping", 0.05),
        ),
    )


def _material(collider: Any) -> SavedMaterial:
    prim = UsdShade.MaterialBindingAPI(collider).ComputeBoundMaterial("physics")[0].GetPrim()
    if not prim or not prim.HasAPI(UsdPhysics.MaterialAPI):
        raise StageError(f"The collider {name_of(collider)} has no physics material.")
    api = UsdPhysics.MaterialAPI(prim)
    friction, restitution = (
        _value(prim, "PhysxMaterialAPI", f"physxMaterial:{quantity}CombineMode", "average")
        for quantity in ("friction", "restitution")
    )
    return SavedMaterial(
        prim.GetName(),
        api.GetStaticFrictionAttr().Get(),
        api.GetDynamicFrictionAttr().Get(),
        api.GetRestitutionAttr().Get(),
        (friction, restitution),
    )


def _collider(prim: Any, transforms: Any) -> SavedCollider:
    body, points = rigid_body_of(prim), None
    pose, scale = split_scale(to_world(prim, transforms))
    if body:
        pose = np.linalg.inv(split_scale(to_world(body, transforms))[0]) @ pose
    match prim.GetTypeName():
        case "Cube":
            kind, size = "box", scale * prim.GetAttribute("size").Get()
        case "Sphere":
            kind, size = "sphere", scale * 2 * prim.GetAttribute("radius").Get()
        case "Cylinder" if prim.GetAttribute("axis").Get() == "Z":
            width = 2 * prim.GetAttribute("radius").Get()
            kind, size = "cylinder", scale * (width, width, prim.GetAttribute("height").Get())
        case "Mesh" if _value(prim, "PhysicsMeshCollisionAPI", "physics:approximation", "") == "convexHull":
            points = scale * np.array(prim.GetAttribute("points").Get())
            kind, size = "mesh", np.ptp(points, axis=0)
        case _:
            raise StageError(f"The collider {name_of(prim)} is not a box, sphere, z cylinder or convex hull.")
    return SavedCollider(name_of(body) if body else None, pose, kind, size, points, _material(prim))


def _joint_side(joint: Any, index: int, transforms: Any) -> tuple[str | None, Array]:
    """Return the body on one side of a joint (None for the world), and the joint's frame in that body's frame."""
    frame = Pose(
        position=tuple(joint.GetAttribute(f"physics:localPos{index}").Get()),
        orientation=wxyz(joint.GetAttribute(f"physics:localRot{index}").Get()),
    ).matrix()
    targets = joint.GetRelationship(f"physics:body{index}").GetTargets()
    if not targets:
        return None, frame
    prim = joint.GetStage().GetPrimAtPath(targets[0])
    if not prim:
        raise StageError(f"The joint {name_of(joint)} holds {targets[0]}, which does not exist.")
    frame = split_scale(to_world(prim, transforms) @ frame)[0]
    if body := rigid_body_of(prim):
        return name_of(body), np.linalg.inv(split_scale(to_world(body, transforms))[0]) @ frame
    return None, frame


def read_joint(prim: Any, transforms: Any) -> SavedJoint:
    kind = _JOINT_KINDS.get(prim.GetTypeName())
    (parent, to_parent), (child, to_child) = (_joint_side(prim, index, transforms) for index in (0, 1))
    if kind is None or child is None:
        raise StageError(f"{name_of(prim)} is not a fixed, prismatic or revolute joint with a moving child.")
    if kind == "fixed":
        return SavedJoint(kind, parent, child, to_parent, to_child)
    axis, units = JOINT_AXIS[kind], USD_UNITS[kind]

    def drive(name: str, default: Any) -> Any:
        return _value(prim, f"PhysicsDriveAPI:{axis}", f"drive:{axis}:physics:{name}", default)

    def friction(name: str) -> float:
        return _value(prim, f"PhysxJointAxisAPI:{axis}", f"physxJointAxis:{axis}:{name}FrictionEffort", 0.0)

    if drive("type", "force") != "force":
        raise StageError(f"The joint {name_of(prim)} has an acceleration drive; only force drives are read.")
    lower, upper = (prim.GetAttribute(f"physics:{end}Limit").Get() / units for end in ("lower", "upper"))
    return SavedJoint(
        kind,
        parent,
        child,
        to_parent,
        to_child,
        axis=prim.GetAttribute("physics:axis").Get(),
        limits=(lower, upper),
        position=_value(prim, f"PhysicsJointStateAPI:{axis}", f"state:{axis}:physics:position", 0.0) / units,
        target=drive("targetPosition", 0.0) / units,
        stiffness=drive("stiffness", 0.0) * units,
        damping=drive("damping", 0.0) * units,
        max_effort=drive("maxForce", math.inf),
        static_friction=friction("static"),
        dynamic_friction=friction("dynamic"),
    )
