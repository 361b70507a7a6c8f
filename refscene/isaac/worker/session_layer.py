"""Edits to a stage's session layer, which never reach its file. This module needs only USD, not Isaac Sim."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom


def report_contacts(stage: Any, bodies: Iterable[str]) -> None:
    """Turn on PhysX's contact reports for the bodies at these prim paths."""
    with Usd.EditContext(stage, stage.GetSessionLayer()):
        for path in bodies:
            prim = stage.GetPrimAtPath(path)
            prim.AddAppliedSchema("PhysxContactReportAPI")
            prim.CreateAttribute("physxContactReport:threshold", Sdf.ValueTypeNames.Float, custom=False).Set(0.0)


def pose_bodies(stage: Any, poses: Mapping[str, Sequence[float]]) -> None:
    """Move bodies to poses in the world frame, and put back any body that an earlier call moved.

    `poses` maps a prim's path to x, y, z, qw, qx, qy, qz.
    """
    session, root = stage.GetSessionLayer(), stage.GetDefaultPrim().GetName()
    if root in session.rootPrims:  # the rest of the layer has Kit's own cameras and render products
        del session.rootPrims[root]
    with Usd.EditContext(stage, session):
        for path, (x, y, z, *wxyz) in poses.items():
            body, to_world = UsdGeom.Xformable(stage.GetPrimAtPath(path)), Gf.Matrix4d(1)
            to_world.SetRotate(Gf.Quatd(*wxyz).GetNormalized()).SetTranslateOnly(Gf.Vec3d(x, y, z))
            parent = body.ComputeParentToWorldTransform(Usd.TimeCode.Default())
            body.MakeMatrixXform().Set(to_world * parent.GetInverse())
