"""Background assets in a scene's USD."""

import re
from pathlib import Path
from typing import Any

from pxr import Usd, UsdGeom

from refscene.scene.pose import Pose
from refscene.usd import author
from refscene.usd.stage import name_of, open_stage

FOLDER, LAYER = "assets", "asset.usdc"
_PHYSICS = re.compile(r"Physics|Physx|Newton|Mjc|Isaac")


def is_physics(schema: str) -> bool:
    """Return whether the name of a schema or a prim type belongs to physics or to a simulator."""
    return bool(_PHYSICS.search(schema))


def place_asset(stage: Any, name: str, pose: Pose) -> None:
    prim = UsdGeom.Xform.Define(stage, f"{author.WORLD}/{name}").GetPrim()
    prim.GetReferences().AddReference(f"./{FOLDER}/{name}/{LAYER}")
    author.set_pose(prim, pose)


def live_physics(usd: Path, names: list[str]) -> list[str]:
    """List each physics schema, as a prim's type or applied to it, under the assets in `names`."""
    stage = open_stage(usd)
    return [
        f"{name_of(prim)} has {schema}"
        for prim in stage.Traverse(Usd.TraverseInstanceProxies())
        if name_of(prim).partition("/")[0] in names
        for schema in (prim.GetTypeName(), *prim.GetPrimTypeInfo().GetAppliedAPISchemas())
        if is_physics(schema)
    ]
