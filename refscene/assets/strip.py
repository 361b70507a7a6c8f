"""Flatten an asset's package into one USD layer: z up, in metres, standing on the origin, and with no physics."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdLux, UsdPhysics, UsdUtils

from refscene.assets.package import AssetPackage
from refscene.errors import StageError
from refscene.usd import author
from refscene.usd.assets import LAYER, is_physics
from refscene.usd.confinement import LAYERS
from refscene.usd.read_visuals import read_visuals

_ROOT, _MODEL, _FILES = "/Asset", "/Asset/model", "files"
_PHYSICS_VARIANTS, _OFF = ("PhysX", "MuJoCo", "Newton", "Physics"), ("Disabled", "None")
_LARGEST_M = 50.0


def write_stripped(package: AssetPackage, folder: Path) -> None:
    """Write the flattened layer into `folder`, with copies of the textures and other files that it needs."""
    for name in package.files:
        if not name.endswith(LAYERS):
            (folder / _FILES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(package.folder / name, folder / _FILES / name)
    try:
        stage, frame = _composed(package)
        flat = Usd.Stage.Open(stage.Flatten(addSourceFileComment=False))
    except Tf.ErrorException as error:
        raise StageError(f"{package.root} cannot be composed: {str(error).strip()[:400]}") from error
    _strip(flat)
    UsdUtils.ModifyAssetPaths(flat.GetRootLayer(), lambda path: _path_to_copy(path, package.folder.resolve()))
    placing = UsdGeom.Xformable(flat.GetPrimAtPath(_MODEL)).AddTransformOp()
    placing.Set(frame)
    author.export(flat, folder / LAYER)
    if not (surfaces := read_visuals(folder / LAYER).surfaces):
        raise StageError(f"{package.root} has nothing to be seen.")
    points = np.vstack([surface.triangles.points for surface in surfaces])
    low, high = points.min(axis=0), points.max(axis=0)
    if not (high - low).max() <= _LARGEST_M:
        raise StageError(
            f"{package.root} is {(high - low).max():.0f} m across. Check its metersPerUnit, or set `scale`."
        )
    placing.Set(frame * Gf.Matrix4d(1).SetTranslate(Gf.Vec3d(*-(low + high)[:2] / 2, -low[2])))
    author.export(flat, folder / LAYER)


def _composed(package: AssetPackage) -> tuple[Any, Any]:
    """Compose the package under one prim, with its physics variants off and no instancing.

    Return the stage, and the transform that scales it to metres and turns it z up.
    """
    path = str(package.folder.resolve() / package.root)
    source, stage = Usd.Stage.Open(path, Usd.Stage.LoadNone), author.new_stage(_ROOT)
    UsdGeom.Xform.Define(stage, _MODEL)
    roots = source.GetPseudoRoot().GetFilteredChildren(Usd.PrimIsDefined & Usd.PrimIsActive & ~Usd.PrimIsAbstract)
    for prim in [source.GetDefaultPrim()] if source.GetDefaultPrim() else roots:
        stage.OverridePrim(f"{_MODEL}/{prim.GetName()}").GetReferences().AddReference(path, prim.GetPath())
    pending = [stage.GetDefaultPrim()]
    while pending:
        prim_path = pending.pop().GetPath()
        for name in _PHYSICS_VARIANTS:
            variants = stage.GetPrimAtPath(prim_path).GetVariantSets()
            if variants.HasVariantSet(name):
                offered = variants.GetVariantSet(name).GetVariantNames()
                if off := next((option for option in _OFF if option in offered), None):
                    variants.SetSelection(name, off)
        if stage.GetPrimAtPath(prim_path).IsInstanceable():
            stage.GetPrimAtPath(prim_path).SetInstanceable(False)
        pending += stage.GetPrimAtPath(prim_path).GetChildren()
    if errors := stage.GetCompositionErrors():
        raise StageError(f"{package.root} is incomplete: {errors[0]}")
    frame = Gf.Matrix4d(1).SetScale(UsdGeom.GetStageMetersPerUnit(source) * package.asset.scale)
    if UsdGeom.GetStageUpAxis(source) == UsdGeom.Tokens.y:
        frame *= Gf.Matrix4d(1).SetRotate(Gf.Rotation(Gf.Vec3d(1, 0, 0), 90))
    return stage, frame


def _strip(stage: Any) -> None:
    """Delete physics, lights, cameras and animation. Physics is not just switched off: an engine may misread that."""
    for path in [prim.GetPath() for prim in stage.TraverseAll()]:
        if not (prim := stage.GetPrimAtPath(path)):
            continue
        is_light = prim.HasAPI(UsdLux.LightAPI) and not prim.IsA(UsdGeom.Gprim)
        if is_light or prim.IsA(UsdGeom.Camera) or prim.IsA(UsdPhysics.Joint) or is_physics(prim.GetTypeName()):
            stage.RemovePrim(path)
            continue
        if prim.IsA(UsdGeom.PointInstancer) and prim.IsActive():
            raise StageError(f"{prim.GetName()} is a PointInstancer, which cannot be rendered. Expand it to prims.")
        if schemas := prim.GetMetadata("apiSchemas"):
            kept = [name for name in schemas.GetAppliedItems() if not is_physics(name) and "Light" not in name]
            prim.SetMetadata("apiSchemas", Sdf.TokenListOp.CreateExplicit(kept))
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetNumTimeSamples():
                first = attribute.Get(Usd.TimeCode.EarliestTime())
                attribute.Clear()
                attribute.Set(first)


def _path_to_copy(path: str, package: Path) -> str:
    """Point a path that flattening made absolute at the file's copy. Isaac Sim's own shaders keep their bare names."""
    file = Path(os.path.normpath(path))
    return f"./{_FILES}/{file.relative_to(package).as_posix()}" if file.is_relative_to(package) else path
