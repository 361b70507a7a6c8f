"""List a stage's bodies, joints and contact materials as plain data, in SI units and radians."""

import math
from collections import Counter
from typing import Any

from refscene.usd.attributes import explain_unread
from refscene.usd.author import JOINT_AXIS
from refscene.usd.plausibility import implausible
from refscene.usd.saved import SavedPhysics


def list_physics(saved: SavedPhysics) -> dict[str, Any]:
    """List a file's physics as JSON data, with remarks on what is broken, assumed, implausible or not read."""

    def number(value: float) -> float | None:
        return float(f"{value:.6g}") + 0.0 if math.isfinite(value) else None

    colliders = Counter(collider.body for collider in saved.colliders.values())
    materials = Counter(collider.material for collider in saved.colliders.values())
    quantities = ("stiffness", "damping", "static_friction", "dynamic_friction")
    return {
        "gravity": [number(round(value, 6)) for value in saved.gravity],
        "steps_per_second": round(1 / saved.dt),
        "articulation_roots": saved.articulation_roots,
        "bodies": {
            name: {
                "mass": number(body.mass.mass),
                "position": [number(round(value, 9)) for value in body.to_world[:3, 3]],
                "colliders": colliders[name],
                "gravity": body.has_gravity,
            }
            for name, body in saved.bodies.items()
        },
        "joints": {
            name: {
                **{key: getattr(joint, key) for key in ("kind", "parent", "child")},
                "limits": list(map(number, joint.limits)) if joint.kind in JOINT_AXIS else None,
                **{key: number(getattr(joint, key)) if joint.kind in JOINT_AXIS else None for key in quantities},
            }
            for name, joint in saved.joints.items()
        },
        "materials": {
            material.name: {
                **{key: number(getattr(material, key)) for key in (*quantities[2:], "restitution")},
                "combine": material.combine_modes,
                "colliders": count,
            }
            for material, count in materials.items()
        },
        "remarks": {
            "broken": saved.broken,
            "assumed": saved.assumed,
            "implausible": list(implausible(saved)),
            "unread": [explain_unread(attribute, prims) for attribute, prims in saved.unread.items()],
        },
    }
