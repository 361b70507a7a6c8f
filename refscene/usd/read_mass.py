"""Read a rigid body's mass properties. usd-core computes the ones that the file leaves to the colliders."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pxr import Gf, UsdPhysics

from refscene.scene.pose import quaternion
from refscene.scene.schema import MassProperties
from refscene.scene.values import Array
from refscene.usd import primitives
from refscene.usd.frames import Frames, wxyz
from refscene.usd.saved import SavedCollider

_LEAST_M3 = 1e-15
"""The volume of a flat or disabled collider. usd-core divides a collider's own mass by its volume."""
_POINT_RADIUS_M = 0.1
"""The radius of the ball that stands for a body with no collider, as in usd-core."""


def read_mass(prim: Any, colliders: Mapping[Any, SavedCollider], frames: Frames) -> tuple[MassProperties, list[str]]:
    """Return a body's mass properties, and the names of the ones that the file does not give.

    `colliders` holds the body's colliders by their prims' paths.
    """
    given: dict[str, Any] = {}
    inertia_unit = frames.kilograms * frames.metres**2
    if prim.HasAPI(UsdPhysics.MassAPI):
        api = UsdPhysics.MassAPI(prim)
        mass, axes = api.GetMassAttr().Get(), wxyz(api.GetPrincipalAxesAttr().Get())
        center, inertia = np.array(api.GetCenterOfMassAttr().Get()), np.array(api.GetDiagonalInertiaAttr().Get())
        if mass:
            given["mass"] = mass * frames.kilograms
        if np.isfinite(center).all():
            given["center_of_mass"] = tuple((frames.place(prim).scale * center.astype(float)).tolist())
        if inertia.any():
            given |= {
                "principal_inertia": tuple((inertia.astype(float) * inertia_unit).tolist()),
                "principal_axes": axes,
            }
    missing = [name for name in ("mass", "center_of_mass", "principal_inertia") if name not in given]
    if missing and any(solid_of(collider)[0] for collider in colliders.values()):
        mass, inertia, center, axes = UsdPhysics.RigidBodyAPI(prim).ComputeMassProperties(
            lambda shape: _information(shape, colliders.get(shape.GetPath()), frames.metres)
        )
        given = {
            "mass": mass * frames.kilograms,
            "center_of_mass": tuple(value * frames.metres for value in center),
            "principal_inertia": tuple(value * inertia_unit for value in inertia),
            "principal_axes": wxyz(axes),
        } | given
    elif missing:
        mass = given.get("mass", 1.0)
        given = {"mass": mass, "principal_inertia": (0.4 * mass * _POINT_RADIUS_M**2,) * 3} | given
    return MassProperties.model_construct(**given), missing


def _information(prim: Any, collider: SavedCollider | None, metres: float) -> Any:
    """Describe a collider of unit density to usd-core, in the stage's units."""
    information = UsdPhysics.RigidBodyAPI.MassInformation()
    volume, center, inertia = solid_of(collider, prim) if collider else (0.0, np.zeros(3), np.zeros((3, 3)))
    to_body = collider.to_body if collider else np.eye(4)
    information.volume = max(volume, _LEAST_M3) / metres**3
    information.inertia = Gf.Matrix3f(*(inertia / metres**5).ravel().tolist())
    information.centerOfMass = Gf.Vec3f(*(center / metres).tolist())
    information.localPos = Gf.Vec3f(*(to_body[:3, 3] / metres).tolist())
    information.localRot = Gf.Quatf(*quaternion(to_body).tolist())
    return information


def solid_of(collider: SavedCollider, prim: Any = None) -> tuple[float, Array, Array]:
    """Return a collider's volume, its centroid, and its inertia about that at unit density, in its own frame.

    A mesh counts as its convex hull. Given its prim, a closed mesh that is not to collide as that counts as it is.
    """
    if collider.points is not None:
        return _mesh_solid(collider.points, None if collider.approximation == "convexHull" else prim)
    size, center = collider.size, np.zeros(3)
    match collider.kind:
        case "box":
            filled, divisors = 1.0, (12.0, 12.0, 12.0)
        case "sphere":
            filled, divisors = math.pi / 6, (20.0, 20.0, 20.0)
        case "cylinder":
            filled, divisors = math.pi / 4, (16.0, 16.0, 12.0)
        case "cone":
            filled, divisors, center[2] = math.pi / 12, (80 / 3, 80 / 3, 80 / 3), -size[2] / 4
        case "capsule":
            radius, length = size[0] / 2, size[2] - size[0]
            barrel, ball = math.pi * radius**2 * length, 4 / 3 * math.pi * radius**3
            along = (barrel / 2 + 0.4 * ball) * radius**2
            across = barrel * (length**2 / 12 + radius**2 / 4)
            across += ball * (0.4 * radius**2 + length**2 / 4 + 3 / 8 * length * radius)
            return barrel + ball, center, np.diag([across, across, along])
        case _:
            return 0.0, center, np.zeros((3, 3))
    volume, spread = filled * math.prod(size), np.square(size) / divisors
    return volume, center, volume * np.diag(spread.sum() - spread)


def _mesh_solid(points: Array, prim: Any) -> tuple[float, Array, Array]:
    import trimesh

    if len(points) < 4 or np.linalg.matrix_rank(points - points[0], tol=1e-7) < 3:
        return 0.0, np.zeros(3), np.zeros((3, 3))
    mesh = trimesh.Trimesh(points, primitives.hull(points).indices)
    if prim:
        counts, indices = (
            np.array(prim.GetAttribute(f"faceVertex{name}").Get() or []) for name in ("Counts", "Indices")
        )
        if counts.size and counts.sum() == indices.size and 0 <= indices.min() <= indices.max() < len(points):
            faces = trimesh.geometry.triangulate_quads(np.split(indices, counts.cumsum()[:-1]))
            if (own := trimesh.Trimesh(points, faces)).is_watertight and own.is_winding_consistent:
                mesh = own
    sign = np.sign(mesh.volume)  # the faces of a mirrored mesh point inwards
    return float(sign * mesh.volume), mesh.center_mass, sign * mesh.moment_inertia
