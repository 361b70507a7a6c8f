"""The physics attributes that refscene reads from a USD file, and a search for the ones that it does not."""

import re
from collections.abc import Iterable
from typing import Any

READ = {
    "PhysicsScene": "physics:gravityDirection physics:gravityMagnitude",
    "PhysxSceneAPI": "physxScene:timeStepsPerSecond physxScene:bounceThreshold",
    "PhysicsRigidBodyAPI": "physics:rigidBodyEnabled physics:kinematicEnabled",
    "PhysxRigidBodyAPI": "physxRigidBody:disableGravity physxRigidBody:linearDamping physxRigidBody:angularDamping",
    "PhysicsMassAPI": "physics:mass physics:density physics:centerOfMass physics:diagonalInertia physics:principalAxes",
    "PhysicsCollisionAPI": "physics:collisionEnabled",
    "PhysicsMeshCollisionAPI": "physics:approximation",
    "PhysicsMaterialAPI": "physics:staticFriction physics:dynamicFriction physics:restitution physics:density",
    "PhysxMaterialAPI": "physxMaterial:frictionCombineMode physxMaterial:restitutionCombineMode",
    "PhysicsJoint": "physics:body0 physics:body1 physics:localPos0 physics:localPos1 physics:localRot0 "
    "physics:localRot1 physics:jointEnabled physics:axis physics:lowerLimit physics:upperLimit",
    "PhysicsLimitAPI:<axis>": "limit:<axis>:physics:low limit:<axis>:physics:high",
    "PhysicsDriveAPI:<axis>": "drive:<axis>:physics:type drive:<axis>:physics:damping drive:<axis>:physics:stiffness "
    "drive:<axis>:physics:targetPosition drive:<axis>:physics:maxForce",
    "PhysxJointAxisAPI:<axis>": "physxJointAxis:<axis>:staticFrictionEffort "
    "physxJointAxis:<axis>:dynamicFrictionEffort",
    "PhysicsJointStateAPI:<axis>": "state:<axis>:physics:position",
}
"""The attributes that are read, by the schema that a prim must have for them to count."""

_PHYSICS = re.compile(r"(physics|physx\w*|omniphysics|newton|mjc):|(drive|limit|state):\w+:physics:")
_JOINT_FRICTION = "A joint's friction is read from physxJointAxis:<axis>:dynamicFrictionEffort, in N or N m."
_JOINT_DAMPING = "A joint's damping is read from drive:<axis>:physics:damping."
_CONTACT_FRICTION = "A surface's friction is read from physics:dynamicFriction of the collider's physics material."
_READ_INSTEAD = {
    r"physxJoint:jointFriction": f"It is a coefficient without a unit. {_JOINT_FRICTION}",
    r"mjc:frictionloss|newton:.*friction": _JOINT_FRICTION,
    r"mjc:damping|physxJointAxis:\w+:viscousFrictionCoefficient|physics:damping|newton:.*damping": _JOINT_DAMPING,
    r"mjc:friction|physics:friction": _CONTACT_FRICTION,
}
"""What to say about the attributes that other tools, or a guess, use for a value that refscene reads elsewhere."""


def is_set(prim: Any, name: str) -> bool:
    """Return whether the file gives a prim's attribute a value of its own."""
    return bool(prim.HasAttribute(name) and prim.GetAttribute(name).HasAuthoredValue())


def physx_value(prim: Any, schema: str, attribute: str, default: Any) -> Any:
    """Read an attribute of a schema that usd-core does not know. As in PhysX, it counts only with that schema."""
    if schema in prim.GetPrimTypeInfo().GetAppliedAPISchemas() and is_set(prim, attribute):
        return prim.GetAttribute(attribute).Get()
    return default


def unread_on(prim: Any, axis: str | None) -> Iterable[str]:
    """Name the physics attributes that a prim sets and that are not read. `axis` is the one that a joint moves on."""
    names = [name for name in prim.GetAuthoredPropertyNames() if _PHYSICS.match(name)]
    if not names:
        return []
    kind = prim.GetTypeName()
    schemas = {*prim.GetPrimTypeInfo().GetAppliedAPISchemas(), "PhysicsJoint" if kind.endswith("Joint") else kind}
    read = {
        name
        for schema, attributes in READ.items()
        if schema.replace("<axis>", axis or "") in schemas
        for name in attributes.replace("<axis>", axis or "").split()
    }
    if axis and kind == "PhysicsJoint":  # the limits that lock its other axes were read too
        read |= {name for name in names if name.startswith("limit:")}
    return [name for name in names if name not in read and (is_set(prim, name) or _has_targets(prim, name))]


def _has_targets(prim: Any, name: str) -> bool:
    return bool(prim.HasRelationship(name) and prim.GetRelationship(name).GetTargets())


def explain_unread(attribute: str, prims: list[str]) -> str:
    """Say that an attribute is not read and, where that is known, why or what is read in its place."""
    where = prims[0] if len(prims) == 1 else f"{prims[0]} and {len(prims) - 1} more"
    return f"{attribute} of {where} is not read. {advice_on(attribute)}".rstrip()


def advice_on(attribute: str) -> str:
    """Say how the value of an unread attribute can be given so that it is read, or return nothing."""
    for pattern, advice in _READ_INSTEAD.items():
        if re.fullmatch(pattern, attribute):
            return advice
    axis = attribute.split(":")[1]
    for schema, attributes in READ.items():
        if attribute in attributes.replace("<axis>", axis).split():
            moving = ", on a joint that moves on that axis alone" if "<axis>" in schema else ""
            return f"It counts only with the schema {schema.replace('<axis>', axis)}{moving}."
    return ""
