"""Open a saved scene and find things in it. A file that USD would silently load only in part is refused."""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdUtils

from refscene.errors import StageError
from refscene.scene.values import Array


def open_stage(path: Path) -> Any:
    """Open a stage that must be z up, and in metres and kilograms, as refscene's own are."""
    stage = open_any_stage(path)
    units = (
        UsdGeom.GetStageUpAxis(stage),
        UsdGeom.GetStageMetersPerUnit(stage),
        UsdPhysics.GetStageKilogramsPerUnit(stage),
    )
    if units != ("Z", 1, 1):
        raise StageError(f"{path.name} has up axis, metres and kilograms per unit {units}, not ('Z', 1, 1).")
    return stage


def unstated_units(stage: Any) -> list[str]:
    """Name the settings of units that a stage leaves to USD's defaults, which are centimetres and y up."""
    return [name for name in ("metersPerUnit", "upAxis") if not stage.HasAuthoredMetadata(name)]


def open_any_stage(path: Path) -> Any:
    """Open a stage as it is on disk, not as USD has cached it."""
    if not path.is_file():
        raise StageError(f"{path} does not exist.")
    quiet = UsdUtils.CoalescingDiagnosticDelegate()  # USD would print what is raised below
    try:
        if layer := Sdf.Layer.Find(str(path)):
            layer.Reload(force=True)
        stage = Usd.Stage.Open(str(path))
    except Tf.ErrorException as error:
        raise StageError(f"{path.name} is not readable USD: {str(error).strip()[:400]}") from error
    finally:
        del quiet
    if errors := stage.GetCompositionErrors():
        raise StageError(f"{path.name} is incomplete: {errors[0]}")
    if not (
        0 < UsdGeom.GetStageMetersPerUnit(stage) < np.inf and 0 < UsdPhysics.GetStageKilogramsPerUnit(stage) < np.inf
    ):
        raise StageError(f"The metersPerUnit and the kilogramsPerUnit of {path.name} must be above zero.")
    return stage


def name_of(prim: Any) -> str:
    """Return a prim's path below the root prim: `/World/robot/panda_hand` gives `robot/panda_hand`."""
    return str(prim.GetPath()).lstrip("/").partition("/")[2]


def to_world(prim: Any, transforms: Any) -> Array:
    """Return a prim's local-to-world matrix, for column vectors."""
    return np.array(transforms.GetLocalToWorldTransform(prim)).T


def rigid_body_of(prim: Any) -> Any:
    """Return the rigid body that a prim is or belongs to, or None."""
    while prim and not prim.IsPseudoRoot():
        if prim.HasAPI(UsdPhysics.RigidBodyAPI) and UsdPhysics.RigidBodyAPI(prim).GetRigidBodyEnabledAttr().Get():
            return prim
        prim = prim.GetParent()
    return None


def split_scale(matrix: Array) -> tuple[Array, Array]:
    """Split a matrix into a rigid transform and the scale along each of its axes."""
    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    return matrix / np.append(scale, 1.0), scale


def physics_errors(path: Path) -> list[str]:
    """Run usd-core's physics validators on a file, and return their messages."""
    from pxr import UsdValidation

    context = UsdValidation.ValidationContext(keywords=["UsdPhysicsValidators"])
    return [error.GetMessage() for error in context.Validate(open_stage(path))]
