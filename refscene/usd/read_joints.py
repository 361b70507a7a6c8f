"""Read the joints that usd-core's parser found, and turn each so that its parent is the body nearer the root."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import UsdPhysics

from refscene.scene.pose import Pose, transform
from refscene.scene.values import Array
from refscene.usd.attributes import physx_value
from refscene.usd.author import JOINT_AXIS, MIMIC, MIMIC_API, USD_UNITS
from refscene.usd.frames import Frames, wxyz
from refscene.usd.saved import SavedJoint

_D6_AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")


def motion_of(description: Any) -> tuple[str, str | None]:
    """Return a joint's kind, and the name of its one moving axis in its attributes, such as `linear` or `rotZ`.

    A D6 joint with all axes locked is a fixed joint, and with all but one it is a prismatic or a revolute joint.
    """
    kind = description.type.name.removesuffix("Joint").lower()
    if kind != "d6":
        return kind, JOINT_AXIS.get(kind)
    locked = {pair.first.name.lower() for pair in description.jointLimits if pair.second.lower >= pair.second.upper}
    match [axis for axis in _D6_AXES if axis.lower() not in locked]:
        case []:
            return "fixed", None
        case [axis]:
            return "prismatic" if axis.startswith("trans") else "revolute", axis
    return kind, None


def read_joint(prim: Any, description: Any, names: Mapping[Any, str], frames: Frames) -> SavedJoint:
    """Read a joint with `body0` as its parent. `names` holds the moving bodies' names by path.

    The child is "" if `body1` is the world, and `rooted` then turns the joint round.
    """
    kind, axis = motion_of(description)
    bodies = [body if body in names else None for body in (description.body0, description.body1)]
    letter = axis[-1] if axis in _D6_AXES else description.axis.name if axis else "X"
    # A mirror image of a frame is left-handed. A slide keeps its direction in it, and a hinge turns the other way.
    unmirror = -np.ones(3) if kind == "revolute" else np.roll([1.0, -1.0, 1.0], "XYZ".index(letter))
    to_parent, to_child = (_frame(prim, index, body, frames, unmirror) for index, body in enumerate(bodies))
    joint = SavedJoint(kind, names.get(bodies[0]), names.get(bodies[1], ""), to_parent, to_child)
    if axis is None:
        return joint
    if axis in _D6_AXES:
        limit, drive = (
            next((pair.second for pair in pairs if pair.first.name.lower() == axis.lower()), None)
            for pairs in (description.jointLimits, description.jointDrives)
        )
    else:
        limit, drive = description.limit, description.drive
    # The file's units of position and of effort, as multiples of ours.
    per_position = USD_UNITS[kind] if kind == "revolute" else 1 / frames.metres
    effort = frames.kilograms * frames.metres ** (2 if kind == "revolute" else 1)

    def friction(name: str) -> float:
        return effort * physx_value(
            prim, f"PhysxJointAxisAPI:{axis}", f"physxJointAxis:{axis}:{name}FrictionEffort", 0.0
        )

    position = physx_value(prim, f"PhysicsJointStateAPI:{axis}", f"state:{axis}:physics:position", 0.0)
    joint = replace(
        joint,
        axis=letter,
        limits=(limit.lower / per_position, limit.upper / per_position) if limit else (-math.inf, math.inf),
        position=position / per_position,
        static_friction=friction("static"),
        dynamic_friction=friction("dynamic"),
        armature=effort * physx_value(prim, f"PhysxJointAxisAPI:{axis}", f"physxJointAxis:{axis}:armature", 0.0),
    )
    if not (drive and drive.enabled):
        return joint
    return replace(
        joint,
        target=drive.targetPosition / per_position,
        stiffness=drive.stiffness * per_position * effort,
        damping=drive.damping * per_position * effort,
        max_effort=drive.forceLimit * effort,
    )


def read_mimic(prim: Any, kind: str) -> tuple[Any, float, float] | None:
    """Return the prim of the joint that a joint follows, with the multiplier and the offset in SI units."""
    gearing, rule = (
        physx_value(prim, MIMIC_API, f"{MIMIC}:gearing", None),
        prim.GetRelationship(f"{MIMIC}:referenceJoint"),
    )
    leaders = [prim.GetStage().GetPrimAtPath(path) for path in (rule.GetTargets() if rule else ())]
    if gearing is None or kind not in JOINT_AXIS or not (leaders and leaders[0]):
        return None
    theirs = USD_UNITS["revolute" if leaders[0].IsA(UsdPhysics.RevoluteJoint) else "prismatic"]
    offset = physx_value(prim, MIMIC_API, f"{MIMIC}:offset", 0.0)
    return leaders[0], -gearing * theirs / USD_UNITS[kind], -offset / USD_UNITS[kind]


def has_acceleration_drive(prim: Any, axis: str | None) -> bool:
    """Return whether a joint's drive has gains that are multiplied by the inertia that it moves."""
    if not axis or not prim.HasAPI(UsdPhysics.DriveAPI, axis):
        return False
    return bool(UsdPhysics.DriveAPI(prim, axis).GetTypeAttr().Get() == "acceleration")


