"""Change θ in a saved USD."""

from collections.abc import Mapping
from pathlib import Path

from refscene.usd.author import JOINT_AXIS, USD_UNITS, WORLD
from refscene.usd.stage import open_stage


def set_theta(usd: Path, theta: Mapping[str, float]) -> None:
    """In place. A body's inertia is scaled with its mass."""
    stage = open_stage(usd)
    for key, value in theta.items():
        owner, _, quantity = key.partition(".")
        is_material = quantity in ("contact_friction", "restitution")
        prim = stage.GetPrimAtPath(f"{WORLD}/PhysicsMaterials/{owner}" if is_material else f"{WORLD}/{owner}")
        kind = "revolute" if prim.GetTypeName() == "PhysicsRevoluteJoint" else "prismatic"
        axis = JOINT_AXIS[kind]
        if quantity == "mass":
            inertia = prim.GetAttribute("physics:diagonalInertia")
            inertia.Set(inertia.Get() * (value / prim.GetAttribute("physics:mass").Get()))
        names = {
            "mass": ["physics:mass"],
            "contact_friction": ["physics:staticFriction", "physics:dynamicFriction"],
            "restitution": ["physics:restitution"],
            "joint_damping": [f"drive:{axis}:physics:damping"],
            "joint_friction": [f"physxJointAxis:{axis}:{k}FrictionEffort" for k in ("static", "dynamic")],
        }
        for name in names[quantity]:
            prim.GetAttribute(name).Set(value / USD_UNITS[kind] if quantity == "joint_damping" else value)
    stage.GetRootLayer().Save()
