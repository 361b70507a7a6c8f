"""Change θ in a saved USD."""

from collections.abc import Mapping
from pathlib import Path

from refscene.scene.quantities import (
    split_key,
)
from refscene.usd.author import JOINT_AXIS, USD_UNITS, WORLD
from refscene.usd.stage import open_stage


def set_theta(usd: Path, theta: Mapping[str, float]) -> None:
    """Overwrite some values of θ in a saved USD file. A body's inertia is scaled with its mass."""
    stage = open_stage(usd)
    for key, value in theta.items():
        owner, quantity = split_key(key)
        scope = f"{WORLD}/PhysicsMaterials" if quantity.owner == "material" else WORLD
        prim = stage.GetPrimAtPath(f"{scope}/{owner}")
        kind = "revolute" if prim.GetTypeName() == "PhysicsRevoluteJoint" else "prismatic"
        attributes = [prim.GetAttribute(name.format(axis=JOINT_AXIS[kind])) for name in quantity.usd_attributes]
        stored = value / USD_UNITS[kind] if quantity.usd_per_degree else value
        for follower in map(prim.GetAttribute, quantity.proportional.values()):
            follower.Set(follower.Get() * (stored / attributes[0].Get()))
        for attribute in attributes:
            if quantity.component is None:
                attribute.Set(stored)
            else:
                vector = attribute.Get()
                vector[quantity.component] = stored
                attribute.Set(vector)
    stage.GetRootLayer().Save()