def _frame(joint: Any, index: int, body: Any, frames: Frames, unmirror: Array) -> Array:
    """Return a joint's frame on one side, in the frame of that side's body or else of the world.

    `unmirror` has the signs that make the frame's axes right-handed again, if a transform mirrors them.
    """
    stage, targets = joint.GetStage(), joint.GetRelationship(f"physics:body{index}").GetTargets()
    holder = frames.place(stage.GetPrimAtPath(targets[0]) if targets else None)
    position = holder.scale * joint.GetAttribute(f"physics:localPos{index}").Get()
    turn = wxyz(joint.GetAttribute(f"physics:localRot{index}").Get())
    frame = Pose(position=tuple(position.tolist()), orientation=turn).matrix()
    if holder.scale[0] < 0:
        frame = transform(position, np.sign(holder.scale)[:, None] * frame[:3, :3] * unmirror)
    frame = holder.pose @ frame
    return np.linalg.inv(frames.place(stage.GetPrimAtPath(body)).pose) @ frame if body else frame


def rooted(joints: Mapping[str, SavedJoint], roots: Collection[str], fixed: Collection[str]) -> dict[str, SavedJoint]:
    """Turn joints round where needed, so that each leads away from the world or from the root of a free tree.

    UsdPhysics allows a joint's two bodies in either order. `roots` names the bodies that are marked as roots, and
    `fixed` the kinematic ones, which count as part of the world.
    """
    turned, waiting, reached = {}, dict(joints), {None, *fixed}
    while waiting:
        count = len(waiting)
        for name, joint in list(waiting.items()):
            if joint.parent in reached or (joint.child or None) in reached:
                is_reversed = not joint.child or joint.parent not in reached
                turned[name] = _reversed(joint) if is_reversed else joint
                reached.add(turned[name].child)
                del waiting[name]
        if len(waiting) == count:  # what is left does not hang from the world
            children = {joint.child for joint in waiting.values()}
            bodies = [*(joint.parent for joint in waiting.values()), *sorted(children)]
            reached.add(min(bodies, key=lambda body: (body not in roots, body in children)))
    return {name: turned[name] for name in joints}


def _reversed(joint: SavedJoint) -> SavedJoint:
    """Exchange a joint's bodies. Its axis is reversed too, so that its position and limits keep their signs."""
    signs = -np.ones(3)
    signs[("XYZ".index(joint.axis) + 1) % 3] = 1.0
    half_turn = transform(axes=np.diag(signs))
    return replace(
        joint,
        parent=joint.child or None,
        child=joint.parent or "",
        to_parent=joint.to_child @ half_turn,
        to_child=joint.to_parent @ half_turn,
    )
